import { existsSync } from 'node:fs';
import { DEFAULT_LIMITS, type Limits, describeBytes } from '../../limits.ts';
import { problem } from '../../problem.ts';
import { objectPath, readObject } from '../objects.ts';
import { applyDelta } from './delta.ts';
import { PackReader } from './pack-reader.ts';
import { writeLargeBlob, writeObject } from './write.ts';

export type PackJob = { gitDir: string; pack: string; limits: Limits };

/** After this time the other downloads get their turn. */
const STEP_MS = 20;

/** Stores the objects of a pack one at a time. A delta finds its base among the objects already stored. */
export async function* unpackPack({ gitDir, pack, limits }: PackJob): AsyncGenerator<void, { bytes: number }> {
  // Trees are objects too, so a lowered limit on file size must not apply here.
  const maxBytes = Math.max(limits.fileBytes, DEFAULT_LIMITS.fileBytes);
  let unpacked = 0;
  let written = 0;
  const countBytes = (size: number): void => {
    if ((unpacked += size) > limits.unpackedBytes) exceed(`${describeBytes(limits.unpackedBytes)} once unpacked`);
  };
  const reader = new PackReader(pack);

  /** Returns false for a delta whose base is not stored. */
  async function store(position: number): Promise<boolean> {
    const entry = await reader.entryAt(position, maxBytes, countBytes);
    if (entry.kind === 'object') written += writeObject(gitDir, entry.type, entry.content).bytes;
    if (entry.kind === 'large-blob') written += await writeLargeBlob(gitDir, entry.size, entry.pieces);
    if (entry.kind !== 'delta') return true;
    if (!existsSync(objectPath(gitDir, entry.baseId))) return false;
    countBytes(entry.delta.resultSize);
    const base = readObject(gitDir, entry.baseId);
    written += writeObject(gitDir, base.type, applyDelta(base.content, entry.delta)).bytes;
    return true;
  }

  /** Returns the positions of the deltas that it could not store. */
  async function* storeAll(positions: Iterable<number>): AsyncGenerator<void, number[]> {
    const postponed: number[] = [];
    let stepStarted = performance.now();
    for (const position of positions) {
      if (!(await store(position))) postponed.push(position);
      if (performance.now() < stepStarted + STEP_MS) continue;
      yield;
      stepStarted = performance.now();
    }
    return postponed;
  }

  try {
    let count = reader.countEntries();
    if (count > limits.objects) exceed(`${limits.objects} objects`);
    let postponed = yield* storeAll(reader.positions());
    // A base may come after its delta. If it never comes, the reader of the delta's object finds that missing.
    while (postponed.length < count) {
      count = postponed.length;
      postponed = yield* storeAll(postponed);
    }
    return { bytes: written };
  } finally {
    reader.close();
  }
}

function exceed(limit: string): never {
  const cause = `the commit is larger than the limit of ${limit}`;
  throw problem('LimitExceeded', cause, 'Deploy from a smaller repository.');
}
