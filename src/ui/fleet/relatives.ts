import { appKey, type App } from '../../api/app.ts';
import type { Summary } from '../../api/view.ts';
import { dependenciesOf } from '../../app/gates/dependencies.ts';
import { nameKey } from '../../client/view/tree.ts';
import { append } from '../../host/groups.ts';
import type { FleetRow, Relatives, SomeRows } from './protocol.ts';

const MAX_ROWS = 50;

/** The Apps around the one of `summary`. `rows` are those of `apps`, which may be of one namespace only. */
export function relativesOf(summary: Summary, apps: readonly App[], rows: ReadonlyMap<string, FleetRow>): Relatives {
  const ownKey = summary.app ?? appKey({ namespace: summary.namespace ?? '', name: summary.name });
  const key = rows.has(nameKey(summary)) ? nameKey(summary) : ownKey;
  const own = rows.get(key);
  const children: Relatives['children'] = {};
  const later = new Map<string, FleetRow[]>();
  for (const row of rows.values()) {
    if (row.parent === ownKey) children[row.state] = (children[row.state] ?? 0) + 1;
    for (const link of row.from ?? []) append(later, link.key, row);
  }
  const dependents = apps
    .filter((app) => app.spec.dependsOn && dependenciesOf(app).some((other) => appKey(other) === ownKey))
    .flatMap((app) => rows.get(appKey(app.metadata)) ?? []);
  const before = reachedFrom(own, (row) => (row.from ?? []).flatMap((link) => rows.get(link.key) ?? []));
  const after = reachedFrom(own, (row) => troubledFirst(later.get(row.key) ?? []));
  return {
    key,
    parent: own?.parent === undefined ? undefined : { key: own.parent, row: rows.get(own.parent) },
    children,
    neededBy: firstOf(troubledFirst(dependents), MAX_ROWS),
    // Every earlier stage is sent, since the page shows one that it lacks as unknown.
    chain: firstOf([...new Set([...before, ...after])], before.length + MAX_ROWS),
  };
}

/** The nearest come first. */
function reachedFrom(start: FleetRow | undefined, next: (row: FleetRow) => readonly FleetRow[]): FleetRow[] {
  const reached = new Set(start && [start]);
  for (const row of reached) for (const other of next(row)) reached.add(other);
  return [...reached];
}

function troubledFirst(rows: readonly FleetRow[]): FleetRow[] {
  const rank = ({ state }: FleetRow): number => (state === 'Failed' ? 0 : state === 'Ready' ? 2 : 1);
  return rows.toSorted((a, b) => rank(a) - rank(b));
}

function firstOf(rows: FleetRow[], most: number): SomeRows {
  return { rows: rows.slice(0, most), omitted: Math.max(0, rows.length - most) };
}
