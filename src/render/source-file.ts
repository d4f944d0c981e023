import { Failure, type Stage } from '../api/failure.ts';

export interface SourceFile {
  path: string;
  bytes: Uint8Array;
}

const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** Decodes a file as UTF-8, without a byte order mark and with LF line endings. */
export function textOf({ path, bytes }: SourceFile, stage: Stage = 'render'): string {
  try {
    return UTF8.decode(bytes).replaceAll('\r\n', '\n');
  } catch {
    const hint = 'Save it as UTF-8.';
    throw new Failure({ stage, reason: 'NotText', where: path, cause: 'is not UTF-8 text', hint, terminal: true });
  }
}
