// Finds where Flux starts in a checkout.
import { posix } from 'node:path';
import { textAt } from '../../../../api/json.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { below, joinPath } from '../../../../render/paths.ts';
import { filesBelow } from '../checkout/files.ts';
import type { Checkout, FoundObject } from '../tool.ts';
import type { Root } from './cluster.ts';
import { namedFiles, overlap } from './files.ts';
import { FLUX_SYSTEM, isDeployer, isFluxObject, keyOfObject, KUSTOMIZATION, SOURCE_GROUP } from './kinds.ts';
import { impliedRoot, instanceRootsIn, pathOf } from './sync.ts';
import { topOfArtifact } from './stand-ins.ts';

const BOOTSTRAPPED = /^(?:(.*)\/)?([^/]+)\/gotk-(?:sync|components)\.yaml$/;
const CLUSTER_FOLDER = /^(?:.*?\/)??clusters\/[^/]+(?=\/)/;

export async function rootsOf(checkout: Checkout): Promise<Root[]> {
  const { files, folder } = checkout;
  const found = checkout.found.filter(({ object }) => isFluxObject(object) && !isPatch(object));
  if (found.length === 0) return [];
  const paths = await filesBelow(files, folder);
  const named = new Map<string, Promise<Set<string>>>();
  const namedBy = (start: string): Promise<Set<string>> => {
    if (!named.has(start))
      named.set(
        start,
        namedFiles(files, start).then((all) => new Set(all)),
      );
    return named.get(start) as Promise<Set<string>>;
  };
  const roots = new Map<string, Root>();
  const add = (root: Root): void => {
    if (!roots.has(root.folder)) roots.set(root.folder, root);
  };

  const kustomizations = found.filter(({ object }) => kindKeyOf(object) === KUSTOMIZATION);
  for (const one of kustomizations) {
    const root = rootFrom(pathOf(one.object), [one], found);
    if (root.url?.startsWith('oci://')) {
      const top = topOfArtifact(root.folder, [one.path]);
      const start = joinPath(top ?? '', root.folder);
      if (top !== undefined && (await namedBy(start)).has(one.path)) add({ ...root, folder: start, top });
      continue;
    }
    const isOwn = root.url === undefined || checkout.isOwn(root.url) || BOOTSTRAPPED.test(one.path);
    const isFromGit = textAt(one.object, 'spec', 'sourceRef', 'kind') === 'GitRepository';
    // A tenant's Kustomization on the top of another repository or branch would seem to deploy itself.
    const mayBeTop =
      BOOTSTRAPPED.test(one.path) ||
      (root.url !== undefined && !paths.some((path) => CLUSTER_FOLDER.test(path) || BOOTSTRAPPED.test(path)));
    const isLikely = isOwn && isFromGit && (root.folder !== '' || mayBeTop);
    if (isLikely && below(root.folder, one.path) !== undefined && (await namedBy(root.folder)).has(one.path)) add(root);
  }
  for (const path of paths) {
    const [isMatch, top = '', namespace = FLUX_SYSTEM] = BOOTSTRAPPED.exec(path) ?? [];
    const hasSync = kustomizations.some((one) => one.path === path.replace(/components(?=\.yaml$)/, 'sync'));
    if (isMatch && !hasSync && namespace.startsWith('flux')) add(impliedRoot({ path: top }, namespace));
  }
  for (const root of await instanceRootsIn(checkout, paths)) add(root);

  const deployers = found.filter(({ object }) => isDeployer(object));
  const folders = [...new Set(paths.flatMap((path) => CLUSTER_FOLDER.exec(path)?.[0] ?? []))];
  const starts = [...new Set([...roots.keys(), ...folders, ...kustomizations.map(({ object }) => pathOf(object))])];
  for (const candidate of folders.filter((one) => ![...roots.keys()].some((root) => overlap(root, one)))) {
    const others = await Promise.all(starts.filter((start) => start && !overlap(start, candidate)).map(namedBy));
    const own = await namedBy(candidate);
    // A folder such as clusters/base is a part of other clusters.
    const isShared = [...own].some(
      (path) => below(candidate, path) !== undefined && others.some((other) => other.has(path)),
    );
    if (!isShared && deployers.some(({ path }) => own.has(path))) add(impliedRoot({ path: candidate }, FLUX_SYSTEM));
  }

  // With no Kustomization at all, every object was applied by hand.
  if (kustomizations.length === 0 && roots.size === 0) return byCluster(deployers, found, folder);
  return roots.size > 0
    ? withoutInner([...roots.values()], kustomizations, namedBy)
    : byCluster(await outermost(kustomizations, namedBy), found, folder);
}

