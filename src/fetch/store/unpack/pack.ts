import { existsSync } from 'node:fs';
import { DEFAULT_LIMITS, type Limits, describeBytes } from '../../limits.ts';
import { problem } from '../../problem.ts';
import { objectPath, readObject } from '../objects.ts';
import { applyDelta } from './delta.ts';
import { type PackEntry, PackReader } from './pack-reader.ts';
import { writeLargeBlob, writeObject, type Written } from './write.ts';

export type PackJob = { gitDir: string; pack: string; limits: Limits };

/** Stores the objects of a pack one at a time. A delta finds its base among the objects already stored. */
export async function* unpackPack({ gitDir, pack, limits }: PackJob): AsyncGenerator<void, { bytes: number }> {
  // Trees are objects too, so a lowered limit on file size must not apply here.
  const maxBytes = Math.max(limits.fileBytes, DEFAULT_LIMITS.fileBytes);
  let unpacked = 0;
  const countBytes = (size: number): void => {
    if ((unpacked += size) > limits.unpackedBytes) exceed(`${describeBytes(limits.unpackedBytes)} once unpacked`);
  };
  const reader = new PackReader(pack);
  /** The positions of the deltas whose base is not stored yet, by the id of that base. */
  const waiting = new Map<string, number[]>();
  /** The positions of the deltas that have waited, and whose base is stored now. */
  const ready: number[] = [];

  async function* entries(): AsyncGenerator<[number, PackEntry]> {
    for (let left = reader.countEntries(); left > 0; left--) {
      const { position } = reader;
      yield [position, await reader.entryAt(position, maxBytes, countBytes)];
    }
    // These have been counted already.
    for (const position of ready) yield [position, await reader.entryAt(position, maxBytes, () => undefined)];
  }

  try {
    if (reader.countEntries() > limits.objects) exceed(`${limits.objects} objects`);
    let written = 0;
    for await (const [position, entry] of entries()) {
      if (entry.kind === 'delta' && !existsSync(objectPath(gitDir, entry.baseId))) {
        if (!waiting.has(entry.baseId)) waiting.set(entry.baseId, []);
        if (waiting.size > limits.awaitedBases) exceed(`${limits.awaitedBases} bases that come after their deltas`);
        waiting.get(entry.baseId)?.push(position);
      } else if (entry.kind !== 'over-limit') {
        const { id, bytes } = await writeEntry(gitDir, entry);
        written += bytes;
        for (const delta of waiting.get(id) ?? []) ready.push(delta);
        waiting.delete(id);
      }
      yield;
    }
    // A delta whose base never came is left out, and the reader of its object finds that missing.
    return { bytes: written };
  } finally {
    reader.close();
  }
}

async function writeEntry(gitDir: string, entry: Exclude<PackEntry, { kind: 'over-limit' }>): Promise<Written> {
  if (entry.kind === 'object') return writeObject(gitDir, entry.type, entry.content);
  if (entry.kind === 'large-blob') return writeLargeBlob(gitDir, entry.size, entry.pieces);
  const base = readObject(gitDir, entry.baseId);
  return writeObject(gitDir, base.type, applyDelta(base.content, entry.delta));
}

function exceed(limit: string): never {
  const cause = `the commit is larger than the limit of ${limit}`;
  throw problem('LimitExceeded', cause, 'Deploy from a smaller repository.');
}
