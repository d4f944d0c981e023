import type { AppName } from '../../../../api/app.ts';
import type { JsonMap } from '../../../../api/json.ts';
import type { Need } from '../draft.ts';
import { descendantsOf, referenceFieldsOf } from './estimate.ts';
import type { Member } from './member.ts';

/** A Secret or ConfigMap that an App or one of its children reads. */
export interface Use extends Pick<Need, 'kind' | 'keys' | 'note'> {
  /** Where it is now. Undefined if it has to be made by hand. */
  from?: AppName;
  to: AppName;
  /** The parts of the App's spec that name it. */
  fields: JsonMap[];
  /** A template names it, so its name cannot change. */
  isFixed: boolean;
  isOptional: boolean;
}

export function usesOf({ app, home, estimate }: Member): Use[] {
  const uses = new Map<string, Use>();
  const use = ({ kind, name }: Pick<Need, 'kind' | 'name'>, namespace: string, field?: JsonMap): Use => {
    const { from, keys, note } = app.needs?.find((one) => one.kind === kind && one.name === name) ?? {
      from: { name, namespace: home },
    };
    const key = `${kind}/${namespace}/${name}`;
    const found = uses.get(key) ?? {
      kind,
      keys,
      note,
      fields: [],
      isFixed: false,
      isOptional: field !== undefined,
      from: from && { name: from.name, namespace: from.namespace ?? home },
      to: { name, namespace },
    };
    uses.set(key, found);
    if (field !== undefined && field.optional !== true) found.isOptional = false;
    return found;
  };
  const own = referenceFieldsOf(app.spec);
  for (const reference of own) use(reference, app.namespace, reference.field).fields.push(reference.field);
  for (const { app: child } of descendantsOf(estimate)) {
    for (const reference of referenceFieldsOf({ spec: child.spec })) {
      use(reference, child.metadata.namespace ?? home, reference.field).isFixed = true;
    }
  }
  // The other needs are those of children that could not be rendered, or that do not exist yet.
  for (const need of app.needs ?? []) {
    const isNamed = [...uses.values()].some(({ kind, to }) => kind === need.kind && to.name === need.name);
    if (!isNamed) use(need, app.childAccount?.namespace ?? app.namespace).isFixed = true;
  }
  return [...uses.values()];
}

export function isInPlace({ from, to, keys }: Use): boolean {
  return from?.namespace === to.namespace && from.name === to.name && keys === undefined;
}