/** A patch in a file has the kind of its target, but no source. */
export function isPatch(object: KubeObject): boolean {
  const sources = [['sourceRef'], ['chartRef'], ['chart', 'spec', 'sourceRef']];
  return isDeployer(object) && !sources.some((path) => textAt(object, 'spec', ...path, 'name'));
}

type NamedBy = (start: string) => Promise<Set<string>>;

/** A Kustomization that deploys itself is no root if another root also deploys it. */
async function withoutInner(roots: Root[], kustomizations: readonly FoundObject[], namedBy: NamedBy): Promise<Root[]> {
  const outer = new Set(roots);
  for (const root of roots) {
    if (!outer.has(root) || roots.length === 1) continue;
    const starts = new Set([root.folder]);
    for (const start of starts) {
      const named = await namedBy(start);
      for (const { object, path } of kustomizations) if (named.has(path) && pathOf(object)) starts.add(pathOf(object));
    }
    for (const other of roots) if (other !== root && starts.has(other.folder)) outer.delete(other);
  }
  return [...outer];
}

/** The Kustomizations that no other deploys. One that lies in another's folder and is not listed there is switched off. */
async function outermost(kustomizations: readonly FoundObject[], namedBy: NamedBy): Promise<FoundObject[]> {
  const starts = [...new Set(kustomizations.map(({ object }) => pathOf(object)))].filter(Boolean);
  const named = new Set((await Promise.all(starts.map(namedBy))).flatMap((paths) => [...paths]));
  return kustomizations.filter(
    ({ path }) => !named.has(path) && !starts.some((start) => below(start, path) !== undefined),
  );
}

/** Objects that share a name are for different clusters, and each folder then counts as one. */
function byCluster(objects: readonly FoundObject[], found: readonly FoundObject[], top: string): Root[] {
  const hasTwins = new Set(objects.map(({ object }) => keyOfObject(object))).size < objects.length;
  const folderOf = ({ path }: FoundObject): string => (hasTwins ? posix.dirname(path) : top);
  return [...new Set(objects.map(folderOf))].map((folder) => ({
    ...rootFrom(
      folder,
      objects.filter((one) => folderOf(one) === folder),
      found,
    ),
    url: undefined,
  }));
}

/** The sources in the same files count as applied too. */
function rootFrom(folder: string, objects: readonly FoundObject[], found: readonly FoundObject[]): Root {
  const paths = objects.map(({ path }) => path);
  const sources = found.filter(
    ({ object, path }) => groupOf(object.apiVersion) === SOURCE_GROUP && paths.includes(path),
  );
  const seeds = [...sources, ...objects].map(({ object }) => ({
    object: { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace ?? FLUX_SYSTEM } },
    notes: [],
  }));
  const [kind, name] = ['kind', 'name'].map((key) => textAt(objects[0]?.object, 'spec', 'sourceRef', key));
  const isSource = ({ object }: FoundObject): boolean => object.kind === kind && object.metadata.name === name;
  return { folder, seeds, paths, url: urlOf((sources.find(isSource) ?? found.find(isSource))?.object) };
}

/** The URL that the App of this source gets. */
function urlOf(source: KubeObject | undefined): string | undefined {
  const url = textAt(source, 'spec', 'url');
  const [digest, semver, tag = 'latest'] = ['digest', 'semver', 'tag'].map((key) => textAt(source, 'spec', 'ref', key));
  if (url === undefined || source?.kind !== 'OCIRepository') return url;
  return digest ? `${url}@${digest}` : semver ? url : `${url}:${tag}`;
}
