import { posix } from 'node:path';
import { appNameFrom } from '../../../../api/app.ts';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf } from '../../../../api/object.ts';
import type { Checkout, Conversion } from '../tool.ts';
import { conversionsOf } from './apps.ts';
import { Cluster, type Deployed, type Root } from './cluster.ts';
import { isDeployer, isFluxObject, keyOfObject } from './kinds.ts';
import { withoutRepeats } from './repeats.ts';
import { isPatch, rootsOf } from './roots.ts';
import { childrenOf, isRemote, walk } from './walk.ts';

/** Reads a checkout as Flux would, one cluster after the other. */
export async function readFlux(checkout: Checkout): Promise<Conversion[]> {
  const roots = await rootsOf(checkout);
  const reached = new Set(roots.flatMap(({ paths }) => paths));
  const conversions: Conversion[] = [];
  const read = async (name: string, { seeds, url }: Pick<Root, 'seeds' | 'url'>): Promise<Cluster> => {
    const cluster = new Cluster(name, checkout);
    const isStandIn = url !== undefined && (await cluster.files.standInFor(url));
    await walk(cluster, seeds);
    const made = withoutRepeats(await conversionsOf(cluster));
    const text = "is none of the checkout's remotes. The Apps keep it, and its files were read from the checkout.";
    if (isStandIn) made[0]?.notes.push({ field: "the root's URL", text, pauses: false });
    conversions.push(...made);
    for (const path of await filesReadIn(cluster)) reached.add(path);
    return cluster;
  };
  const names = roots.map((root) => clusterNameOf(root, roots));
  for (const [index, root] of roots.entries()) {
    const cluster = await read(names[index] ?? '', root);
    for (const [name, seeds] of remotesOf(cluster)) await read(name, { seeds });
  }
  return [...conversions, ...unreached(checkout, reached, names[0] ?? 'default')];
}

function clusterNameOf({ folder }: Root, roots: readonly Root[]): string {
  const isAmbiguous = roots.filter((root) => posix.basename(root.folder) === posix.basename(folder)).length > 1;
  return appNameFrom((isAmbiguous ? folder.replaceAll('/', '-') : posix.basename(folder)) || 'default');
}

/** The Flux objects that Kustomizations with a `kubeConfig` give to the Flux of each other cluster. */
function remotesOf({ name, objects, variables }: Cluster): Map<string, Deployed[]> {
  const remotes = new Map<string, Deployed[]>();
  const text = 'has variables of the cluster that deployed it, which nothing fills in';
  for (const deployed of [...objects.values()].filter(isRemote)) {
    const secret = textAt(deployed.object, 'spec', 'kubeConfig', 'secretRef', 'name');
    const remote = appNameFrom(`${name}-${secret ?? 'remote'}`);
    const seeds = childrenOf(deployed).map(({ object }) => ({
      object: variables.restored(object, false),
      notes: variables.usesIn(object).length > 0 ? [{ field: 'spec', text, pauses: true }] : [],
    }));
    remotes.set(remote, [...(remotes.get(remote) ?? []), ...seeds]);
  }
  return remotes;
}

async function filesReadIn({ objects, files }: Cluster): Promise<string[]> {
  const paths: string[][] = [];
  for (const { build } of objects.values()) {
    for (const mount of build?.objects === undefined ? [] : build.folders) {
      if (files.isOwn(mount.source)) paths.push(await files.named(mount));
    }
  }
  return paths.flat();
}

/** The objects that would deploy something, if a root led to their files. */
function unreached(checkout: Checkout, reached: ReadonlySet<string>, cluster: string): Conversion[] {
  const conversions = new Map<string, Conversion>();
  for (const { object, path } of checkout.found) {
    const { kind, metadata } = object;
    const isOfVersion1 = kindKeyOf(object) === 'HelmRelease.helm.fluxcd.io';
    const deploys = (isDeployer(object) && !isPatch(object)) || (kind === 'ResourceSet' && isFluxObject(object));
    if (!isOfVersion1 && (!deploys || reached.has(path))) continue;
    const failure = isOfVersion1 ? 'it is for the Helm Operator of Flux 1' : `no root leads to ${path}`;
    const from = { kind, name: metadata.name, namespace: metadata.namespace };
    conversions.set(`${keyOfObject(object)} ${path}`, { from, cluster, apps: [], failure, notes: [] });
  }
  return [...conversions.values()];
}
