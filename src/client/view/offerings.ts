import { APP_API_VERSION } from '../../api/app.ts';
import { isInstanceOf, isPredefined, PREDEFINED_KIND, type Definition, type Instance } from '../../api/definition.ts';
import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { kindKeyOf } from '../../api/object.ts';
import type { OfferedValue, Offering, Summary } from '../../api/view.ts';
import { factsFrom } from './facts.ts';
import { byName, sourcesOf, summaryOf } from './summary.ts';

type Kind = Pick<Offering, 'apiVersion' | 'kind'>;

const PREDEFINED: Kind = { apiVersion: APP_API_VERSION, kind: PREDEFINED_KIND };

/** `definitions` is undefined for a user who may not list them. Such a user still learns of `kinds` from discovery. */
export function offeringsOf(
  definitions: readonly Definition[] | undefined,
  kinds: readonly Kind[],
  instances: readonly Instance[],
): Offering[] {
  const summariesOf = (belongs: (instance: Instance) => boolean): Summary[] =>
    instances
      .filter(belongs)
      .map((instance) => summaryOf(instance))
      .sort(byName);
  const definitionOf = (instance: Instance): string | undefined =>
    isPredefined(instance) ? textAt(instance, 'spec', 'definitionRef', 'name') : undefined;
  const bare = (name: string, { apiVersion, kind }: Kind, belongs: (instance: Instance) => boolean): Offering => ({
    name,
    apiVersion,
    kind,
    facts: [],
    values: [],
    instances: summariesOf(belongs),
  });
  const offerings = definitions?.map((one) => ({
    ...offeringOf(one),
    instances: summariesOf((instance) => isInstanceOf(one, instance)),
  })) ?? [
    ...kinds
      .filter((kind) => kindKeyOf(kind) !== kindKeyOf(PREDEFINED))
      .map((kind) => bare(kind.kind.toLowerCase(), kind, (instance) => kindKeyOf(instance) === kindKeyOf(kind))),
    ...[...new Set(instances.flatMap((instance) => definitionOf(instance) ?? []))].map((name) =>
      bare(name, PREDEFINED, (instance) => definitionOf(instance) === name),
    ),
  ];
  return offerings.sort(byName);
}

function offeringOf(definition: Definition): Omit<Offering, 'instances'> {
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

/** The leaves of a schema, or without one the defaults. */
function valuesIn(schema: unknown, defaults: unknown, prefix: string): OfferedValue[] {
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
