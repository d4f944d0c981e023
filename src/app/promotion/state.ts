// What a promotion changes in an App's stored state. These functions are pure.
import { isDeepStrictEqual } from 'node:util';
import { specDigestOf } from '../../api/app.ts';
import type { PromotedRevision, PromotionRecord } from '../../api/promotion.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { Facts } from '../decide/facts.ts';

type PromotionFacts = Pick<Facts, 'promotion'>;

/** Whether the App may deploy no revision of one of its sources. It then fetches none of them. */
export function lacksPin({ promotion }: PromotionFacts): boolean {
  return promotion !== undefined && promotion.pins.length < promotion.standings.length;
}

/** Changes the record's part for the promotion. The state is the same object if nothing changes. */
export function withPromotion(state: ReleaseState, change: PromotionRecord): ReleaseState {
  const fields = Object.entries({ ...state.promotion, ...change }).filter(([, value]) => value !== undefined);
  const promotion = fields.length > 0 ? Object.fromEntries(fields) : undefined;
  return isDeepStrictEqual(promotion, state.promotion) ? state : { ...state, promotion };
}

/** Notes the common sources, and each revision that was promoted by hand. */
export function withStandings(state: ReleaseState, { promotion }: PromotionFacts): ReleaseState {
  const byHand = promotion?.standings.flatMap((standing) => standing.byHand ?? []) ?? [];
  return withPromotion(state, { common: promotion?.common, byHand: byHand.length > 0 ? byHand : undefined });
}

/** Once the App has taken its pins, a revision that was promoted by hand and is not among them is over. */
export function withPinsTaken(state: ReleaseState, facts: PromotionFacts): ReleaseState {
  const byHand = pinnedByHand(facts).map((promoted) => ({ ...promoted, isTaken: true }));
  return withPromotion(state, { byHand: byHand.length > 0 ? byHand : undefined });
}

/** Whether the pins hold a revision that `towline promote` asked for, and that the App does not run yet. */
export function isPromotedByHand(facts: PromotionFacts): boolean {
  return pinnedByHand(facts).some(({ isTaken }) => !isTaken);
}

/**
 * Whether the App is held, and its pins have fallen back from the revision that is held back, as when an earlier stage
 * cannot be read. They must not end the hold, or that revision would be deployed again when it is next offered.
 */
export function isBehindHold({ hold, deploys = [] }: ReleaseState, facts: Pick<Facts, 'promotion' | 'app'>): boolean {
  const { promotion, app } = facts;
  if (!promotion || hold?.recipe !== specDigestOf(app.spec) || isPromotedByHand(facts)) return false;
  const { pins, standings } = promotion;
  const heldBack = [hold.revision, ...(hold.images ?? [])].join();
  const earlier = [
    ...deploys.flatMap(({ sources = [] }) => sources),
    ...standings.flatMap(({ deployed }) => deployed ?? []),
  ];
  const movesOn = pins.some(({ source, seen, revision }) =>
    earlier.every((other) => other.source !== source || (other.seen < seen && other.revision !== revision)),
  );
  return !movesOn && pins.some(({ revision }) => !heldBack.includes(revision));
}

function pinnedByHand({ promotion }: PromotionFacts): PromotedRevision[] {
  const isPinned = ({ field, revision }: PromotedRevision): boolean =>
    promotion?.pins.some((pin) => pin.field === field && pin.revision === revision) ?? false;
  return promotion?.standings.flatMap(({ byHand }) => byHand ?? []).filter(isPinned) ?? [];
}
