import { posix } from 'node:path';
import { appNameFrom } from '../../../../api/app.ts';
import { textAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { joinPath } from '../../../../render/paths.ts';
import type { Checkout, Conversion } from '../tool.ts';
import { conversionsOf } from './apps.ts';
import { Cluster, type Deployed, type Root } from './cluster.ts';
import { rootsOf } from './roots.ts';
import { StandIns } from './stand-ins.ts';
import { withUnreached } from './unreached.ts';
import { childrenOf, isRemote, walk } from './walk.ts';

/** Reads a checkout as Flux would, one cluster after the other. */
export async function readFlux(checkout: Checkout): Promise<Conversion[]> {
  const roots = await rootsOf(checkout);
  const reached = new Set(roots.flatMap(({ paths }) => paths));
  const conversions: Conversion[] = [];
  const standIns = new StandIns(checkout);
  const elsewhere = new Set<string>();
  const read = async (
    name: string,
    { seeds, url, top = '', instance }: Omit<Root, 'folder' | 'paths'>,
  ): Promise<Cluster> => {
    const cluster = new Cluster(name, checkout, standIns, instance);
    const isStandIn = url !== undefined && (await standIns.addRoot(url, top)) && checkout.remotes.length > 0;
    await walk(cluster, seeds);
    const made = await conversionsOf(cluster);
    const why = url?.startsWith('oci://') ? 'cannot be reached' : "is none of the checkout's remotes";
    const text = `${why}. The Apps keep it, and its files were read from ${top ? `the folder ${top}` : 'the checkout'}.`;
    if (isStandIn) made[0]?.notes.push({ field: "The root's source", text, pauses: false });
    conversions.push(...made);
    for (const path of await filesReadIn(cluster)) reached.add(path);
    for (const { object, parent } of cluster.objects.values()) {
      if (parent?.build?.folders.some(({ source }) => !cluster.files.isOwn(source))) elsewhere.add(titleOf(object));
    }
    return cluster;
  };
  const names = roots.map((root) => clusterNameOf(root, roots));
  for (const [index, root] of roots.entries()) {
    const cluster = await read(names[index] ?? '', root);
    for (const [name, seeds] of remotesOf(cluster)) await read(name, { seeds });
  }
  // An artifact or a mirror that was downloaded may hold the very files of the checkout.
  const rest = checkout.found.filter(({ object, path }) => !reached.has(path) && !elsewhere.has(titleOf(object)));
  return withUnreached(conversions, rest, checkout, names[0] ?? 'default');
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
      const top = files.topOf(mount.source);
      if (top !== undefined) paths.push((await files.named(mount)).map((path) => joinPath(top, path)));
    }
  }
  return paths.flat();
}

/** A file may leave an object's namespace to its kustomization. */
function titleOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.name}`;
}
