import type { PromotionStatus } from '../../api/promotion.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { Facts } from '../decide/facts.ts';

/** What an App with `promotion.from` waits for. This function is pure. */
export function promotionStatusOf(_state: ReleaseState, { status }: Facts): PromotionStatus | undefined {
  return status.promotion;
}
