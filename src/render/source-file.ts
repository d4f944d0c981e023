import type { Stage } from '../api/failure.ts';
import { decoded, type SourceFile } from '../api/files.ts';

/** Decodes a file as UTF-8, without a byte order mark and with LF line endings. */
export function textOf(file: SourceFile, stage?: Stage): string {
  return decoded(file, stage).replaceAll('\r\n', '\n');
}
