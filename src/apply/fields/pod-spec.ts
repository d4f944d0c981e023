import { textAt, valueAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { holding, ownFieldsOf } from './field-set.ts';
import { overlaps, withValueAt, type Path } from './path.ts';

const IN_TEMPLATE: Path = ['spec', 'template', 'spec'];

/** Custom kinds are absent: the server neither copies fields in them nor accepts a repeated key in their keyed lists. */
export const POD_SPEC_PATHS: Readonly<Record<string, Path>> = {
  Pod: ['spec'],
  PodTemplate: ['template', 'spec'],
  ReplicationController: IN_TEMPLATE,
  'ReplicaSet.apps': IN_TEMPLATE,
  'Deployment.apps': IN_TEMPLATE,
  'StatefulSet.apps': IN_TEMPLATE,
  'DaemonSet.apps': IN_TEMPLATE,
  'Job.batch': IN_TEMPLATE,
  'CronJob.batch': ['spec', 'jobTemplate', ...IN_TEMPLATE],
  'DeploymentConfig.apps.openshift.io': IN_TEMPLATE,
};

export function podSpecPathOf(object: KubeObject): Path | undefined {
  const kind = kindKeyOf(object);
  return Object.hasOwn(POD_SPEC_PATHS, kind) ? POD_SPEC_PATHS[kind] : undefined;
}

/**
 * The server copies `serviceAccountName` and its old alias `serviceAccount` into each other, and no manager owns the
 * copy. So an apply that removes the account, or changes only the alias, has to set both.
 */
export function withAccountAlias(manifest: KubeObject, live: KubeObject, unmanaged: readonly Path[]): KubeObject {
  const spec = podSpecPathOf(manifest);
  if (spec === undefined) return manifest;
  const paths = ['serviceAccountName', 'serviceAccount'].map((field) => [...spec, field]);
  const [name, alias] = paths.map((path) => textAt(manifest, ...path));
  // Admission gives a Pod without an account the default one.
  const wanted = alias || (manifest.kind === 'Pod' ? 'default' : '');
  if (name || wanted === (valueAt(live, ...spec, 'serviceAccountName') ?? '')) return manifest;
  const isManaged =
    (name ?? alias) !== undefined || paths.some((path) => holding(ownFieldsOf(live), live, path) === 'held');
  if (!isManaged || paths.some((path) => unmanaged.some((other) => overlaps(path, other)))) return manifest;
  return paths.reduce((result, path) => withValueAt(result, path, wanted), manifest);
}
