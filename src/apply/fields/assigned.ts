import { ANNOTATION } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { Path } from './path.ts';

const inSpec = (...fields: string[]): Path[] => fields.map((field) => ['spec', field]);
const annotations = (...names: string[]): Path[] => names.map((name) => ['metadata', 'annotations', name]);

const JOB_LABELS = ['controller-uid', 'job-name'].flatMap((name) => [name, `batch.kubernetes.io/${name}`]);

const ASSIGNED: Readonly<Record<string, readonly Path[]>> = {
  PersistentVolumeClaim: [
    ...inSpec('volumeName', 'storageClassName'),
    ...annotations(
      'pv.kubernetes.io/bind-completed',
      'pv.kubernetes.io/bound-by-controller',
      'volume.kubernetes.io/selected-node',
      'volume.kubernetes.io/storage-provisioner',
      'volume.beta.kubernetes.io/storage-provisioner',
    ),
  ],
  PersistentVolume: [
    ...inSpec('claimRef'),
    ...annotations('pv.kubernetes.io/bound-by-controller', 'pv.kubernetes.io/provisioned-by'),
  ],
  Service: inSpec('clusterIP', 'clusterIPs', 'ipFamilies', 'healthCheckNodePort'),
  Pod: inSpec('nodeName'),
  'Job.batch': [
    ...inSpec('selector', 'manualSelector'),
    ...JOB_LABELS.map((name) => ['spec', 'template', 'metadata', 'labels', name]),
  ],
  'Deployment.apps': annotations('deployment.kubernetes.io/revision'),
  'App.towline.dev': annotations(ANNOTATION.record, ANNOTATION.pollRequested),
};

/**
 * Fields that the cluster or the agent fills in. A restore with kubectl makes them look like hand edits, and removing
 * them would unbind a volume or lose an App's record.
 */
export function assignedPathsOf(object: KubeObject): readonly Path[] {
  return ASSIGNED[kindKeyOf(object)] ?? [];
}
