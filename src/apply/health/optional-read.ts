import { ApiError } from '../../kube/errors.ts';

/** For reads that only add detail: an App does not need the right to make them. */
export async function ifAllowed<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}
