import { appKey, type App } from '../api/app.ts';
import type { Definition, Instance } from '../api/definition.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';
import { dependenciesOf } from '../app/gates/dependencies.ts';
import { readDetail, relatedAppOf } from '../client/detail.ts';
import { assertInstalled, instanceKinds } from '../client/kinds.ts';
import { ClusterReader, PARALLEL_LISTS } from '../client/reader.ts';
import { catalogueOf } from '../client/view/catalogue.ts';
import { byName, summariesOf } from '../client/view/summary.ts';
import { nameKey } from '../client/view/tree.ts';
import { mapLimited } from '../host/concurrency.ts';
import { named } from '../kube/lists.ts';
import { APPS, DEFINITIONS, type Resource } from '../kube/resources.ts';
import type { CatalogueUpdate, DetailUpdate, ListUpdate } from './protocol.ts';
import type { Feed, NamespaceScope, PageRequest } from './route.ts';

export function catalogueFeed({ scope }: PageRequest): Feed {
  return (reader) => readCatalogue(reader, scope);
}

export function appFeed({ query, scope }: PageRequest): Feed {
  return (reader) => readApp(reader, query, scope);
}

async function readCatalogue(reader: ClusterReader, scope: NamespaceScope): Promise<CatalogueUpdate> {
  const [definitions, instances] = await Promise.all([
    reader.list<Definition>(DEFINITIONS, {}),
    readInstances(reader, scope),
  ]);
  return { entries: catalogueOf(definitions, instanceKinds(reader.apis), instances), gaps: reader.gaps };
}

/** Sends only the rows that changed. */
export function listFeed({ scope }: PageRequest): Feed {
  let sent: Map<string, string> | undefined;
  return async (reader): Promise<ListUpdate> => {
    const [apps, instances] = await Promise.all([readApps(reader, scope), readInstances(reader, scope)]);
    const rows = new Map(summariesOf(apps, instances).map((summary) => [nameKey(summary), summary]));
    const [before, now] = [sent, new Map([...rows].map(([key, summary]) => [key, JSON.stringify(summary)]))];
    sent = now;
    return {
      changed: [...rows].filter(([key]) => before?.get(key) !== now.get(key)),
      gone: [...(before?.keys() ?? [])].filter((key) => !now.has(key)),
      isFirst: before === undefined,
      gaps: reader.gaps,
    };
  };
}

async function readApp(reader: ClusterReader, query: URLSearchParams, scope: NamespaceScope): Promise<DetailUpdate> {
  const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) => query.get(field));
  const resource = [APPS, ...instanceKinds(reader.apis)].find((one) => kindKeyOf(one) === kind);
  const found =
    resource && namespace && name && (await reader.list<App | Instance>(resource, named({ namespace, name })));
  const [target] = found || [];
  if (target === undefined) return { gaps: reader.gaps };
  // The other Apps get a reader of their own, so that its gaps are not shown on this App's page.
  const others = new ClusterReader(reader.client, reader.lister, reader.apis);
  const [detail, apps] = await Promise.all([readDetail(reader, target), readApps(others, scope)]);
  const key = detail.summary.app ?? appKey(target.metadata);
  const neededBy = apps.filter((app) => dependenciesOf(app).map(appKey).includes(key)).map(relatedAppOf);
  return { detail: { ...detail, neededBy: neededBy.sort(byName) }, gaps: detail.gaps };
}

function readApps(reader: ClusterReader, scope: NamespaceScope): Promise<readonly App[]> {
  assertInstalled(reader.apis);
  return listWithin<App>(reader, APPS, scope);
}

async function readInstances(reader: ClusterReader, scope: NamespaceScope): Promise<Instance[]> {
  const kinds = instanceKinds(reader.apis);
  return (await mapLimited(kinds, PARALLEL_LISTS, (kind) => listWithin<Instance>(reader, kind, scope))).flat();
}

async function listWithin<T extends KubeObject>(
  reader: ClusterReader,
  resource: Resource,
  { namespace, allNamespaces }: NamespaceScope,
): Promise<readonly T[]> {
  const all = allNamespaces ? await reader.list<T>(resource, {}, true) : undefined;
  if (all === undefined && allNamespaces) {
    if (reader.hasGap(resource)) return [];
    reader.addGap(`What you may not list in all namespaces is shown for ${namespace} only. Choose another with -n.`);
  }
  return all ?? (await reader.list<T>(resource, { namespace })) ?? [];
}
