import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { appFeed, readApps, readInstances } from '../feeds.ts';
import type { DetailUpdate, ListUpdate } from '../protocol.ts';
import type { Feed, PageRequest } from '../route.ts';
import type { FleetRow } from './protocol.ts';
import { relativesOf } from './relatives.ts';
import { reusing } from './reuse.ts';
import { fleetRows } from './rows.ts';

/** After this time, an App's page is first sent without its relatives. */
const RELATIVES_WAIT_MS = 300;

/** Sends only the rows that changed. */
export function listFeed({ scope }: PageRequest): Feed {
  let sent: ReadonlyMap<string, FleetRow> | undefined;
  return async (reader): Promise<ListUpdate> => {
    const [apps, instances] = await Promise.all([readApps(reader, scope), readInstances(reader, scope)]);
    const [before, rows] = [sent, fleetRows(apps, instances)];
    const hasChanged = (row: FleetRow, old = before?.get(row.key)): boolean =>
      old !== row && !isDeepStrictEqual(old, row);
    sent = rows;
    return {
      changed: [...rows.values()].filter((row) => hasChanged(row)),
      gone: [...(before?.keys() ?? [])].filter((key) => !rows.has(key)),
      isFirst: before === undefined,
      gaps: reader.gaps,
    };
  };
}

/** One App with its relatives. A change of another App does not have this one's objects read again. */
export function appPageFeed(request: PageRequest): Feed {
  const readOwn = reusing(appFeed(request));
  let isFirst = true;
  return async (reader, readAgain): Promise<DetailUpdate> => {
    const own = await readOwn(reader);
    // The first list of thousands of Apps takes seconds.
    const fleet = Promise.all([readApps(reader, request.scope), readInstances(reader, request.scope)]);
    const [apps, instances = []] = (await (isFirst ? Promise.race([fleet, delay(RELATIVES_WAIT_MS)]) : fleet)) ?? [];
    isFirst = false;
    if (apps === undefined) fleet.then(readAgain, readAgain);
    return {
      ...own,
      relatives: own.detail && apps && relativesOf(own.detail.summary, apps, fleetRows(apps, instances)),
    };
  };
}
