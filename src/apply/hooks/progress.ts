import type { RunRecord } from '../../api/record.ts';
import type { ApplyContext } from '../context.ts';

/** The keys of `record.runs` under which the hooks of a deploy keep their progress. */
export const DEPLOY_SLOTS = ['pre', 'post', 'failure'] as const;
export const PLAN_SLOT = 'plan';

export function progressIn({ store }: ApplyContext, slot: string): RunRecord | undefined {
  return store.record.runs?.[slot];
}

export function saveProgress({ store }: ApplyContext, slot: string, run: RunRecord): Promise<void> {
  store.update({ runs: { ...store.record.runs, [slot]: run } });
  return store.flush();
}

export function isUnfinished(run: RunRecord | undefined): run is RunRecord {
  return run !== undefined && !run.finished && run.failure === undefined;
}
