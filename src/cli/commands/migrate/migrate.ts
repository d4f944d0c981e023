import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { APP_API_VERSION } from '../../../api/app.ts';
import { messageOf } from '../../../api/failure.ts';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../api/object.ts';
import { appSpec } from '../../../api/spec/app.ts';
import { namespaceName, objectName } from '../../../api/spec/fields.ts';
import { dataWithoutCredentials } from '../../../apply/redact/credentials.ts';
import { fromArgo } from './argo.ts';
import type { Converter } from './draft.ts';
import { Field, type Note } from './field.ts';
import { fromFlux } from './flux.ts';
import { fromKapp } from './kapp.ts';
import { labelsAndAnnotationsOf } from './metadata.ts';

/** These fields cannot be dropped: the App would deploy something else, or somewhere else. */
const ESSENTIAL = ['fetch', 'cluster', 'serviceAccountName'];
const CONVERTERS = new Map<string, Converter>([
  ['App.kappctrl.k14s.io', fromKapp],
  ['Kustomization.kustomize.toolkit.fluxcd.io', fromFlux],
  ['Application.argoproj.io', fromArgo],
]);
/** These namespaces are usually deleted when the old tool is uninstalled. */
const TOOL_NAMESPACES = ['flux-system', 'argocd', 'kapp-controller'];
const MAX_APP_BYTES = 1024 * 1024;

interface Options {
  /** The namespace of objects that name none. */
  namespace?: string;
  account: string;
}

/** The result of converting one input object. */
export interface Migration {
  from: KubeObject;
  app?: KubeObject;
  /** Why there is no App. */
  failure?: string;
  notes: Note[];
}

/** `unused` are the objects that no App was made from. */
export function migrate(
  objects: readonly KubeObject[],
  options: Options,
): { migrations: Migration[]; unused: KubeObject[] } {
  const keyOf = (kind: string, namespace: string | undefined, name: string): string =>
    `${kind}/${namespace ?? options.namespace ?? ''}/${name}`;
  const byKey = new Map(objects.map((one) => [keyOf(kindKeyOf(one), one.metadata.namespace, one.metadata.name), one]));
  const unused = new Set(objects);
  const find: Find = (...address) => {
    const found = byKey.get(keyOf(...address));
    if (found !== undefined) unused.delete(found);
    return found;
  };
  const made = new Set<string>();
  const migrations = objects.flatMap((from): Migration[] => {
    const converter = CONVERTERS.get(kindKeyOf(from));
    if (converter === undefined) return [];
    unused.delete(from);
    try {
      const notes: Note[] = [];
      const app = appFrom(from, converter, options, find, notes);
      const key = keyOf('App', app.metadata.namespace, app.metadata.name);
      if (made.has(key)) throw new Error('an earlier App has the same namespace and name. Rename one of them.');
      made.add(key);
      return [{ from, app, notes }];
    } catch (error) {
      return [{ from, failure: messageOf(error), notes: [] }];
    }
  });
  for (const { app, notes } of migrations) {
    for (const [index, needed] of listAt(app, 'spec', 'dependsOn').entries()) {
      const namespace = textAt(needed, 'namespace') ?? app?.metadata.namespace;
      if (made.has(keyOf('App', namespace, textAt(needed, 'name') ?? ''))) continue;
      const text = 'is not among these Apps. This App waits until an App of that name is Ready.';
      notes.push({ field: `spec.dependsOn[${index}]`, text, pauses: false });
    }
  }
  return { migrations, unused: [...unused] };
}

type Find = (kind: string, namespace: string | undefined, name: string) => KubeObject | undefined;

function appFrom(from: KubeObject, convert: Converter, options: Options, find: Find, notes: Note[]): KubeObject {
  const { name } = from.metadata;
  const object = new Field(from, notes);
  const opened = [object];
  const open = (...address: Parameters<Find>): Field | undefined => {
    const found = find(...address);
    const spec = found && new Field(found.spec, notes, `its ${found.kind}'s `, ['spec']);
    if (spec !== undefined) opened.push(spec);
    return spec;
  };
  const draft = convert(object, { ...options, name, namespace: from.metadata.namespace || options.namespace, open });
  const { namespace } = draft;
  if (!objectName.safeParse(name).success || !namespaceName.optional().safeParse(namespace).success) {
    throw new Error('its name or namespace is not valid');
  }
  const metadata = { name, namespace, ...labelsAndAnnotationsOf(object.at('metadata')) };
  if (TOOL_NAMESPACES.includes(namespace ?? '')) {
    const text = "is the old tool's. Keep it when you uninstall, or the App and its objects are deleted.";
    object.at('metadata', 'namespace').note(text);
  }
  for (const key of ['apiVersion', 'kind', 'status']) object.at(key).take();
  for (const field of opened) field.reportUnread();
  const spec = withoutInvalidFields(draft.spec, notes);
  const fetch = listAt(spec, 'fetch').map((source) =>
    valueAt(source, 'inline') === undefined ? dataWithoutCredentials(source, ['fetch']) : source,
  );
  if (!isDeepStrictEqual(fetch, spec.fetch)) {
    spec.fetch = fetch;
    const text = 'has a URL with credentials, which are masked. Put them in a Secret, and name it with secretRef.';
    notes.push({ field: "the App's spec.fetch", text, pauses: true });
  }
  if (notes.some(({ pauses }) => pauses)) spec.paused = true;
  const json = JSON.stringify({ apiVersion: APP_API_VERSION, kind: 'App', metadata, spec });
  if (Buffer.byteLength(json) > MAX_APP_BYTES) throw new Error('the App would be larger than 1 MiB');
  return JSON.parse(json) as KubeObject;
}

/** Removes the fields that the API server would refuse. Throws if one of them is essential. */
function withoutInvalidFields(draft: JsonMap, notes: Note[]): JsonMap {
  const spec = JSON.parse(JSON.stringify(draft)) as JsonMap;
  const nameOf = (path: readonly PropertyKey[]): string => `the App's ${z.core.toDotPath(['spec', ...path])}`;
  const remove = (path: readonly PropertyKey[], why: string): void => {
    const [parent, key] = [valueAt(spec, ...path.slice(0, -1).map(String)), String(path.at(-1))];
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else if (isMap(parent)) delete parent[key];
    notes.push({ field: nameOf(path), text: `is left out: ${why}`, pauses: true });
  };
  for (;;) {
    // Handle the outermost issue first, so that a list that is too long is removed in one step.
    const [issue] = (appSpec.safeParse(spec).error?.issues ?? []).toSorted((a, b) => a.path.length - b.path.length);
    if (issue === undefined) return spec;
    const { path, message } = issue;
    if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) remove([...path, key], 'an App has nothing like it');
    } else if (path.length === 0 || ESSENTIAL.includes(String(path[0]))) {
      throw new Error(`${nameOf(path)} would be refused: ${message}`);
    } else if (valueAt(spec, ...path.map(String)) === undefined) {
      remove(path.slice(0, -1), `it has no ${String(path.at(-1))}`);
    } else {
      remove(path, message);
    }
  }
}
