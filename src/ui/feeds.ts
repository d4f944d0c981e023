import { appKey, type App } from '../api/app.ts';
import type { Instance } from '../api/definition.ts';
import { kindKeyOf } from '../api/object.ts';
import { dependenciesOf } from '../app/gates/dependencies.ts';
import { readDetail, relatedAppOf } from '../client/detail.ts';
import { instanceKinds } from '../client/kinds.ts';
import { readApps, readCatalogue, readSummaries, type NamespaceScope } from '../client/overview.ts';
import type { ClusterReader } from '../client/reader.ts';
import { byName } from '../client/view/summary.ts';
import { nameKey } from '../client/view/tree.ts';
import { named } from '../kube/lists.ts';
import { APPS } from '../kube/resources.ts';
import type { CatalogueUpdate, DetailUpdate, ListUpdate } from './protocol.ts';

/** Reads the next update for one connection. Each reader from `newReader` collects its own gaps. */
export type Feed = (newReader: () => ClusterReader) => Promise<ListUpdate | DetailUpdate | CatalogueUpdate>;

export function feedFor({ pathname, searchParams }: URL, scope: NamespaceScope): Feed | undefined {
  if (pathname === '/live/apps') return listFeed(scope);
  if (pathname === '/live/app') return detailFeed(searchParams, scope);
  if (pathname !== '/live/catalogue') return undefined;
  return async (newReader) => {
    const reader = newReader();
    return { entries: await readCatalogue(reader, scope), gaps: reader.gaps };
  };
}

/** Sends only the rows that changed. */
function listFeed(scope: NamespaceScope): Feed {
  let sent: Map<string, string> | undefined;
  return async (newReader): Promise<ListUpdate> => {
    const reader = newReader();
    const rows = new Map((await readSummaries(reader, scope)).map((summary) => [nameKey(summary), summary]));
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

function detailFeed(query: URLSearchParams, scope: NamespaceScope): Feed {
  const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) => query.get(field));
  return async (newReader): Promise<DetailUpdate> => {
    const reader = newReader();
    const resource = [APPS, ...instanceKinds(reader.apis)].find((one) => kindKeyOf(one) === kind);
    const found =
      resource && namespace && name && (await reader.list<App | Instance>(resource, named({ namespace, name })));
    const [target] = found || [];
    if (target === undefined) return { gaps: reader.gaps };
    const [detail, apps] = await Promise.all([readDetail(reader, target), readApps(newReader(), scope)]);
    const key = detail.summary.app ?? appKey(target.metadata);
    const neededBy = apps.filter((app) => dependenciesOf(app).map(appKey).includes(key)).map(relatedAppOf);
    return { detail: { ...detail, neededBy: neededBy.sort(byName) }, gaps: detail.gaps };
  };
}
