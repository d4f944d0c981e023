import type { App } from '../api/app.ts';
import type { Definition, Instance } from '../api/definition.ts';
import type { KubeObject } from '../api/object.ts';
import { readDetail } from '../client/detail.ts';
import { assertInstalled, instanceKinds } from '../client/kinds.ts';
import { PARALLEL_LISTS, type ClusterReader } from '../client/reader.ts';
import { catalogueOf } from '../client/view/catalogue.ts';
import { mapLimited } from '../host/concurrency.ts';
import { APPS, DEFINITIONS, type Resource } from '../kube/resources.ts';
import { offersReader, type ReadOffers } from './actions/offers.ts';
import type { CatalogueUpdate, DetailUpdate } from './protocol.ts';
import type { Feed, NamespaceScope, PageRequest } from './route.ts';
import { readTarget } from './routes/object.ts';

/** A larger parent's page shows its worst children, and links to the tree for the others. */
const MAX_CHILD_APPS = 100;

export function catalogueFeed({ scope }: PageRequest): Feed {
  return (reader) => readCatalogue(reader, scope);
}

export function appFeed(request: PageRequest): (reader: ClusterReader) => Promise<DetailUpdate> {
  const readOffers = offersReader(request);
  return (reader) => readApp(reader, request.query, readOffers);
}

async function readCatalogue(reader: ClusterReader, scope: NamespaceScope): Promise<CatalogueUpdate> {
  assertInstalled(reader.apis);
  const [definitions, instances] = await Promise.all([
    reader.list<Definition>(DEFINITIONS, {}),
    readInstances(reader, scope),
  ]);
  return { entries: catalogueOf(definitions, instanceKinds(reader.apis), instances), gaps: reader.gaps };
}

async function readApp(reader: ClusterReader, query: URLSearchParams, readOffers: ReadOffers): Promise<DetailUpdate> {
  const target = await readTarget(reader, query);
  if (target === undefined) return { gaps: reader.gaps };
  const [detail, offers] = await Promise.all([readDetail(reader, target, MAX_CHILD_APPS), readOffers(reader, target)]);
  return { detail, offers, gaps: detail.gaps };
}

export function readApps(reader: ClusterReader, scope: NamespaceScope): Promise<readonly App[]> {
  assertInstalled(reader.apis);
  return listWithin<App>(reader, APPS, scope);
}

export async function readInstances(reader: ClusterReader, scope: NamespaceScope): Promise<Instance[]> {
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
