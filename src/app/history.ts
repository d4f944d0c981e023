import type { App } from '../api/app.ts';
import { readableRecordOf, type Deploy } from '../api/record.ts';
import { commitOf, type AppStatus, type Commit, type HistoryEntry } from '../api/status.ts';
import type { PastDeploy } from '../api/view.ts';

const MAX_HISTORY = 10;
const RESULTS = { Deployed: 'Succeeded', Failed: 'Failed', Progressing: 'Unfinished' } as const;

/**
 * One line for each deploy, the newest first, and between them the results that are no deploy. The status can list a
 * deploy several times, and lacks one that is unfinished, or all of them after a restore.
 */
export function pastDeploysOf(app: App): PastDeploy[] {
  // A damaged record counts as empty here, so that the status which reports the damage can be shown.
  const deploys = readableRecordOf(app)?.deploys ?? [];
  const { status = {} } = app;
  const { history = [] } = status;
  const commitFor = (revision: string): Commit | undefined =>
    commitOf(status, revision) ??
    deploys.flatMap(({ causes = [] }) => causes).find((cause) => cause.commit && cause.revision === revision)?.commit;

  const lines = history.flatMap((entry, index): PastDeploy[] => {
    const { number, rollbackTo: _to, causes: _causes, promotedByHand: _byHand, ...result } = entry;
    if (number === undefined) return isEchoOfRollback(entry) ? [] : [{ ...entry, stored: false }];
    const deploy = deploys.find((other) => other.number === number);
    const results = history.filter((other) => other.number === number);
    // The first success ends a deploy. What the status lists after that has happened to its objects since.
    const end = results.findLast(isSuccess) ?? (deploy?.phase === 'Deployed' ? undefined : results[0]);
    if (end === undefined || index < history.indexOf(end)) return [{ ...result, objectsOf: number, stored: false }];
    if (entry !== end) return [];
    const failures = results.slice(results.indexOf(end) + 1);
    // A commit that changes no object moves the revision of a result on, but has no part in the deploy's diff.
    const { revision } = deploy ?? failures.at(-1) ?? entry;
    const causes = entry.causes ?? deploy?.causes;
    const failedFirst = isSuccess(entry) ? failures[0]?.reason : undefined;
    return [{ ...entry, revision, commit: commitFor(revision), causes, failedFirst, stored: !!deploy?.render }];
  });

  for (const { number, rollbackTo, revision, images, promotedByHand, causes, time, phase, render } of deploys) {
    if (lines.some((line) => line.number === number)) continue;
    const older = lines.findIndex((line) => {
      const other = line.number ?? line.objectsOf;
      return other === undefined ? line.time < time : other < number;
    });
    const line = { number, rollbackTo, revision, commit: commitFor(revision), images, promotedByHand, causes };
    lines.splice(older < 0 ? lines.length : older, 0, { ...line, result: RESULTS[phase], time, stored: !!render });
  }
  return lines;
}

/** An App that was rolled back goes on reporting that while its next revision waits. That revision has not failed. */
export function isEchoOfRollback({ number, reason }: HistoryEntry): boolean {
  return number === undefined && reason === 'RolledBack';
}

function isSuccess({ result }: HistoryEntry): boolean {
  return result === 'Succeeded';
}

/** The newest entries. The newest success is always among them, however many failures follow it. */
export function trimmed<T>(entries: readonly T[], hasSucceeded: (entry: T) => boolean): T[] {
  const success = entries.findIndex(hasSucceeded);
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
