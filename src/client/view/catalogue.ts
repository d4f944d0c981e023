import { APP_API_VERSION } from '../../api/app.ts';
import { isPredefined, PREDEFINED_KIND, type Definition, type Instance } from '../../api/definition.ts';
import { textAt } from '../../api/json.ts';
import { kindKeyOf } from '../../api/object.ts';
import type { CatalogueEntry } from '../../api/view.ts';
import { catalogueValuesOf } from './catalogue-values.ts';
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
  const { crd, schema, template, appNamespace, allowedNamespaces } = definition.spec;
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
    values: catalogueValuesOf(definition.spec),
  };
}
