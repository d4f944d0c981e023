import { appKey, type App } from '../api/app.ts';
import type { Instance } from '../api/definition.ts';
import { kindKeyOf } from '../api/object.ts';
import { dependenciesOf } from '../app/gates/dependencies.ts';
import { readDetail, relativeOf } from '../client/detail.ts';
import { readApps, readFleet, readOfferings, type Reach } from '../client/fleet.ts';
import { instanceKinds } from '../client/kinds.ts';
import type { Reading } from '../client/reading.ts';
import { byName } from '../client/view/summary.ts';
import { nameKey } from '../client/view/tree.ts';
import { named } from '../kube/lists.ts';
import { APPS } from '../kube/resources.ts';
import type { CatalogueUpdate, DetailUpdate, FleetUpdate } from './protocol.ts';

/** Gives one connection's next update. Each call of `look` starts a new note of gaps. */
export type Feed = (look: () => Reading) => Promise<FleetUpdate | DetailUpdate | CatalogueUpdate>;

export function feedFor({ pathname, searchParams }: URL, reach: Reach): Feed | undefined {
  if (pathname === '/live/apps') return fleetFeed(reach);
  if (pathname === '/live/app') return detailFeed(searchParams, reach);
  if (pathname !== '/live/catalogue') return undefined;
  return async (look) => {
    const reading = look();
    return { offerings: await readOfferings(reading, reach), gaps: reading.gaps };
  };
}

/** Sends only the rows that changed. */
function fleetFeed(reach: Reach): Feed {
  let sent: Map<string, string> | undefined;
  return async (look): Promise<FleetUpdate> => {
    const reading = look();
    const rows = new Map((await readFleet(reading, reach)).map((summary) => [nameKey(summary), summary]));
    const [before, now] = [sent, new Map([...rows].map(([key, summary]) => [key, JSON.stringify(summary)]))];
    sent = now;
    return {
      changed: [...rows].filter(([key]) => before?.get(key) !== now.get(key)),
      gone: [...(before?.keys() ?? [])].filter((key) => !now.has(key)),
      isFirst: before === undefined,
      gaps: reading.gaps,
    };
  };
}

function detailFeed(query: URLSearchParams, reach: Reach): Feed {
  const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) => query.get(field));
  return async (look): Promise<DetailUpdate> => {
    const reading = look();
    const resource = [APPS, ...instanceKinds(reading.catalogue)].find((one) => kindKeyOf(one) === kind);
    const found =
      resource && namespace && name && (await reading.list<App | Instance>(resource, named({ namespace, name })));
    const [subject] = found || [];
    if (subject === undefined) return { gaps: reading.gaps };
    const [detail, apps] = await Promise.all([readDetail(reading, subject), readApps(look(), reach)]);
    const key = detail.summary.app ?? appKey(subject.metadata);
    const neededBy = apps.filter((app) => dependenciesOf(app).map(appKey).includes(key)).map(relativeOf);
    return { detail: { ...detail, neededBy: neededBy.sort(byName) }, gaps: detail.gaps };
  };
}
