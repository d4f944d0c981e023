// What one side of a change tells about the roots of the other.
import type { Declared } from '../apps.ts';
import { survey, type Survey } from './roots.ts';
import { Scan } from './scan.ts';
import type { Visitor } from './visit.ts';

export async function surveyBoth(visitor: Visitor, baseVisitor: Visitor | undefined): Promise<[Survey, Survey?]> {
  const { folder, kinds } = visitor.shared;
  if (baseVisitor === undefined) return [await survey(await Scan.of(visitor.tree, folder), visitor)];
  const [scan, baseScan] = await Promise.all([Scan.of(visitor.tree, folder), Scan.of(baseVisitor.tree, folder)]);
  const [head, base] = [await survey(scan, visitor), await survey(baseScan, baseVisitor)];
  const settled = async (first: Survey, side: Visitor, excluded: string[], running: Declared[]): Promise<Survey> => {
    const isSettled = excluded.length + running.length === 0 && first.corrections === kinds.corrections;
    return isSettled ? first : survey(first.scan, side, new Set(excluded), running);
  };
  // The children of a root that is new may have been applied by hand before.
  const baseRoots = rootFilesOf(base);
  const added = leftOutOf(base, head).filter((file) => baseRoots.has(head.deployed.get(file)));
  return [
    await settled(head, visitor, leftOutOf(head, base), await stillRunning(base, head, visitor)),
    await settled(base, baseVisitor, added, []),
  ];
}

/** An App file that a parent deploys on one side and leaves out on the other is added or removed, and is no new root. */
function leftOutOf(side: Survey, other: Survey): string[] {
  const roots = rootFilesOf(side);
  return [...other.deployed].flatMap(([file, root]) => (roots.has(file) && file !== root ? file : []));
}

function rootFilesOf({ apps }: Survey): Set<string | undefined> {
  return new Set(apps.flatMap(({ parent, file }) => (parent ? [] : (file ?? []))));
}

/** A root that deploys itself is not deleted with its file. It goes on deploying what is left of its folder. */
async function stillRunning(base: Survey, head: Survey, visitor: Visitor): Promise<Declared[]> {
  const taken = new Set(head.apps.flatMap(({ manifest }) => visitor.foldersOf(manifest)));
  const running: Declared[] = [];
  for (const { parent, file, line, manifest, objects } of base.apps) {
    if (parent !== undefined || file === undefined || line === undefined) continue;
    const { name, namespace } = manifest.metadata;
    if (!objects.some(({ id }) => id.kind === 'App' && id.name === name && id.namespace === namespace)) continue;
    const folders = visitor.foldersOf(manifest);
    const kinds = await Promise.all(folders.map((folder) => visitor.tree.kindOf(folder).catch(() => undefined)));
    const isLeft = folders.length > 0 && kinds.every(Boolean) && !folders.some((folder) => taken.has(folder));
    if (isLeft && !rootFilesOf(head).has(file)) running.push({ manifest, file, line });
  }
  return running;
}
