import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { APP_API_VERSION } from '../../../api/app.ts';
import { messageOf } from '../../../api/failure.ts';
import { isMap, listAt, valueAt, type JsonMap } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { appSpec } from '../../../api/spec/app.ts';
import { namespaceName, objectName } from '../../../api/spec/fields.ts';
import { dataWithoutCredentials } from '../../../apply/redact/credentials.ts';
import type { Converter } from './draft.ts';
import { Field, type Note } from './field.ts';
import { labelsAndAnnotationsOf } from './metadata.ts';
import type { Conversion, ConvertedApp } from './tool.ts';

/** These fields cannot be dropped: the App would deploy something else, or somewhere else. */
const ESSENTIAL = ['fetch', 'cluster', 'serviceAccountName'];
const MAX_APP_BYTES = 1024 * 1024;

/** Looks up another object of the old tool, by its kind and group. */
export type Find = (kind: string, namespace: string | undefined, name: string) => KubeObject | undefined;

export interface ConvertOptions {
  find: Find;
  /** The namespace of objects that name none. */
  namespace?: string;
  /** The account of objects that name none. */
  account?: string;
}

/** Converts one object, notes every field that the converter did not read, and leaves out what an App would refuse. */
export function convert(from: KubeObject, converter: Converter, options: ConvertOptions): Omit<Conversion, 'cluster'> {
  const name = { kind: from.kind, name: from.metadata.name, namespace: from.metadata.namespace || options.namespace };
  try {
    const notes: Note[] = [];
    return { from: name, apps: [appFrom(from, converter, options, notes)], notes };
  } catch (error) {
    return { from: name, apps: [], failure: messageOf(error), notes: [] };
  }
}

export function manifestOf({ name, namespace, labels, annotations, spec }: ConvertedApp): KubeObject {
  const metadata = { name, namespace, labels, annotations };
  return JSON.parse(JSON.stringify({ apiVersion: APP_API_VERSION, kind: 'App', metadata, spec })) as KubeObject;
}

function appFrom(from: KubeObject, converter: Converter, options: ConvertOptions, notes: Note[]): ConvertedApp {
  const object = new Field(from, notes);
  const opened = [object];
  const open = (...address: Parameters<Find>): Field | undefined => {
    const found = options.find(...address);
    const spec = found && new Field(found.spec, notes, `its ${found.kind}'s `, ['spec']);
    if (spec !== undefined) opened.push(spec);
    return spec;
  };
  const namespace = from.metadata.namespace || options.namespace;
  const draft = converter(object, { account: options.account, name: from.metadata.name, namespace, open });
  const { name = from.metadata.name } = draft;
  if (!objectName.safeParse(name).success || !namespaceName.optional().safeParse(draft.namespace).success) {
    throw new Error('its name or namespace is not valid');
  }
  const metadata = labelsAndAnnotationsOf(object.at('metadata'));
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
  const app = { ...draft, ...metadata, name, spec };
  if (Buffer.byteLength(JSON.stringify(manifestOf(app))) > MAX_APP_BYTES) {
    throw new Error('the App would be larger than 1 MiB');
  }
  return app;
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
    const [issue] = (appSpec.safeParse({ serviceAccountName: 'any', ...spec }).error?.issues ?? []).toSorted(
      (a, b) => a.path.length - b.path.length,
    );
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
