import { listAt, textAt } from '../api/json.ts';

/** An error response from the API server. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly reason: string;
  readonly causes: readonly string[];

  constructor(
    readonly code: number,
    status: unknown,
  ) {
    // A body that is not a Status comes from some other server. A tenant who chose the URL must not see it.
    const message = textAt(status, 'kind') === 'Status' ? textAt(status, 'message') : undefined;
    super(message ?? `the API server answered HTTP ${code}`);
    this.reason = textAt(status, 'reason') ?? '';
    this.causes = listAt(status, 'details', 'causes').map((cause) => textAt(cause, 'message') ?? '');
  }
}

/** There was no response, so a write may or may not have happened. */
export class UnreachableError extends Error {
  override readonly name = 'UnreachableError';

  constructor(
    readonly origin: string,
    cause: string,
  ) {
    super(`cannot reach the API server at ${origin}: ${cause}`);
  }
}

/** The write was not sent, because this agent does not hold its lease. */
export class NotLeaderError extends Error {
  override readonly name = 'NotLeaderError';
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether the server rejected the request, so that nothing was written. */
export function isRefusal(error: unknown): error is ApiError {
  return hasCode(error, 400, 401, 403, 404, 405, 413, 415, 422);
}

/** Whether an error says nothing about what exists or what is allowed, so that the request is worth repeating. */
export function isOutage(error: unknown): boolean {
  return (
    error instanceof UnreachableError ||
    hasCode(error, 401, 408, 429) ||
    (error instanceof ApiError && error.code >= 500)
  );
}

/** Turns the given HTTP errors into undefined. */
export async function ignoreCodes<T>(codes: number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}
