import { Failure, messageOf } from '../api/failure.ts';
import { codeOf } from '../host/environment.ts';

/** An error in the files or the spec. It is not retried. */
export function invalid(reason: string, where: string | undefined, cause: string, hint?: string): Failure {
  return new Failure({ stage: 'render', reason, where, cause, hint, terminal: true });
}

/** An error that may not happen again, such as a timeout. */
export function retriable(reason: string, where: string | undefined, cause: string, hint?: string): Failure {
  return new Failure({ stage: 'render', reason, where, cause, hint });
}

/** Shows only an error's code, because its message holds a path that differs in each render. */
export function cacheUnavailable(error: unknown): Failure {
  const cause = `the cache cannot be used (${codeOf(error) ?? messageOf(error)})`;
  return retriable('CacheUnavailable', undefined, cause, 'Check that the cache directory is writable and has room.');
}

/** An error in the values. It is not retried. */
export function invalidValues(reason: string, where: string | undefined, cause: string, hint?: string): Failure {
  return new Failure({ stage: 'values', reason, where, cause, hint, terminal: true });
}

/** `roots` are the folders at which the App's sources are mounted. */
export function noFiles(where: string, cause: string, roots: readonly string[]): Failure {
  const mounts = roots.filter(Boolean).map((root) => `${root}/`);
  const hint = mounts.length > 0 ? `The sources are at ${mounts.join(', ')}.` : "Paths start at the source's subPath.";
  return invalid('FileNotFound', where, cause, hint);
}
