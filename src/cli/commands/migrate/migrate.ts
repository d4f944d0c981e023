import { listAt, textAt } from '../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../api/object.ts';
import { convert, manifestOf, type Find } from './convert.ts';
import type { Note } from './field.ts';
import { CONVERTERS, TOOL_NAMESPACES } from './tools.ts';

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
    const { apps, failure, notes } = convert(from, converter, { ...options, find });
    const [app] = apps;
    if (app === undefined) return [{ from, failure, notes }];
    const key = keyOf('App', app.namespace, app.name);
    if (made.has(key)) {
      return [{ from, failure: 'an earlier App has the same namespace and name. Rename one of them.', notes: [] }];
    }
    made.add(key);
    if (TOOL_NAMESPACES.includes(app.namespace ?? '')) {
      const text = "is the old tool's. Keep it when you uninstall, or the App and its objects are deleted.";
      notes.push({ field: 'metadata.namespace', text, pauses: false });
    }
    return [{ from, app: manifestOf(app), notes }];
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
