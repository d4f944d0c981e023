import { Failure, asFailure } from '../api/failure.ts';

/** A Failure of the fetch stage. Code that several Apps share leaves `where` for `locate` to add. */
export function problem(reason: string, cause: string, hint: string, where?: string): Failure {
  return new Failure({ stage: 'fetch', reason, cause, hint, ...(where === undefined ? {} : { where }) });
}

/** Prefixes an error's location with the field of the App that it belongs to. */
export function locate(error: unknown, field: string): Failure {
  const { details } = asFailure(error, 'fetch');
  return new Failure({ ...details, where: details.where === undefined ? field : `${field}: ${details.where}` });
}

/** A terminal Failure: the spec or a Secret is wrong, so a retry cannot help. */
export function invalid(reason: string, cause: string, hint: string, where?: string): Failure {
  return new Failure({ ...problem(reason, cause, hint, where).details, terminal: true });
}

export function hasReason(error: unknown, ...reasons: string[]): error is Failure {
  return error instanceof Failure && reasons.includes(error.details.reason);
}

/** Gives a Failure in place of throwing it. */
export function orFailure<T>(work: Promise<T>): Promise<T | Failure> {
  return work.catch((error: unknown) => {
    if (error instanceof Failure) return error;
    throw error;
  });
}
