import { posix } from 'node:path';
import { appNameFrom } from '../../../../api/app.ts';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf } from '../../../../api/object.ts';
import type { Note } from '../field.ts';
import type { Checkout, Conversion } from '../tool.ts';
import { conversionsOf } from './apps.ts';
import { Cluster, type Deployed } from './cluster.ts';
import { isDeployer, isFluxObject, keyOfObject } from './kinds.ts';
import { isPatch, rootsOf, type Root } from './roots.ts';
import { childrenOf, isRemote, walk } from './walk.ts';

const MAX_REPEATS = 2;
const COMMON_FIELD = /^(its .*|spec|spec\.(interval|retryInterval|decryption|upgrade\.crds|chartRef))$/;

/** Reads a checkout as Flux would, one cluster after the other. */
export async function readFlux(checkout: Checkout): Promise<Conversion[]> {
  const roots = await rootsOf(checkout);
  const reached = new Set(roots.flatMap(({ paths }) => paths));
  const conversions: Conversion[] = [];
  const queue = roots.map((root) => ({ ...root, name: clusterNameOf(root, roots), depth: 0 }));
  for (const { name, seeds, url, depth } of queue) {
    const cluster = new Cluster(name, checkout);
    if (url !== undefined && !checkout.isOwn(url)) {
      cluster.files.ownUrls.add(url);
      const text = "is none of the checkout's remotes. The Apps keep it, and their files were read from the checkout.";
      seeds.at(-1)?.notes.push({ field: "its source's URL", text, pauses: false });
    }
    await walk(cluster, seeds);
    conversions.push(...withoutRepeats(await conversionsOf(cluster)));
    const remotes = new Map<string, Deployed[]>();
    for (const deployed of cluster.objects.values()) {
      for (const mount of deployed.build?.folders.filter(({ source }) => cluster.files.isOwn(source)) ?? []) {
        for (const path of await cluster.files.named(mount, mount.from)) reached.add(path);
      }
      const children = isRemote(deployed) ? childrenOf(deployed) : [];
      const remote = appNameFrom(
        `${name}-${textAt(deployed.object, 'spec', 'kubeConfig', 'secretRef', 'name') ?? 'remote'}`,
      );
      const readable = children.map((child) => ({ ...child, object: cluster.variables.restored(child.object, false) }));
      for (const [index, child] of readable.entries()) {
        const text = 'has variables of the cluster that deployed it, which nothing fills in';
        if (cluster.variables.usesIn(children[index]).length > 0) child.notes = [{ field: 'spec', text, pauses: true }];
      }
      if (readable.some(({ object }) => isDeployer(object)))
        remotes.set(remote, [...(remotes.get(remote) ?? []), ...readable]);
    }
    for (const [remote, objects] of depth < 1 ? remotes : []) {
      queue.push({ name: remote, folder: '', seeds: objects, paths: [], url: undefined, depth: depth + 1 });
    }
  }
  return [...conversions, ...unreached(checkout, reached, queue[0]?.name ?? 'default')];
}

/** A note on a setting that nearly every object has is given once. */
function withoutRepeats(conversions: readonly Conversion[]): Conversion[] {
  const textOf = ({ field, text }: Note): string => `${field} ${text}`;
  const counts = new Map<string, number>();
  for (const note of conversions.flatMap(({ notes }) => notes)) {
    if (!note.pauses && COMMON_FIELD.test(note.field)) counts.set(textOf(note), (counts.get(textOf(note)) ?? 0) + 1);
  }
  const given = new Set<string>();
  const once = (note: Note): Note[] => {
    const count = counts.get(textOf(note)) ?? 0;
    if (count <= MAX_REPEATS) return [note];
    if (given.has(textOf(note))) return [];
    given.add(textOf(note));
    return [{ ...note, text: `${note.text} (also in ${count - 1} others)` }];
  };
  return conversions.map((conversion) => ({ ...conversion, notes: conversion.notes.flatMap(once) }));
}

function clusterNameOf({ folder }: Root, roots: readonly Root[]): string {
  const isAmbiguous = roots.filter((root) => posix.basename(root.folder) === posix.basename(folder)).length > 1;
  return appNameFrom((isAmbiguous ? folder.replaceAll('/', '-') : posix.basename(folder)) || 'default');
}

/** The objects that would deploy something, if a root led to their files. */
function unreached(checkout: Checkout, reached: ReadonlySet<string>, cluster: string): Conversion[] {
  const conversions = new Map<string, Conversion>();
  for (const { object, path } of checkout.found) {
    const { kind, metadata } = object;
    const isOfVersion1 = kindKeyOf(object) === 'HelmRelease.helm.fluxcd.io';
    const deploys = (isDeployer(object) && !isPatch(object)) || (kind === 'ResourceSet' && isFluxObject(object));
    if (!isOfVersion1 && (!deploys || reached.has(path))) continue;
    const failure = isOfVersion1
      ? 'it is for the Helm Operator of Flux 1'
      : `no root leads to ${path}, so Flux does not deploy it from there`;
    const from = { kind, name: metadata.name, namespace: metadata.namespace };
    conversions.set(`${keyOfObject(object)} ${path}`, { from, cluster, apps: [], failure, notes: [] });
  }
  return [...conversions.values()];
}
