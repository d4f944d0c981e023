import { ApiError } from '../../kube/errors.ts';

/** A read that only adds detail. Any error of the API server, such as a missing right, gives undefined. */
export async function optionalRead<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}
