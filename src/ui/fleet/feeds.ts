import { isDeepStrictEqual } from 'node:util';
import { appFeed, readApps, readInstances } from '../feeds.ts';
import type { DetailUpdate, ListUpdate } from '../protocol.ts';
import type { Feed, PageRequest } from '../route.ts';
import type { FleetRow } from './protocol.ts';
import { relativesOf } from './relatives.ts';
import { reusing } from './reuse.ts';
import { fleetRows } from './rows.ts';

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
  return async (reader): Promise<DetailUpdate> => {
    const [own, apps, instances] = await Promise.all([
      readOwn(reader),
      readApps(reader, request.scope),
      readInstances(reader, request.scope),
    ]);
    return { ...own, relatives: own.detail && relativesOf(own.detail.summary, apps, fleetRows(apps, instances)) };
  };
}
