import type { App } from '../api/app.ts';
import type { AppStatus } from '../api/status.ts';
import { readableRecordOf } from '../app/siblings/family.ts';

/** The images that `imageTag` chose for the last deploy that succeeded. */
export function appliedImagesOf({ history }: AppStatus): string[] | undefined {
  return history?.find(({ result }) => result === 'Succeeded')?.images;
}

/** The images that a rollback has returned to, and those that it holds back. Only the record has the latter. */
export function heldImagesOf(app: App | undefined): { images?: string[]; heldBack?: string[] } {
  const record = app && readableRecordOf(app);
  return { images: record?.deploys?.[0]?.images, heldBack: record?.hold?.images };
}
