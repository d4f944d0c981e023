import type { AppStatus, HistoryEntry } from '../../api/status.ts';
import { trimmed } from '../history.ts';

/**
 * One entry for each deploy that ends. A commit that changes none of the App's objects is none, and nor is a retry.
 * `isNewRelease` says that its digest differs from that of the last success, for a deploy that has no number.
 */
export function nextHistory(
  { history }: AppStatus,
  ended: HistoryEntry,
  isNewRelease: boolean,
): HistoryEntry[] | undefined {
  const earlier = history ?? [];
  const isOther = (ended.number === undefined && isNewRelease) || !stands(earlier, ended);
  const isNews = ended.result === 'Failed' ? !repeatsFailure(earlier, ended) : isOther;
  return isNews ? trimmed([ended, ...earlier], ({ result }) => result === 'Succeeded') : history;
}

function repeatsFailure([last]: readonly HistoryEntry[], { number, revision, generation }: HistoryEntry): boolean {
  return (
    last?.result === 'Failed' && last.number === number && last.revision === revision && last.generation === generation
  );
}

/** Whether this success is listed already. A later revision that failed before it applied anything does not undo it. */
function stands(history: readonly HistoryEntry[], { number, revision }: HistoryEntry): boolean {
  const last = history.find((entry) => number === undefined || entry.number !== undefined);
  return last?.result === 'Succeeded' && last.number === number && (last === history[0] || last.revision === revision);
}
