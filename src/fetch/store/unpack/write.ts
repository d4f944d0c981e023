import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createDeflate } from 'node:zlib';
import { encodeObject, objectHeader, objectPath } from '../objects.ts';

/** `bytes` is the disk space that the object adds. */
export function writeObject(gitDir: string, type: string, content: Uint8Array): { id: string; bytes: number } {
  const { id, file } = encodeObject(type, content);
  return { id, bytes: place(objectPath(gitDir, id), file.length, (path) => writeFileSync(path, file)) };
}

/** Gives the disk space of a file that should not be in memory as a whole. */
export async function writeLargeBlob(gitDir: string, size: number, pieces: AsyncIterable<Buffer>): Promise<number> {
  const header = objectHeader('blob', size);
  const hash = createHash('sha1').update(header);
  async function* hashed(): AsyncIterable<Buffer> {
    yield header;
    for await (const piece of pieces) {
      hash.update(piece);
      yield piece;
    }
  }
  const draft = `${gitDir}/incoming.blob`;
  await pipeline(hashed(), createDeflate({ level: 0, chunkSize: 2 ** 18 }), createWriteStream(draft));
  const added = place(objectPath(gitDir, hash.digest('hex')), statSync(draft).size, (path) => renameSync(draft, path));
  rmSync(draft, { force: true });
  return added;
}

/** An object that is there already stays untouched, since the main thread may be reading it. */
function place(path: string, bytes: number, write: (path: string) => void): number {
  if (existsSync(path)) return 0;
  mkdirSync(dirname(path), { recursive: true });
  write(path);
  return onDisk(bytes);
}

export function onDisk(bytes: number): number {
  return Math.ceil(bytes / 4096) * 4096;
}
