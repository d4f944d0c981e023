import type { App } from '../api/app.ts';
import type { Definition, Instance } from '../api/definition.ts';
import type { KubeObject } from '../api/object.ts';
import type { CatalogueEntry, Summary } from '../api/view.ts';
import { mapLimited } from '../host/concurrency.ts';
import { APPS, DEFINITIONS, type Resource } from '../kube/resources.ts';
import { assertInstalled, instanceKinds } from './kinds.ts';
import { PARALLEL_LISTS, type ClusterReader } from './reader.ts';
import { catalogueOf } from './view/catalogue.ts';
import { summariesOf } from './view/summary.ts';

export interface NamespaceScope {
  namespace: string;
  /** List across all namespaces if the user may, and otherwise fall back to `namespace`. */
  allNamespaces: boolean;
}

export async function readSummaries(reader: ClusterReader, scope: NamespaceScope): Promise<Summary[]> {
  const [apps, instances] = await Promise.all([readApps(reader, scope), readInstances(reader, scope)]);
  return summariesOf(apps, instances);
}

export async function readCatalogue(reader: ClusterReader, scope: NamespaceScope): Promise<CatalogueEntry[]> {
  const [definitions, instances] = await Promise.all([
    reader.list<Definition>(DEFINITIONS, {}),
    readInstances(reader, scope),
  ]);
  return catalogueOf(definitions, instanceKinds(reader.apis), instances);
}

export function readApps(reader: ClusterReader, scope: NamespaceScope): Promise<readonly App[]> {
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
    reader.addGap(`What you may not list in all namespaces is shown for ${namespace} only. Choose another with -n.`);
  }
  return all ?? (await reader.list<T>(resource, { namespace })) ?? [];
}
