import type { AppStatus, HistoryEntry } from '../../api/status.ts';
import { isEchoOfRollback, trimmed } from '../history.ts';

/**
 * Adds an entry for each deploy that ends. A retry adds none, and nor does a commit that changes no object.
 */
export function nextHistory({ history }: AppStatus, ended: HistoryEntry): HistoryEntry[] | undefined {
  const earlier = history ?? [];
  const isNew = ended.result === 'Failed' ? !repeatsFailure(earlier, ended) : !isListed(earlier, ended);
  if (!isNew || isEchoOfRollback(ended)) return history;
  // What happens to a deploy's objects after it has succeeded has other causes than the deploy.
  const hasSucceeded = earlier.some(({ number, result }) => number === ended.number && result === 'Succeeded');
  const entry = hasSucceeded ? { ...ended, causes: undefined } : ended;
  return trimmed([entry, ...earlier], ({ result }) => result === 'Succeeded');
}

function repeatsFailure([last]: readonly HistoryEntry[], ended: HistoryEntry): boolean {
  const attemptOf = ({ number, revision, images, generation }: HistoryEntry): string =>
    [number, revision, images, generation].join(' ');
  return last?.result === 'Failed' && attemptOf(last) === attemptOf(ended);
}

/** Whether this success is listed already. A later revision that failed before it applied anything does not undo it. */
function isListed(history: readonly HistoryEntry[], { number, revision }: HistoryEntry): boolean {
  const last = history.find((entry) => number === undefined || entry.number !== undefined);
  return last?.result === 'Succeeded' && last.number === number && (last === history[0] || last.revision === revision);
}
