import { APP_API_VERSION, type App, type AppName } from '../../api/app.ts';
import {
  instanceKey,
  isPredefined,
  originOf,
  type Definition,
  type Instance,
  type Revision,
} from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import { canonicalJson, digestOf, isMap, mergeValues, valueAt, type JsonMap } from '../../api/json.ts';
import { conditionOf } from '../../api/live-status.ts';
import { ANNOTATION, annotationOf, fitLabel, LABEL, provenOwnerOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppSpecInput } from '../../api/spec/app.ts';
import type { DefinitionSpec } from '../../api/spec/definition.ts';
import { matchesPattern } from '../../api/wildcard.ts';

const HASH_LENGTH = 16;
const READABLE_LENGTH = 63 - HASH_LENGTH - 1;
/** Fields that users set directly on an App. They are preserved unless the template sets them. */
const CONTROL_FIELDS = ['paused', 'canceled', 'noopDelete'] as const;

/** Everything that a tenant controls. */
export interface Input {
  values: JsonMap;
  overlays: unknown;
}

export function revisionOf({ template, defaults = {}, appNamespace, allowedClusterKinds }: DefinitionSpec): Revision {
  const spec: AppSpecInput = { ...template.spec, values: mergeValues(template.spec.values ?? {}, defaults, true) };
  if (appNamespace !== undefined) {
    const [deployment] = spec.deploy ?? [];
    const options = deployment?.apply ?? deployment?.kapp;
    spec.deploy = [{ apply: { ...options, confine: { clusterKinds: allowedClusterKinds ?? [] } } }];
  }
  return { id: digestOf(spec).slice(0, 12), template: spec };
}

/** `spec.overlays` is an ordinary value if the schema declares it and overlays are not allowed. */
export function inputOf(instance: Instance, schema: JsonMap | undefined, allowOverlays = false): Input {
  const { overlays, ...rest } = instance.spec ?? {};
  if (isPredefined(instance)) return { values: isMap(rest.values) ? rest.values : {}, overlays };
  const isValue = !allowOverlays && valueAt(schema, 'properties', 'overlays') !== undefined;
  return isValue ? { values: instance.spec ?? {}, overlays: undefined } : { values: rest, overlays };
}

/** Throws if the definition does not allow the instance's namespace or overlays. */
export function admit({ metadata, spec }: Definition, instance: Instance, { overlays }: Input): void {
  const { namespace } = instance.metadata;
  if (spec.allowedNamespaces?.some((pattern) => matchesPattern(pattern, namespace)) === false) {
    const cause = `the definition ${metadata.name} is not offered in the namespace ${namespace}`;
    throw new Failure({ stage: 'spec', reason: 'NamespaceNotAllowed', cause, terminal: true });
  }
  if (overlays !== undefined && !spec.allowOverlays) {
    throw invalidInstance(`spec.overlays: the definition ${metadata.name} does not allow overlays`);
  }
}

export function invalidInstance(cause: string): Failure {
  return new Failure({ stage: 'values', reason: 'Invalid', cause, terminal: true });
}

/** The name of the App for an `instanceKey`. The hash tells apart names such as a-b/c and a/b-c. */
export function backingName(key: string, appNamespace?: string): AppName {
  const [, namespace = '', name = ''] = key.split('/');
  const readable = (appNamespace === undefined ? name : `${namespace}-${name}`).slice(0, READABLE_LENGTH);
  const hash = digestOf(key).slice(0, HASH_LENGTH);
  return { namespace: appNamespace ?? namespace, name: `${readable.replace(/[.-]+$/, '')}-${hash}` };
}

/** The App has no owner reference: a restore changes the instance's UID, and the App would be garbage collected. */
export function backingApp(definition: Definition, revision: Revision, instance: Instance, input: Input): App {
  const { template } = revision;
  const overlays = [template.overlays, input.overlays].flatMap((list) => list ?? []) as AppSpecInput['overlays'];
  const templated = CONTROL_FIELDS.filter((field) => template[field] !== undefined);
  const shard = definition.metadata.labels?.[LABEL.shard];
  // The parent's owner may not see an App in `appNamespace`, and so must get no notification about it.
  const parent = definition.spec.appNamespace === undefined ? provenOwnerOf(instance) : undefined;
  return {
    apiVersion: APP_API_VERSION,
    kind: 'App',
    metadata: {
      ...backingName(instanceKey(instance), definition.spec.appNamespace),
      labels: { [LABEL.definition]: fitLabel(definition.metadata.name), ...(shard && { [LABEL.shard]: shard }) },
      annotations: {
        [ANNOTATION.instance]: instanceKey(instance),
        ...(parent && { [ANNOTATION.instanceParent]: parent }),
        [ANNOTATION.template]: [revision.id, inputIdOf(input), ...templated].join(';'),
      },
    },
    spec: {
      ...template,
      releaseName: instance.metadata.name,
      defaultNamespace: instance.metadata.namespace,
      values: mergeValues(template.values ?? {}, input.values, true),
      ...(overlays?.length && { overlays }),
    },
  };
}

export function inputIdOf(input: Input): string {
  return digestOf(input).slice(0, 12);
}

/** Whether a condition is true for the object's current generation. */
export function hasCondition(object: KubeObject, type: string): boolean {
  const condition = conditionOf(object, type);
  return condition?.isTrue === true && condition.observedGeneration === object.metadata.generation;
}

/** The App got its revision in a rollout, and has not been Ready with it yet. */
export function isRollingOut(app: App): boolean {
  const hasPassed = hasCondition(app, 'Ready') && app.status?.pending === undefined;
  return annotationOf(app, ANNOTATION.rollout) !== undefined && !hasPassed;
}

/** The JSON patch from `live` to `wanted`, if they differ. `isAwaited`: a rollout waits for the App to be Ready. */
export function backingPatch(wanted: App, live: App, isAwaited: boolean): JsonMap[] | undefined {
  const { revision, templated } = originOf(live);
  const kept = CONTROL_FIELDS.filter((field) => !templated.includes(field));
  const spec = { ...Object.fromEntries(kept.map((field) => [field, live.spec[field]])), ...wanted.spec };
  const rollingOut = originOf(wanted).revision === revision ? isRollingOut(live) : isAwaited;
  const marks = {
    labels: { [LABEL.shard]: undefined, ...wanted.metadata.labels },
    annotations: {
      [ANNOTATION.instanceParent]: undefined,
      ...wanted.metadata.annotations,
      [ANNOTATION.rollout]: rollingOut ? 'true' : undefined,
    },
  };
  const changes: JsonMap[] = (['labels', 'annotations'] as const).flatMap((field) =>
    Object.entries(marks[field])
      .filter(([name, value]) => live.metadata[field]?.[name] !== value)
      .map(([name, value]) => {
        const path = `/metadata/${field}/${name.replace('/', '~1')}`;
        return value === undefined ? { op: 'remove', path } : { op: 'add', path, value };
      }),
  );
  if (live.metadata.labels === undefined) changes.unshift({ op: 'add', path: '/metadata/labels', value: {} });
  if (canonicalJson(spec) !== canonicalJson(live.spec)) changes.push({ op: 'add', path: '/spec', value: spec });
  const guards = [
    { op: 'test', path: '/metadata/uid', value: live.metadata.uid },
    { op: 'test', path: '/metadata/generation', value: live.metadata.generation },
  ];
  return changes.length > 0 ? [...guards, ...changes] : undefined;
}
