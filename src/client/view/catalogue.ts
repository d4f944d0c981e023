import { APP_API_VERSION } from '../../api/app.ts';
import { isPredefined, PREDEFINED_KIND, type Definition, type Instance } from '../../api/definition.ts';
import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { kindKeyOf } from '../../api/object.ts';
import type { CatalogueEntry, CatalogueValue } from '../../api/view.ts';
import { factsFrom } from './facts.ts';
import { byName, sourcesOf, summaryOf } from './summary.ts';

type Kind = Pick<CatalogueEntry, 'apiVersion' | 'kind'>;
type Entry = Omit<CatalogueEntry, 'instances'>;

const PREDEFINED: Kind = { apiVersion: APP_API_VERSION, kind: PREDEFINED_KIND };

/** `definitions` is undefined if the user may not list them. The entries then come from `kinds`, found by discovery. */
export function catalogueOf(
  definitions: readonly Definition[] | undefined,
  kinds: readonly Kind[],
  instances: readonly Instance[],
): CatalogueEntry[] {
  const entries = definitions?.map(entryOf) ?? entriesWithoutDefinitions(kinds, instances);
  return entries.sort(byName).map((entry) => {
    const own = instances.filter(
      (one) => kindKeyOf(one) === kindKeyOf(entry) && (!isPredefined(one) || definitionOf(one) === entry.name),
    );
    return { ...entry, instances: own.map((instance) => summaryOf(instance)).sort(byName) };
  });
}

function definitionOf(predefined: Instance): string | undefined {
  return textAt(predefined, 'spec', 'definitionRef', 'name');
}

/** One entry for each kind, and one for each definition that a PredefinedApp names. */
function entriesWithoutDefinitions(kinds: readonly Kind[], instances: readonly Instance[]): Entry[] {
  const ownKinds = kinds.filter((kind) => kindKeyOf(kind) !== kindKeyOf(PREDEFINED));
  const named = new Set(instances.filter(isPredefined).flatMap((instance) => definitionOf(instance) ?? []));
  return [
    ...ownKinds.map(({ apiVersion, kind }) => ({ name: kind.toLowerCase(), apiVersion, kind })),
    ...[...named].map((name) => ({ name, ...PREDEFINED })),
  ].map((entry) => ({ ...entry, facts: [], values: [] }));
}

function entryOf(definition: Definition): Entry {
  const { crd, schema, defaults, template, appNamespace, allowedNamespaces } = definition.spec;
  const { descriptor } = template.spec;
  return {
    name: definition.metadata.name,
    ...(crd ? { apiVersion: `${crd.apiGroup}/${crd.version}`, kind: crd.name } : PREDEFINED),
    definition: summaryOf(definition),
    descriptor: { description: textAt(schema, 'description'), ...descriptor },
    facts: factsFrom([
      ['Source', sourcesOf(template.spec).join('\n')],
      ['Apps live in', appNamespace],
      ['Offered in', allowedNamespaces?.join(', ')],
      ['Up to date', definition.status?.instancesUpdated],
    ]),
    values: valuesIn(schema, defaults, ''),
  };
}

/** Lists the leaf fields of a schema or, if there is no schema, the keys of the defaults. */
function valuesIn(schema: unknown, defaults: unknown, prefix: string): CatalogueValue[] {
  const properties = valueAt(schema, 'properties');
  const names = Object.keys(isMap(properties) ? properties : isMap(defaults) ? defaults : {});
  return names.flatMap((name) => {
    const property = valueAt(properties, name);
    const fallback = valueAt(defaults, name) ?? valueAt(property, 'default');
    const isRequired = listAt(schema, 'required').includes(name);
    if (isMap(valueAt(property, 'properties'))) {
      const inner = valuesIn(property, fallback, `${prefix}${name}.`);
      return inner.map((value) => ({ ...value, required: value.required && isRequired }));
    }
    const choices = listAt(property, 'enum').map((choice) => JSON.stringify(choice));
    return {
      path: prefix + name,
      type: choices.join(' | ') || (textAt(property, 'type') ?? 'any'),
      required: isRequired && fallback === undefined,
      default: JSON.stringify(fallback) as string | undefined,
      description: textAt(property, 'description'),
    };
  });
}
