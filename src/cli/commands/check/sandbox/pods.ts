// Pod Security, limit ranges and most policies judge pods, and so would let a workload in whose pods never start.
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { podSpecPathOf } from '../../../../apply/fields/pod-spec.ts';
import { PODS } from '../../../../kube/resources.ts';
import type { Entry } from './layout.ts';
import type { Sandbox } from './sandbox.ts';
import { refusalOf, type Refusal } from './write.ts';

/** For each kind of workload, what owns its pods, and the account in kube-system that creates them. */
const MAKERS = new Map([
  ['Deployment.apps', { apiVersion: 'apps/v1', kind: 'ReplicaSet', account: 'replicaset-controller' }],
  ['ReplicaSet.apps', { apiVersion: 'apps/v1', kind: 'ReplicaSet', account: 'replicaset-controller' }],
  ['StatefulSet.apps', { apiVersion: 'apps/v1', kind: 'StatefulSet', account: 'statefulset-controller' }],
  ['DaemonSet.apps', { apiVersion: 'apps/v1', kind: 'DaemonSet', account: 'daemon-set-controller' }],
  ['Job.batch', { apiVersion: 'batch/v1', kind: 'Job', account: 'job-controller' }],
  ['CronJob.batch', { apiVersion: 'batch/v1', kind: 'Job', account: 'job-controller' }],
  ['ReplicationController', { apiVersion: 'v1', kind: 'ReplicationController', account: 'replication-controller' }],
]);
const ANY_UID = '00000000-0000-0000-0000-000000000000';

/** The pod as the server would admit it, or why it would not. */
export type PodResult = { pod: KubeObject; refusal?: undefined } | { pod?: undefined; refusal: Refusal };

/** A pod as a workload's controller would make it. Undefined for any other object. */
export function podOf(workload: KubeObject): KubeObject | undefined {
  const [maker, path] = [MAKERS.get(kindKeyOf(workload)), podSpecPathOf(workload)];
  const template = path && valueAt(workload, ...path.slice(0, -1));
  if (maker === undefined || !isMap(template) || !isMap(template.spec)) return undefined;
  const { name, namespace } = workload.metadata;
  const { labels, annotations } = (template.metadata ?? {}) as KubeObject['metadata'];
  const ownerReferences = [{ apiVersion: maker.apiVersion, kind: maker.kind, name, uid: ANY_UID, controller: true }];
  const claims = listAt(workload, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name'));
  const volumes = [
    ...claims.map((claim) => ({ name: claim, persistentVolumeClaim: { claimName: `${claim}-0` } })),
    ...listAt(template.spec, 'volumes').filter((volume) => !claims.includes(textAt(volume, 'name'))),
  ];
  const account = template.spec.serviceAccountName || template.spec.serviceAccount || 'default';
  const spec: JsonMap = { ...template.spec, serviceAccountName: account, volumes };
  const metadata = { name, namespace, labels, annotations, ownerReferences };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec };
}

/** Has the server judge one pod of a workload in a dry run. */
export async function tryPod(sandbox: Sandbox, entry: Entry): Promise<PodResult | undefined> {
  const { manifest } = entry.planned;
  let pod = podOf(manifest);
  if (pod === undefined) return undefined;
  const user = `system:serviceaccount:kube-system:${MAKERS.get(kindKeyOf(manifest))?.account}`;
  // The server makes up the name, so that no declared pod can have it.
  const wanted = {
    ...pod,
    metadata: { ...pod.metadata, name: '', generateName: `${pod.metadata.name.slice(0, 240)}-` },
  };
  const refusal = await refusalOf(sandbox, entry, async () => {
    pod = await sandbox.client.with({ user }).create(PODS, wanted, { dryRun: 'All' });
  });
  if (refusal === undefined) return { pod };
  const cause = refusal.cause.replace(/^pods? "[^"]*" is (forbidden|invalid): /i, '');
  return { refusal: { ...refusal, cause: `its pods would be refused: ${cause}` } };
}
