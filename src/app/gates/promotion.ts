import { Failure } from '../../api/failure.ts';
import { isPromotedByHand } from '../promotion/state.ts';
import { promotionWaitOf } from '../promotion/status.ts';
import { refuseCycle } from './cycles.ts';
import type { Gate } from './gate.ts';

/**
 * The fetch is pinned to what the Apps in `promotion.from` have verified. A source with no such revision was fetched at
 * its head, which must wait.
 */
export const promotionGate: Gate = (_candidate, _state, facts) => {
  const { promotion } = facts;
  if (promotion === undefined) return undefined;
  refuseCycle(facts.app, facts.findApp);
  const index = promotion.stages.findIndex(({ hasNoCommonSource }) => hasNoCommonSource);
  if (index >= 0) {
    throw new Failure({
      stage: 'dependencies',
      reason: 'NoCommonSource',
      where: `spec.promotion.from[${index}]`,
      cause: `the App ${promotion.stages[index]?.name} has no git repository, image or chart in common with this one`,
      hint: 'Name an App that deploys the same source, or use dependsOn.',
    });
  }
  if (promotion.pins.length === promotion.standings.length) return undefined;
  const message = promotionWaitOf(facts) ?? 'waiting for a revision that all Apps in promotion.from have verified';
  return { reason: 'AwaitingPromotion', message };
};

/** The same gate, but open for a release that `towline promote` asked for. */
export function unlessPromotedByHand(gate: Gate): Gate {
  return (candidate, state, facts) => (isPromotedByHand(facts) ? undefined : gate(candidate, state, facts));
}
