import { createHash } from 'node:crypto';
import fs from 'node:fs';
import git from 'isomorphic-git';
import { DEFAULT_LIMITS, type Limits, describeBytes } from '../../limits.ts';
import { problem } from '../../problem.ts';
import { PackReader } from './pack-reader.ts';
import { writeLargeBlob, writeObject } from './write.ts';

export type PackJob = { gitDir: string; pack: string; limits: Limits };

const SLICE_BYTES = 2 * 2 ** 20;
const SLICE_OBJECTS = 500;
const SLICE = 'objects/pack/slice';

/** Blocking calls are much cheaper than the thread pool, and this worker has nothing else to do. */
const blockingFs = {
  promises: {
    ...fs.promises,
    readFile: async (...args: Parameters<typeof fs.readFileSync>) => fs.readFileSync(...args),
    writeFile: async (...args: Parameters<typeof fs.writeFileSync>) => fs.writeFileSync(...args),
    readdir: async (path: string) => fs.readdirSync(path),
    stat: async (path: string) => fs.statSync(path),
  },
};

/**
 * isomorphic-git needs a whole pack in memory and trusts the sizes in it, so it gets the download as a series of small
 * packs that are checked against the limits. A delta finds its base among the objects already stored.
 */
export async function* unpackPack({ gitDir, pack, limits }: PackJob): AsyncGenerator<void, { bytes: number }> {
  // Trees are objects too, so a lowered limit on file size must not apply here.
  const maxBytes = Math.max(limits.fileBytes, DEFAULT_LIMITS.fileBytes);
  let unpacked = 0;
  const countBytes = (size: number): void => {
    if ((unpacked += size) > limits.unpackedBytes) exceed(`${describeBytes(limits.unpackedBytes)} once unpacked`);
  };

  const reader = new PackReader(pack);
  try {
    let left = reader.countEntries();
    if (left > limits.objects) exceed(`${limits.objects} objects`);
    let written = 0;
    while (left > 0) {
      const slice: Buffer[] = [];
      for (let bytes = 0, count = 0; left > 0 && bytes < SLICE_BYTES && count < SLICE_OBJECTS; left--, count++) {
        const { raw, size, baseSize = 0, blob } = await reader.next(maxBytes, countBytes);
        // Blobs are written directly: they are most of a first download, and the reader has already inflated them.
        if (Buffer.isBuffer(blob)) written += writeObject(gitDir, 'blob', blob).bytes;
        else if (blob) written += await writeLargeBlob(gitDir, size, blob);
        else if (raw) slice.push(raw);
        bytes += size + baseSize + (raw?.length ?? 0);
      }
      if (slice.length > 0) written += await unpackSlice(gitDir, slice);
      if (left > 0) yield;
    }
    return { bytes: written };
  } finally {
    reader.close();
  }
}

async function unpackSlice(gitdir: string, entries: readonly Buffer[]): Promise<number> {
  fs.mkdirSync(`${gitdir}/objects/pack`, { recursive: true });
  fs.writeFileSync(`${gitdir}/${SLICE}.pack`, packOf(entries));
  const { oids } = await git.indexPack({ fs: blockingFs, dir: gitdir, gitdir, filepath: `${SLICE}.pack` });
  const cache = {};
  let written = 0;
  for (const oid of oids) {
    const { type, object } = await git.readObject({ fs: blockingFs, gitdir, oid, format: 'content', cache });
    written += writeObject(gitdir, type, object as Uint8Array).bytes;
  }
  for (const ending of ['idx', 'pack']) fs.unlinkSync(`${gitdir}/${SLICE}.${ending}`);
  return written;
}

function packOf(entries: readonly Buffer[]): Buffer {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0', 'latin1');
  header.writeUInt32BE(entries.length, 8);
  const checksum = entries.reduce((hash, entry) => hash.update(entry), createHash('sha1').update(header));
  return Buffer.concat([header, ...entries, checksum.digest()]);
}

function exceed(limit: string): never {
  const cause = `the commit is larger than the limit of ${limit}`;
  throw problem('LimitExceeded', cause, 'Deploy from a smaller repository.');
}
