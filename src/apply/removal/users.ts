import { listAt, textAt } from '../../api/json.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { PODS } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { isOrWasOf } from '../ownership.ts';
import type { Lister, Owners } from './lister.ts';

const IN_EACH_CONTAINER = ['containers', 'initContainers', 'ephemeralContainers'];
const VOLUME_PLUGINS = ['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'];

/** Where a pod's spec names the objects that its containers need in order to start. `*` is each item of a list. */
const REFERENCES: Readonly<Record<string, readonly string[]>> = {
  ConfigMap: [
    'volumes.*.configMap.name',
    'volumes.*.projected.sources.*.configMap.name',
    ...IN_EACH_CONTAINER.flatMap((list) => [
      `${list}.*.envFrom.*.configMapRef.name`,
      `${list}.*.env.*.valueFrom.configMapKeyRef.name`,
    ]),
  ],
  Secret: [
    'imagePullSecrets.*.name',
    'volumes.*.secret.secretName',
    'volumes.*.projected.sources.*.secret.name',
    'volumes.*.csi.nodePublishSecretRef.name',
    'volumes.*.azureFile.secretName',
    ...VOLUME_PLUGINS.map((plugin) => `volumes.*.${plugin}.secretRef.name`),
    ...IN_EACH_CONTAINER.flatMap((list) => [
      `${list}.*.envFrom.*.secretRef.name`,
      `${list}.*.env.*.valueFrom.secretKeyRef.name`,
    ]),
  ],
  ServiceAccount: ['serviceAccountName'],
  PersistentVolumeClaim: ['volumes.*.persistentVolumeClaim.claimName'],
};

/** The keys of the objects that a pod uses. */
export function usedBy(pod: KubeObject): string[] {
  const { namespace } = idOf(pod);
  const namesAt = (value: unknown, [path = '', ...rest]: string[]): string[] =>
    rest.length === 0
      ? [textAt(value, ...path.split('.')) ?? []].flat()
      : listAt(value, ...path.split('.')).flatMap((item) => namesAt(item, rest));
  return Object.entries(REFERENCES).flatMap(([kind, paths]) =>
    paths
      .flatMap((path) => namesAt(pod.spec, path.split('.*.')))
      .map((name) => objectKey({ group: '', kind, namespace, name })),
  );
}

/**
 * For each of these objects, by its key, the workloads whose running pods use it. Only the App's own workloads count,
 * and those that another App has taken over from it.
 */
export async function findUsers(
  { owner }: ApplyContext,
  lister: Lister,
  objects: readonly KubeObject[],
): Promise<Map<string, KubeObject[]>> {
  const usable = objects.filter((object) => Object.hasOwn(REFERENCES, kindKeyOf(object)));
  const users = new Map(usable.map((object): [string, KubeObject[]] => [objectKey(idOf(object)), []]));
  // No container of a terminating pod starts again.
  const isUser = (pod: KubeObject): boolean =>
    pod.metadata.deletionTimestamp === undefined && usedBy(pod).some((key) => users.has(key));
  const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
  await mapLimited(
    [...new Set(usable.map((object) => idOf(object).namespace))],
    PARALLEL_OBJECTS,
    async (namespace) => {
      const pods = (await lister.list(PODS, { namespace, fieldSelector }, isUser)).map(({ object }) => object);
      const owners = await lister.owners(pods, namespace);
      for (const pod of pods) {
        const workload = ancestorsOf(pod, owners).find((object) => isOrWasOf(owner, object));
        if (workload) for (const key of new Set(usedBy(pod))) users.get(key)?.push(workload);
      }
    },
  );
  return users;
}

/** The object itself, its owners, and theirs. */
function ancestorsOf(object: KubeObject, owners: Owners): KubeObject[] {
  const ancestors = new Set([object]);
  for (const { metadata } of ancestors) {
    for (const { uid } of metadata.ownerReferences ?? []) ancestors.add(owners.get(uid) ?? object);
  }
  return [...ancestors];
}
