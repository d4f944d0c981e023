// The objects that would deploy something, if a root led to their files.
import { kindKeyOf } from '../../../../api/object.ts';
import { someOf } from '../../../../api/wording.ts';
import type { Checkout, Conversion, FoundObject } from '../tool.ts';
import { ignoreRulesIn, ignoring } from './ignore.ts';
import { isDeployer, isFluxObject, keyOfObject } from './kinds.ts';
import { isPatch } from './roots.ts';

const OF_VERSION_1 = 'HelmRelease.helm.fluxcd.io';

/** Each is skipped. Those in an archive, a dot folder that `.sourceignore` hides from Flux, get one note together. */
export async function withUnreached(
  conversions: readonly Conversion[],
  unread: readonly FoundObject[],
  { files, found }: Checkout,
  cluster: string,
): Promise<Conversion[]> {
  const deployers = unread.filter(
    ({ object }) => (isDeployer(object) && !isPatch(object)) || (object.kind === 'ResourceSet' && isFluxObject(object)),
  );
  const [first] = conversions;
  const archiveOf = (path: string): string | undefined => /^(?:.*?\/)??\.[^/]+(?=\/)/.exec(path)?.[0];
  const mayHaveArchive = first !== undefined && deployers.some(({ path }) => archiveOf(path));
  const isIgnored = mayHaveArchive ? ignoring(await ignoreRulesIn(files)) : () => false;
  const archived = new Set(deployers.filter(({ path }) => archiveOf(path) && isIgnored(path)));
  if (archived.size > 0) {
    const folders = someOf([...new Set([...archived].flatMap(({ path }) => archiveOf(path) ?? []))], 5);
    const text = `Flux ignores ${folders}, so its objects there get no App: ${archived.size} in all.`;
    first?.notes.push({ field: '', text, pauses: false });
  }
  const skipped = new Map<string, Conversion>();
  for (const one of [...deployers, ...found.filter(({ object }) => kindKeyOf(object) === OF_VERSION_1)]) {
    if (archived.has(one)) continue;
    const { object, path } = one;
    const failure =
      kindKeyOf(object) === OF_VERSION_1 ? 'it is for the Helm Operator of Flux 1' : `no root leads to ${path}`;
    const from = { kind: object.kind, name: object.metadata.name, namespace: object.metadata.namespace };
    skipped.set(`${keyOfObject(object)} ${path}`, { from, cluster, apps: [], failure, notes: [] });
  }
  return [...conversions, ...skipped.values()];
}
