import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import { DEFAULT_LIMITS, describeBytes } from '../../fetch/limits.ts';
import type { SourceFile } from '../../render/source-file.ts';

/** Reads a file that a flag names. `-` is standard input. */
export async function readInput(path: string): Promise<SourceFile> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > DEFAULT_LIMITS.fileBytes) throw new Error(`larger than ${describeBytes(DEFAULT_LIMITS.fileBytes)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    cannotRead(path, error);
  }
  return { path: path === '-' ? 'standard input' : path, bytes: Buffer.concat(chunks) };
}

export function cannotRead(path: string, error: unknown): never {
  const [, cause = messageOf(error)] = getSystemErrorMap().get(numberAt(error, 'errno') ?? 0) ?? [];
  throw new Error(`cannot read ${path}: ${cause}`);
}
