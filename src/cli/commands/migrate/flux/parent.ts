// An App's own spec has no variables. So an App that needs some is deployed by a parent with a substitute step.
import { isDeepStrictEqual } from 'node:util';
import { appNameFrom } from '../../../../api/app.ts';
import { textAt, type JsonMap } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { manifestOf } from '../convert.ts';
import { APPS_NAMESPACE, type Need } from '../draft.ts';
import type { Note } from '../field.ts';
import type { ConvertedApp } from '../tool.ts';
import { referenceFieldsOf } from '../tree/estimate.ts';
import { HASH_SUFFIX } from '../tree/placement.ts';
import type { Cluster } from './cluster.ts';
import { withStableNames } from './generated.ts';
import { HELM_RELEASE } from './kinds.ts';
import { hasVariables, keysOf, STAND_IN, substituteStepOf, type Scope, type Use } from './variables.ts';

/** The App itself if it has no variables, or else its parent. `from` is the object that it was made of. */
export function withVariables(app: ConvertedApp, from: KubeObject, cluster: Cluster, notes: Note[]): ConvertedApp {
  const uses = cluster.variables.usesIn(manifestOf(app));
  const [first] = uses;
  if (first === undefined) return app;
  const names = new Set(uses.flatMap((use) => use.names));
  const fixed = [...first.scope.fixed].filter(([name]) => names.has(name));
  const isAlike = ({ scope }: Use): boolean =>
    scope.namespace === first.scope.namespace &&
    isDeepStrictEqual(scope.from, first.scope.from) &&
    [...names].every((name) => scope.fixed.get(name) === first.scope.fixed.get(name));
  if (!uses.every(isAlike) || hasVariables(fixed)) {
    const text = "has variables of several Kustomizations, and the App reads only one's postBuild";
    notes.push({ field: 'spec', text, pauses: true });
  }
  notes.push({
    field: 'spec',
    text: 'has variables, so a parent App fills them in and deploys its App',
    pauses: false,
  });

  const name = appNameFrom(`${app.namespace}-${app.name}${kindKeyOf(from) === HELM_RELEASE ? '' : '-manifests'}`);
  const spec: JsonMap = { defaultNamespace: app.namespace, ...structuredClone(app.spec), paused: undefined };
  const hasAccount = spec.serviceAccountName !== undefined;
  const namespace = (hasAccount ? app.namespace : undefined) ?? APPS_NAMESPACE;
  const account = hasAccount || spec.cluster !== undefined ? undefined : { name: `${name}-deployer`, namespace };
  const needs: Need[] = [];
  const given = givenBy(first.scope, cluster, uses);
  for (const { kind, name: old, field } of referenceFieldsOf(spec)) {
    const home = app.needs?.find((need) => need.kind === kind && need.name === old)?.from?.namespace ?? app.namespace;
    const copy = hasAccount ? old : `${home}-${old.replace(HASH_SUFFIX, '')}`;
    const object = app.given?.find((one) => one.kind === kind && one.metadata.name === old);
    field.name = copy;
    if (object) given.push({ ...object, metadata: { name: copy } });
    if (!hasAccount || home !== first.scope.namespace)
      needs.push({ kind, name: copy, from: { name: old, namespace: home } });
  }
  const child = manifestOf({ ...app, name, namespace, spec: { serviceAccountName: account?.name, ...spec } });
  const parent = {
    paused: app.spec.paused,
    fetch: [{ inline: { paths: { 'app.yaml': toYaml(cluster.variables.restored(child)) } } }],
    values: fixed.length > 0 ? cluster.variables.restored(Object.fromEntries(fixed), false) : undefined,
    // As under Flux, the kustomize step takes the quotes from a variable, so that its value decides its type.
    template: [{ kustomize: {} }, substituteStepOf(withStableNames(first.scope, cluster))],
    deploy: [{ apply: { timeout: textAt(spec, 'deploy', '0', 'apply', 'timeout') } }],
  };
  return {
    name: app.name,
    namespace: first.scope.namespace,
    spec: JSON.parse(JSON.stringify(parent)) as JsonMap,
    needs,
    given,
    childAccount: account,
    helmRelease: app.helmRelease,
    createsNamespaces: app.createsNamespaces,
  };
}

/** The ConfigMaps of a scope that the checkout has, and a stand-in for each Secret, so that an App can be rendered. */
export function givenBy(scope: Scope, cluster: Cluster, uses: readonly Use[]): KubeObject[] {
  const objects = scope.from.map(({ kind, name }) => cluster.find(kind, scope.namespace, name));
  const known = new Set(objects.flatMap(keysOf));
  const unknown = uses.flatMap(({ text, names }) => (/^\$\{\w+(:?=|:-)/.test(text) ? [] : names));
  return withStableNames(scope, cluster).from.flatMap(({ kind, name }, index) => {
    const [object, metadata] = [objects[index], { name, namespace: scope.namespace }];
    if (kind !== 'Secret') return object ? [{ ...object, metadata }] : [];
    const keys = object ? keysOf(object) : unknown.filter((key) => !known.has(key));
    return [{ apiVersion: 'v1', kind, metadata, stringData: Object.fromEntries(keys.map((key) => [key, STAND_IN])) }];
  });
}
