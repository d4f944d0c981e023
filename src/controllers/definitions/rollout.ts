import type { App } from '../../api/app.ts';
import { originOf } from '../../api/definition.ts';
import { hasCondition, isRollingOut } from './backing.ts';

/** An instance whose App can be updated. */
interface Candidate {
  key: string;
  app: App;
}

export interface RolloutStep {
  /** The instances that may take the newest revision now, and whether the rollout waits for each one's result. */
  admitted: Map<string, boolean>;
  /** The instance that failed with the newest revision. */
  haltedBy?: Candidate;
  isOver: boolean;
}

function isPaused({ spec }: App): boolean {
  return Boolean(spec.paused || spec.canceled);
}

/**
 * The order of a rollout. Apps that an earlier rollout broke go first, since the edit probably fixes them. Apps that
 * are paused or were already failing go last, and their results do not halt the rollout.
 */
function rankOf(app: App): 0 | 1 | 2 {
  if (isPaused(app)) return 2;
  if (isRollingOut(app)) return 0;
  return hasCondition(app, 'ReconcileFailed') ? 2 : 1;
}

/** `earlier` holds the instances that the last step admitted, whose Apps may be about to change. */
export function nextRolloutStep(
  candidates: readonly Candidate[],
  newest: string,
  maxConcurrent: number,
  earlier: ReadonlyMap<string, boolean>,
): RolloutStep {
  const behind = candidates.filter(({ app }) => originOf(app).revision !== newest);
  const inProgress = candidates.filter(
    ({ app }) => originOf(app).revision === newest && isRollingOut(app) && !isPaused(app),
  );
  const haltedBy = inProgress.find(({ app }) => hasCondition(app, 'ReconcileFailed'));
  if (haltedBy !== undefined) return { admitted: new Map(), haltedBy, isOver: false };
  if (behind.length === 0) return { admitted: new Map(), isOver: inProgress.length === 0 };

  const order = ({ key, app }: Candidate): number => (earlier.has(key) ? -1 : rankOf(app));
  const queue = behind.toSorted((a, b) => order(a) - order(b) || (a.key < b.key ? -1 : 1));
  const conclusive = queue.filter(({ app }) => rankOf(app) < 2);
  const next = conclusive.length + inProgress.length > 0 ? conclusive : queue;
  const batch = next.slice(0, Math.max(0, maxConcurrent - inProgress.length));
  return { admitted: new Map(batch.map(({ key, app }) => [key, rankOf(app) < 2])), isOver: false };
}
