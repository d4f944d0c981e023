import { timedOut } from './failures.ts';

/** `work` gets a signal that also aborts at the deadline, with a Failure that names `what`. */
export async function withDeadline<T>(
  what: string,
  deadlineMs: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const control = new AbortController();
  const abort = (): void => control.abort(signal.reason);
  const late = (): void => control.abort(timedOut(`${what} took longer than the limit of ${deadlineMs / 1000}s`));
  const timer = setTimeout(late, deadlineMs);
  signal.addEventListener('abort', abort);
  try {
    return await work(control.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
