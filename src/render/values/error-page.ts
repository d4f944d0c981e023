import { STATUS_CODES } from 'node:http';
import { invalidValues } from '../errors.ts';
import type { SourceFile } from '../source-file.ts';

const MAX_LENGTH = 100;

/** `404: Not Found` is a map to YAML. As values it would take the place of real ones, and so switch objects off. */
export function refuseErrorPage({ path, bytes }: SourceFile): void {
  const [, code = '', text] =
    /^([45]\d\d): (.+)\s*$/.exec(bytes.length > MAX_LENGTH ? '' : Buffer.from(bytes).toString()) ?? [];
  if (text === undefined || STATUS_CODES[code] !== text) return;
  throw invalidValues(
    'InvalidValues',
    path,
    'this is the error page of a download, and holds no values',
    'Restore the file.',
  );
}
