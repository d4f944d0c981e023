import { GROUP } from '../../api/app.ts';
import { isMap, listAt, valueAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, CLI_FIELD_MANAGER, LABEL, OWNER_ANNOTATIONS } from '../../api/marks.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { holding, isOwnEntry, leavesOf, ownFieldsOf } from './field-set.ts';
import { withValueAt, type Path } from './path.ts';

export const REPLICAS: Path = ['spec', 'replicas'];

const PRUNE_MARK: Path = ['metadata', 'annotations', ANNOTATION.prune];
const PAUSE_FIELDS: readonly Path[] = [
  ['spec', 'paused'],
  ['spec', 'canceled'],
];
const SCALABLE = new Set(['Deployment.apps', 'StatefulSet.apps', 'ReplicaSet.apps', 'ReplicationController']);

/** The controller that last set `replicas` through the scale subresource. `kubectl scale` does not count. */
export function scalerOf(live: KubeObject): string | undefined {
  return live.metadata.managedFields?.find(
    ({ manager = '', subresource, fieldsV1 }) =>
      subresource === 'scale' && !manager.startsWith('kubectl') && holding(fieldsV1, live, REPLICAS) === 'held',
  )?.manager;
}

/** The fields of an existing object that Towline leaves unmanaged: `ignored`, and those that others control. */
export function unmanagedPaths(
  manifest: KubeObject,
  live: KubeObject,
  ignored: readonly Path[],
  scaled: boolean,
): Path[] {
  const setByCli = (live.metadata.managedFields ?? [])
    .filter(({ manager }) => manager === CLI_FIELD_MANAGER && groupOf(live.apiVersion) === GROUP)
    .flatMap(({ fieldsV1 = {} }) => leavesOf(fieldsV1, live));
  // Dropping replicas from an apply would reset it to 1 before an autoscaler takes over.
  const dropped = SCALABLE.has(kindKeyOf(manifest)) && valueAt(manifest, ...REPLICAS) === undefined;
  const aggregated = kindKeyOf(manifest) === 'ClusterRole.rbac.authorization.k8s.io' && isMap(manifest.aggregationRule);
  return [
    ...ignored,
    ...setByCli,
    ...resumedIn(manifest, live),
    ...kappLabelsOf(live),
    ...(scaled || dropped ? [REPLICAS] : []),
    ...(aggregated ? [['rules']] : []),
    ...(hasManualKeepMark(manifest, live) ? [PRUNE_MARK] : []),
  ];
}

/** `towline resume` removes these fields from an App. They stay unmanaged until the App's manifest changes. */
function resumedIn(manifest: KubeObject, live: KubeObject): Path[] {
  const isResumed = groupOf(live.apiVersion) === GROUP && annotationOf(live, ANNOTATION.resume) !== undefined;
  if (!isResumed || annotationOf(manifest, ANNOTATION.digest) !== annotationOf(live, ANNOTATION.digest)) return [];
  return PAUSE_FIELDS.filter((path) => valueAt(live, ...path) === undefined);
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

/** Whether someone marked the live object to be kept, although its manifest allows pruning. */
function hasManualKeepMark(manifest: KubeObject, live: KubeObject): boolean {
  if (annotationOf(manifest, ANNOTATION.prune) !== 'true' || annotationOf(live, ANNOTATION.prune) !== 'false')
    return false;
  const others = (live.metadata.managedFields ?? []).filter((entry) => !isOwnEntry(entry));
  return others.some(({ fieldsV1 }) => holding(fieldsV1, live, PRUNE_MARK) === 'held');
}

/** The manifest, changed so that applying it leaves each unmanaged field as it is. */
export function withUnmanagedFields(manifest: KubeObject, live: KubeObject, unmanaged: readonly Path[]): KubeObject {
  const entries = live.metadata.managedFields ?? [];
  const changed = unmanaged.reduce((result, path) => {
    // Omitting a field is enough, unless the apply would then remove it or replace the value that contains it.
    const mustRepeat =
      holding(ownFieldsOf(live), live, path) !== 'free' ||
      entries.some(({ fieldsV1 }) => holding(fieldsV1, live, path) === 'inside') ||
      Array.isArray(valueAt(result, ...path.slice(0, -1)));
    return withValueAt(result, path, mustRepeat ? valueAt(live, ...path) : undefined);
  }, manifest);
  return unmanaged.some(([top]) => top === 'metadata') ? withMarksOf(manifest, changed) : changed;
}

/** The owner's labels and annotations are always managed, or the object could not be found or pruned. */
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
