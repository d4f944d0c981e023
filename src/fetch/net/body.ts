import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { Failure } from '../../api/failure.ts';
import { cacheFailure } from '../cache-folder.ts';
import { describeBytes } from '../limits.ts';
import { problem } from '../problem.ts';
import type { Access } from './access.ts';
import { networkFailure } from './failures.ts';

interface BodyLimit {
  url: URL;
  access: Access;
  maxBytes: number;
  silenceMs: number;
}

/** Enforces `maxBytes`, and turns every read error into a Failure. */
export async function* limitBody(body: AsyncIterable<Buffer>, limit: BodyLimit): AsyncIterable<Buffer> {
  const { url, access, maxBytes, silenceMs } = limit;
  let bytes = 0;
  try {
    for await (const chunk of body) {
      if ((bytes += chunk.length) > maxBytes) throw responseTooLarge(access, maxBytes);
      yield chunk;
    }
  } catch (error) {
    throw networkFailure(error, url, access, silenceMs);
  }
}

export function responseTooLarge({ url }: Access, maxBytes: number): Failure {
  const cause = `${url.href} sent more than the limit of ${describeBytes(maxBytes)}`;
  return problem('LimitExceeded', cause, 'Deploy from a smaller source.');
}

export async function save(body: AsyncIterable<Buffer>, file: string): Promise<void> {
  await writeFile(file, body).catch((error: unknown) => {
    throw error instanceof Failure ? error : cacheFailure(error);
  });
}

/** Returns the digest of the saved file, as `sha256:...`. */
export async function saveWithDigest(body: AsyncIterable<Buffer>, file: string): Promise<string> {
  const hash = createHash('sha256');
  async function* hashed(): AsyncIterable<Buffer> {
    for await (const chunk of body) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await save(hashed(), file);
  return `sha256:${hash.digest('hex')}`;
}

export function checkDigest(what: string, found: string, expected: string, hint: string): void {
  if (found !== expected) throw problem('ChecksumMismatch', `${what} has the digest ${found}, not ${expected}`, hint);
}
