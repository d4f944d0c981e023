import type { App } from '../api/app.ts';
import { recordOf, type DeployEntry } from '../api/record.ts';
import type { AppStatus } from '../api/status.ts';
import type { PastDeploy } from '../api/view.ts';

const MAX_HISTORY = 10;

/** The status's history, and the deploys that only the record knows of, as after a restore. The newest first. */
export function pastDeploysOf(app: App): PastDeploy[] {
  const deploys = recordedDeploysOf(app);
  const { attemptedRevision, attemptedCommit } = app.status ?? {};
  const lines = (app.status?.history ?? []).map((entry): PastDeploy => ({
    ...entry,
    stored: deploys.some(({ number, render }) => number === entry.number && render !== undefined),
  }));
  for (const { number, rollbackTo, revision, time, succeeded, render } of deploys) {
    if (lines.some((line) => line.number === number)) continue;
    const older = lines.findIndex((line) => (line.number === undefined ? line.time < time : line.number < number));
    const result = succeeded ? 'Succeeded' : 'Unfinished';
    const commit = revision === attemptedRevision ? attemptedCommit : undefined;
    const line = { number, rollbackTo, revision, commit, result, time, stored: render !== undefined } as const;
    lines.splice(older < 0 ? lines.length : older, 0, line);
  }
  return lines;
}

/** An App whose record is damaged says so in its status, which must still be shown. */
function recordedDeploysOf(app: App): DeployEntry[] {
  try {
    return recordOf(app)?.deploys ?? [];
  } catch {
    return [];
  }
}

/** The newest entries, and always the newest that `isPrecious`. */
export function trimmed<T>(entries: readonly T[], isPrecious: (entry: T) => boolean): T[] {
  const precious = entries.findIndex(isPrecious);
  const room = precious < MAX_HISTORY ? MAX_HISTORY : MAX_HISTORY - 1;
  return entries.filter((_, index) => index < room || index === precious);
}

/** The record learns of a success only with its next write, so until then the status tells. */
export function withSuccesses(deploys: readonly DeployEntry[], { history = [] }: AppStatus): DeployEntry[] {
  const succeeded = new Set(history.flatMap(({ number, result }) => (result === 'Succeeded' ? [number] : [])));
  return deploys.map((entry) => (succeeded.has(entry.number) ? { ...entry, succeeded: true } : entry));
}

/** The record's deploys once another has begun. The last one that succeeded stays, however many fail after it. */
export function withDeploy(
  deploys: readonly DeployEntry[],
  status: AppStatus,
  begun: Omit<DeployEntry, 'number'>,
): [DeployEntry, ...DeployEntry[]] {
  const last = Math.max(0, ...[...deploys, ...(status.history ?? [])].map(({ number = 0 }) => number));
  const entry = { number: last + 1, ...begun };
  return [entry, ...trimmed([entry, ...withSuccesses(deploys, status)], canReturnTo).slice(1)];
}

/** The last deploy that succeeded before the current one. After a rollback, before the one that it returned to. */
export function rollbackTargetOf(deploys: readonly DeployEntry[], status: AppStatus): DeployEntry | undefined {
  const [current, ...earlier] = withSuccesses(deploys, status);
  if (current === undefined) return undefined;
  const before = current.rollbackTo ?? current.number;
  return earlier.find((entry) => entry.number < before && entry.release !== current.release && canReturnTo(entry));
}

/** The number of the deploy that succeeded, if all that came after it failed before it applied anything. */
export function untouchedSuccessOf({ history = [], usefulErrorMessage }: AppStatus): number | undefined {
  const last = history.find(({ number }) => number !== undefined);
  return usefulErrorMessage !== undefined && last !== history[0] && last?.result === 'Succeeded'
    ? last.number
    : undefined;
}

/** The last word on the newest deploy that the status knows of is that this one succeeded. */
export function isSettled({ number }: DeployEntry, status: AppStatus | undefined): boolean {
  const last = status?.history?.find((entry) => entry.number !== undefined);
  return last?.number === number && last.result === 'Succeeded';
}

function canReturnTo({ succeeded, render }: DeployEntry): boolean {
  return succeeded === true && render !== undefined;
}
