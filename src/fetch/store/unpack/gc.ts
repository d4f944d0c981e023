import { readdirSync, rmSync, rmdirSync, statSync } from 'node:fs';
import { entriesOfTree, objectPath, readObject } from '../objects.ts';
import { onDisk } from './write.ts';

export type GcJob = { gitDir: string; keep: readonly string[]; trees: readonly string[] };

/** Removes each object that is not in `keep` or reachable from `trees`. Returns the disk space of the rest. */
export function* collectGarbage({ gitDir, keep, trees: tops }: GcJob): Generator<void, number> {
  const needed = new Set(keep);
  const trees = new Set(tops);
  for (const tree of trees) {
    needed.add(tree);
    for (const [, { kind, id }] of entriesOfTree(readObject(gitDir, tree)))
      (kind === 'folder' ? trees : needed).add(id);
    yield;
  }

  let bytes = 0;
  for (const prefix of readdirSync(`${gitDir}/objects`).filter((name) => name.length === 2)) {
    const before = bytes;
    for (const rest of readdirSync(`${gitDir}/objects/${prefix}`)) {
      const path = objectPath(gitDir, prefix + rest);
      if (needed.has(prefix + rest)) bytes += onDisk(statSync(path).size);
      else rmSync(path);
    }
    if (bytes === before) rmdirSync(`${gitDir}/objects/${prefix}`);
    yield;
  }
  return bytes;
}
