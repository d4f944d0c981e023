import { isMap, type JsonMap } from '../../../../src/api/json.ts';
import { idOf, objectKey, type KubeObject } from '../../../../src/api/object.ts';
import type { DeployRecord } from '../../../../src/api/record.ts';
import { object } from '../objects.ts';

/** An object, and the truth about it. The rules see only the object, and the checks trust only the truth. */
export interface Stored {
  live: KubeObject;
  /** The App that last applied it, until that releases it. */
  holder?: string;
  /** The App that its holder's manifest takes it from, and the App that had it before. */
  takes?: string;
  takenFrom?: string;
  /** What made it. A `follower` comes and goes by itself; a `rival` is another deployer. */
  maker: 'app' | 'person' | 'rival' | 'follower' | 'controller';
  /** It was there before an App took it. */
  adopted?: boolean;
  keptByHand?: boolean;
  /** The prune mark in its holder's manifest. */
  wish?: string;
}

/** All that a backup holds. */
export interface Cluster {
  objects: Map<string, Stored>;
  records: Map<string, DeployRecord>;
  clock: number;
}

export const keyOf = (item: KubeObject): string => objectKey(idOf(item));

export function containersOf(item: KubeObject): string[] {
  const { namespace } = item.metadata;
  return [
    ...(namespace === undefined ? [] : [keyOf(object('Namespace', { name: namespace }))]),
    ...(item.kind === 'Widget' ? [keyOf(object('CustomResourceDefinition'))] : []),
  ];
}

export function contentsOf(cluster: Cluster, container: KubeObject): Stored[] {
  return [...cluster.objects.values()].filter(({ live }) => containersOf(live).includes(keyOf(container)));
}

/** Stores the object with a new version. False if its Namespace or CRD is missing. */
export function put(cluster: Cluster, stored: Stored): boolean {
  if (!containersOf(stored.live).every((key) => cluster.objects.has(key))) return false;
  const key = keyOf(stored.live);
  const old = cluster.objects.get(key)?.live.metadata;
  const resourceVersion = String(++cluster.clock);
  const metadata = { ...stored.live.metadata, uid: old?.uid ?? resourceVersion, resourceVersion };
  cluster.objects.set(key, { ...stored, live: { ...stored.live, metadata } });
  if (old === undefined && stored.live.kind === 'Namespace') {
    const live = object('ServiceAccount', { name: 'default', namespace: metadata.name });
    put(cluster, { live, maker: 'follower' });
  }
  return true;
}

export function remove(cluster: Cluster, item: KubeObject): void {
  for (const { live } of contentsOf(cluster, item)) cluster.objects.delete(keyOf(live));
  cluster.objects.delete(keyOf(item));
}

export function mergePatch<T>(target: T, patch: JsonMap): T {
  const merged: JsonMap = { ...(target as JsonMap) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = isMap(value) ? mergePatch(merged[key], value) : value;
  }
  return merged as T;
}

/** A dependent whose owner is gone, and that the garbage collector has not reached yet. */
export function isGarbage(cluster: Cluster, { live }: Stored): boolean {
  const [owner] = live.metadata.ownerReferences ?? [];
  return owner !== undefined && ![...cluster.objects.values()].some((other) => other.live.metadata.uid === owner.uid);
}

/** The contract's word on what is protected, judged without any mark that the rules write. */
export function protectionByContract(
  cluster: Cluster,
  { live, keptByHand, wish, adopted }: Stored,
): string | undefined {
  if (keptByHand || wish === 'false') return 'is marked to be kept';
  if (wish === 'true') return undefined;
  if (live.kind.startsWith('PersistentVolume')) return 'holds data';
  if (adopted && ['Namespace', 'CustomResourceDefinition'].includes(live.kind)) return 'was there before the App';
  const goesAnyway = (item: Stored): boolean => item.maker === 'follower' || isGarbage(cluster, item);
  const victim = contentsOf(cluster, live).find((item) => !goesAnyway(item));
  return victim && `holds ${keyOf(victim.live)}`;
}
