/** The result of `work`, or undefined if it throws. For parsers whose errors are unhelpful or might quote a secret. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
