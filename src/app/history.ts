import type { App } from '../api/app.ts';
import { readableRecordOf, type Deploy } from '../api/record.ts';
import type { AppStatus } from '../api/status.ts';
import type { PastDeploy } from '../api/view.ts';

const MAX_HISTORY = 10;
const RESULTS = { Deployed: 'Succeeded', Failed: 'Failed', Progressing: 'Unfinished' } as const;

/** The status's history, and the deploys that only the record knows of, as after a restore. The newest first. */
export function pastDeploysOf(app: App): PastDeploy[] {
  // A damaged record counts as empty here, so that the status which reports the damage can be shown.
  const deploys = readableRecordOf(app)?.deploys ?? [];
  const { attemptedRevision, attemptedCommit } = app.status ?? {};
  const lines = (app.status?.history ?? []).map((entry): PastDeploy => ({
    ...entry,
    stored: deploys.some(({ number, render }) => number === entry.number && render !== undefined),
  }));
  for (const { number, rollbackTo, revision, images, time, phase, render } of deploys) {
    if (lines.some((line) => line.number === number)) continue;
    const older = lines.findIndex((line) => (line.number === undefined ? line.time < time : line.number < number));
    const commit = revision === attemptedRevision ? attemptedCommit : undefined;
    const line = {
      number,
      rollbackTo,
      revision,
      commit,
      images,
      result: RESULTS[phase],
      time,
      stored: render !== undefined,
    };
    lines.splice(older < 0 ? lines.length : older, 0, line);
  }
  return lines;
}

/** The newest entries. The newest success is always among them, however many failures follow it. */
export function trimmed<T>(entries: readonly T[], isSuccess: (entry: T) => boolean): T[] {
  const success = entries.findIndex(isSuccess);
  const room = success < MAX_HISTORY ? MAX_HISTORY : MAX_HISTORY - 1;
  return entries.filter((_, index) => index < room || index === success);
}

/** The last deploy that succeeded before the current one. After a rollback, before the one that it returned to. */
export function rollbackTargetOf([current, ...earlier]: readonly Deploy[]): Deploy | undefined {
  if (current === undefined) return undefined;
  const before = current.rollbackTo ?? current.number;
  return earlier.find((deploy) => deploy.number < before && deploy.release !== current.release && canReturnTo(deploy));
}

/** For deploys that have no `rollbackTargetOf`. */
export function whyNoRollbackTarget([current, ...earlier]: readonly Deploy[]): string {
  if (current?.rollbackTo !== undefined) {
    return `the App is already rolled back to deploy ${current.rollbackTo}, and no different deploy before that one has succeeded and is stored`;
  }
  if (earlier.some(canReturnTo)) return 'every earlier deploy that has succeeded and is stored equals what is deployed';
  const hasSuccess = earlier.some(({ phase }) => phase === 'Deployed');
  return hasSuccess ? 'no render is stored for an earlier deploy that succeeded' : 'no earlier deploy has succeeded';
}

/** The number of the deploy that succeeded, if every later attempt failed before it applied anything. */
export function lastDeployIfStillApplied({ history = [], usefulErrorMessage }: AppStatus): number | undefined {
  const last = history.find(({ number }) => number !== undefined);
  const isUntouched = usefulErrorMessage !== undefined && last !== history[0] && last?.result === 'Succeeded';
  return isUntouched ? last.number : undefined;
}

export function canReturnTo({ phase, render }: Deploy): boolean {
  return phase === 'Deployed' && render !== undefined;
}
