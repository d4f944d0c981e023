import type { AppStatus } from '../../api/status.ts';

/** The images that `imageTag` chose for the last deploy that succeeded. */
export function appliedImagesOf({ history }: AppStatus): string[] | undefined {
  return history?.find(({ result }) => result === 'Succeeded')?.images;
}
