import { z } from 'zod';
import { isMap, valueAt, type JsonMap } from '../../../api/json.ts';
import { appSpec } from '../../../api/spec/app.ts';
import type { Note } from './field.ts';

/** These fields cannot be dropped: the App would deploy something else, or somewhere else. */
const ESSENTIAL = ['fetch', 'cluster', 'serviceAccountName'];

/** Removes the fields that the API server would refuse. Throws if one of them is essential. */
export function withoutInvalidFields(draft: JsonMap, notes: Note[]): JsonMap {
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
