import { GROUP } from '../../api/app.ts';
import { isMap, listAt, valueAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, CLI_FIELD_MANAGER, LABEL, OWNER_ANNOTATIONS } from '../../api/marks.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { holding, isOwnEntry, leavesOf, ownFieldsOf } from './field-set.ts';
import { withValueAt, type Path } from './path.ts';

export const REPLICAS: Path = ['spec', 'replicas'];

const PRUNE_MARK: Path = ['metadata', 'annotations', ANNOTATION.prune];
const HALTS: readonly Path[] = [
  ['spec', 'paused'],
  ['spec', 'canceled'],
];
const SCALABLE = new Set(['Deployment.apps', 'StatefulSet.apps', 'ReplicaSet.apps', 'ReplicationController']);

/** The controller that last set `replicas` through the scale subresource. `kubectl scale` is a person. */
export function scalerOf(live: KubeObject): string | undefined {
  return live.metadata.managedFields?.find(
    ({ manager = '', subresource, fieldsV1 }) =>
      subresource === 'scale' && !manager.startsWith('kubectl') && holding(fieldsV1, live, REPLICAS) === 'held',
  )?.manager;
}

/** The fields of an existing object that are left to others: `ignored`, and those that the live object shows. */
export function cededPaths(manifest: KubeObject, live: KubeObject, ignored: readonly Path[], scaled: boolean): Path[] {
  const steered = (live.metadata.managedFields ?? [])
    .filter(({ manager }) => manager === CLI_FIELD_MANAGER && groupOf(live.apiVersion) === GROUP)
    .flatMap(({ fieldsV1 = {} }) => leavesOf(fieldsV1, live));
  // Dropping replicas from an apply would reset it to 1 before an autoscaler takes over.
  const dropped = SCALABLE.has(kindKeyOf(manifest)) && valueAt(manifest, ...REPLICAS) === undefined;
  const aggregated = kindKeyOf(manifest) === 'ClusterRole.rbac.authorization.k8s.io' && isMap(manifest.aggregationRule);
  return [
    ...ignored,
    ...steered,
    ...resumedIn(manifest, live),
    ...kappLabelsOf(live),
    ...(scaled || dropped ? [REPLICAS] : []),
    ...(aggregated ? [['rules']] : []),
    ...(isKeptAgainst(manifest, live) ? [PRUNE_MARK] : []),
  ];
}

/** `towline resume` takes these fields off an App. Its manifest has a say in them again once it changes. */
function resumedIn(manifest: KubeObject, live: KubeObject): Path[] {
  const isResumed = groupOf(live.apiVersion) === GROUP && annotationOf(live, ANNOTATION.resume) !== undefined;
  if (!isResumed || annotationOf(manifest, ANNOTATION.digest) !== annotationOf(live, ANNOTATION.digest)) return [];
  return HALTS.filter((path) => valueAt(live, ...path) === undefined);
}

/** kapp adds its labels to a workload's selector, which cannot change, and to its pods, which should not restart. */
function kappLabelsOf(live: KubeObject): Path[] {
  if (!['apps', 'batch'].includes(groupOf(live.apiVersion))) return [];
  const labelsAt = (...path: string[]): Path[] => {
    const labels = valueAt(live, ...path);
    return Object.keys(isMap(labels) ? labels : {}).flatMap((name) =>
      name.startsWith('kapp.k14s.io/') ? [[...path, name]] : [],
    );
  };
  const templates = ['spec', 'volumeClaimTemplates'];
  const claims = listAt(live, ...templates).map((_, index) => [...templates, `${index}`, 'metadata', 'labels']);
  return [
    ...labelsAt('spec', 'selector', 'matchLabels'),
    ...labelsAt('spec', 'template', 'metadata', 'labels'),
    ...claims.filter((path) => labelsAt(...path).length > 0),
  ];
}

/** Someone marked the live object to be kept, while its manifest allows deleting it. */
function isKeptAgainst(manifest: KubeObject, live: KubeObject): boolean {
  if (annotationOf(manifest, ANNOTATION.prune) !== 'true' || annotationOf(live, ANNOTATION.prune) !== 'false')
    return false;
  const others = (live.metadata.managedFields ?? []).filter((entry) => !isOwnEntry(entry));
  return others.some(({ fieldsV1 }) => holding(fieldsV1, live, PRUNE_MARK) === 'held');
}

/** The manifest, changed so that applying it leaves each ceded field as it is. */
export function withCededFields(manifest: KubeObject, live: KubeObject, ceded: readonly Path[]): KubeObject {
  const entries = live.metadata.managedFields ?? [];
  const changed = ceded.reduce((result, path) => {
    // Leaving a field out is enough, unless that would remove it or change the value around it.
    const mustRepeat =
      holding(ownFieldsOf(live), live, path) !== 'free' ||
      entries.some(({ fieldsV1 }) => holding(fieldsV1, live, path) === 'inside') ||
      Array.isArray(valueAt(result, ...path.slice(0, -1)));
    return withValueAt(result, path, mustRepeat ? valueAt(live, ...path) : undefined);
  }, manifest);
  return ceded.some(([top]) => top === 'metadata') ? withMarksOf(manifest, changed) : changed;
}

/** The owner's marks are never left to others, or the object could not be found or pruned. */
function withMarksOf({ metadata: marked }: KubeObject, object: KubeObject): KubeObject {
  const merge = (field: 'labels' | 'annotations', marks: readonly string[]): Record<string, string> =>
    Object.fromEntries([
      ...Object.entries(object.metadata?.[field] ?? {}).filter(([name]) => !marks.includes(name)),
      ...Object.entries(marked[field] ?? {}).filter(([name]) => marks.includes(name)),
    ]);
  const { name, namespace } = marked;
  const labels = merge('labels', [LABEL.app, LABEL.appNamespace]);
  const annotations = merge('annotations', OWNER_ANNOTATIONS);
  return { ...object, metadata: { ...object.metadata, name, namespace, labels, annotations } };
}
