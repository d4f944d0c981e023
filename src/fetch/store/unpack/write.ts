import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createDeflate } from 'node:zlib';
import { encodeObject, objectHeader, objectPath } from '../objects.ts';

/** `bytes` is the disk space that the object adds. */
export type Written = { id: string; bytes: number };

export function writeObject(gitDir: string, type: string, content: Uint8Array): Written {
  const { id, file } = encodeObject(type, content);
  return { id, bytes: storeOnce(objectPath(gitDir, id), file.length, (path) => writeFileSync(path, file)) };
}

/** Streams a blob to disk. */
export async function writeLargeBlob(gitDir: string, size: number, pieces: AsyncIterable<Buffer>): Promise<Written> {
  const header = objectHeader('blob', size);
  const hash = createHash('sha1').update(header);
  async function* hashed(): AsyncIterable<Buffer> {
    yield header;
    for await (const piece of pieces) {
      hash.update(piece);
      yield piece;
    }
  }
  const temporary = `${gitDir}/incoming.blob`;
  await pipeline(hashed(), createDeflate({ level: 0, chunkSize: 2 ** 18 }), createWriteStream(temporary));
  const id = hash.digest('hex');
  const bytes = storeOnce(objectPath(gitDir, id), statSync(temporary).size, (path) => renameSync(temporary, path));
  rmSync(temporary, { force: true });
  return { id, bytes };
}

/** An existing object is not rewritten, since the main thread may be reading it. */
function storeOnce(path: string, bytes: number, write: (path: string) => void): number {
  if (existsSync(path)) return 0;
  mkdirSync(dirname(path), { recursive: true });
  write(path);
  return onDisk(bytes);
}

export function onDisk(bytes: number): number {
  return Math.ceil(bytes / 4096) * 4096;
}
