import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { Instance } from '../../../src/api/definition.ts';
import { ANNOTATION, withAnnotation } from '../../../src/api/marks.ts';
import type { Component } from '../../../src/api/status.ts';
import type { Report } from '../../../src/app/status/status.ts';
import { ClusterReader } from '../../../src/client/reader.ts';
import { alertsOf } from '../../../src/client/view/alerts.ts';
import { summaryOf } from '../../../src/client/view/summary.ts';
import type { KubeClient } from '../../../src/kube/client.ts';
import type { ApiResources } from '../../../src/kube/discovery.ts';
import { APPS } from '../../../src/kube/resources.ts';
import type { FleetRow } from '../../../src/ui/fleet/protocol.ts';
import { relativesOf } from '../../../src/ui/fleet/relatives.ts';
import { reusing } from '../../../src/ui/fleet/reuse.ts';
import { fleetRows } from '../../../src/ui/fleet/rows.ts';
import { chainsOf, verdictOf } from '../../../src/ui/page/fleet/chains.ts';
import { descendantsOf, forestOf, linesOf } from '../../../src/ui/page/fleet/family.ts';
import { matching } from '../../../src/ui/page/fleet/filter.ts';
import { listHref, routeOf, type Filter } from '../../../src/ui/page/route.ts';
import {
  awaitingApproval,
  commitOf,
  componentsOf,
  failed,
  progressing,
  sketched,
  succeeded,
  type Sketch,
} from '../../support/sketches.ts';

const SEEDED = { seed: 16, numRuns: 60 };
const NO_FILTER: Filter = { view: '', q: '', state: '', namespace: '', mark: '', sort: '', under: '', page: '' };
const HOLD = { reason: 'RollbackOnFailure', number: 3, rollbackTo: 1, since: '' } as const;
const ROLLED_BACK = {
  ...succeeded(1),
  number: 3,
  holdAndRequests: { hold: { ...HOLD, revision: commitOf(1).revision, heldBack: commitOf(2).revision } },
};

const at = (name: string | number): Sketch => ({ namespace: 'a', name: String(name) });
const appAfter = (...reports: Report[]): App => sketched({ ...at('web'), reports });
const rowsOf = (...sketches: Sketch[]): FleetRow[] => [...fleetRows(sketches.map(sketched), []).values()];
const follows = (name: string | number, ...from: (string | number)[]): Sketch => ({
  ...at(name),
  spec: { promotion: { from: from.map(at) } },
});

test.for<[string, Report[], hoursAgo: number | undefined]>([
  ['a success', [succeeded(1), succeeded(2)], 1],
  ['a later failure', [succeeded(1), failed(2), failed(3)], 3],
  [
    'a recovery that deployed nothing',
    [succeeded(1), { ...failed(2), number: undefined }, { ...succeeded(3), number: 1 }],
    3,
  ],
  ['failures alone', [failed(1)], undefined],
])('the time of the deploy after %s', ([, reports, hoursAgo]) => {
  const { deployed } = summaryOf(appAfter(...reports));
  expect(deployed && Math.round((Date.now() - Date.parse(deployed)) / 3_600_000)).toBe(hoursAgo);
});

test.for<[string, Report, inCommands: string, onPage: string]>([
  ['nothing', succeeded(1), 'Ready', 'Ready'],
  ['an approval', awaitingApproval(1), 'Ready', 'Waiting'],
  ['an earlier stage', succeeded(1, { promotion: { promotion: { message: 'waiting' } } }), 'Ready', 'Waiting'],
  ['the end of a hold', ROLLED_BACK, 'Ready', 'Waiting'],
  ['an approval, after a failure', { ...failed(1), pending: awaitingApproval(1).pending }, 'Failed', 'Failed'],
])('the state of an App whose change waits for %s', ([, report, inCommands, onPage]) => {
  const app = appAfter(report);
  expect([summaryOf(app).state, fleetRows([app], []).get('a/web')?.state]).toEqual([inCommands, onPage]);
});

test.for<[string, soaks: number, state: string]>([
  ['a newer revision', 2, 'Waiting'],
  ['the same revision', 1, 'Ready'],
])('the state of a stage while the one before it, in another namespace, soaks %s', ([, soaks, state]) => {
  const verification = { revision: commitOf(soaks).revision, state: 'Soaking', message: 'it soaks' } as const;
  const staging = { ...at('staging'), reports: [succeeded(soaks, { promotion: { verification } })] };
  const [, production] = rowsOf(staging, { ...follows('production', 'staging'), namespace: 'b' });
  expect(production?.state).toBe(state);
  expect(production?.description.includes('a/staging to verify da4b923: it soaks')).toBe(state === 'Waiting');
});

const parentOf = (...children: Report[]): Report =>
  succeeded(1, { components: componentsOf(children.map((report, index) => ({ ...at(index), reports: [report] }))) });
const WAITS: Report = { outcome: { phase: 'Reconciling', reason: 'DependencyNotReady', message: 'waiting' } };
const POD: Component = { apiVersion: 'v1', kind: 'Pod', name: 'a', health: 'Progressing', message: 'Pending: no node' };

test.for<[string, Report, string]>([
  ['deploy', parentOf(succeeded(1), WAITS, progressing(1)), 'Progressing'],
  ['wait', parentOf(succeeded(1), WAITS), 'Waiting'],
  ['have children that deploy', parentOf(parentOf(progressing(1))), 'Progressing'],
  ['deploy and fail', parentOf(progressing(1), failed(1)), 'Unhealthy'],
  ['have an unhealthy object', parentOf(succeeded(1, { components: [POD] })), 'Unhealthy'],
  ['are no Apps', succeeded(1, { components: [POD] }), 'Unhealthy'],
])('a parent whose children %s', ([, report, state]) => {
  const app = appAfter(report);
  const isAlarming = state === 'Unhealthy';
  expect(summaryOf(app).state).toBe(state);
  expect([alertsOf(app, app).length > 0, summaryOf(app).description.includes('unhealthy')]).toEqual([
    isAlarming,
    isAlarming,
  ]);
});

test('an unhealthy App whose spec was just edited still says that it is unhealthy', () => {
  const app = appAfter(succeeded(1, { components: [POD] }));
  app.metadata.generation = 2;
  expect(summaryOf(app)).toMatchObject({ state: 'Pending', description: expect.stringContaining('unhealthy') });
  expect(alertsOf(app, app)).toMatchObject([{ title: 'Deployed, but not healthy' }]);
});

test.for<[query: string, found: string]>([
  [commitOf(2).revision, 'failed held'],
  [commitOf(2).revision.slice(0, 7), 'failed held'],
  ['READINESS probe', 'failed held'],
  ['networking', 'failed held'],
  ['Unhealthy', 'failed'],
  [`${commitOf(3).revision} frontend`, 'gated'],
  ['"needs approval"', 'gated'],
  ['waiting', 'gated held'],
  ['data crew 4/4', 'failed held'],
])('a search for %s', ([q, found]) => {
  const rows = rowsOf(
    { ...at('failed'), reports: [succeeded(1), failed(2)] },
    { ...at('gated'), reports: [{ ...awaitingApproval(2), ...commitOf(12) }] },
    { ...at('held'), reports: [succeeded(1), failed(2), ROLLED_BACK] },
  );
  expect(
    matching(rows, { ...NO_FILTER, q })
      .map(({ name }) => name)
      .join(' '),
  ).toBe(found);
});

test('each view has an address that holds its filter', () => {
  const filter: Filter = { ...NO_FILTER, view: 'tree', under: 'a/b', q: '#?&/' };
  expect(routeOf(listHref(filter))).toEqual({ page: 'apps', filter });
});

test("a parent's mark counts only if the parent may have written it", () => {
  const root = { ...at('root'), parent: at('root'), deploysTo: ['a', 'b'] };
  const child = sketched({ ...at('child'), parent: root });
  const apps = [
    ...[root, { namespace: 'b', name: 'far', parent: root }, { namespace: 'c', name: 'forged', parent: root }].map(
      sketched,
    ),
    sketched({ ...at('orphan'), parent: at('unseen') }),
    child,
    { ...child, metadata: { ...child.metadata, name: 'copy' } },
  ];
  const parents = [...fleetRows(apps, []).values()].flatMap(({ name, parent }) => (parent ? `${name} ${parent}` : []));
  expect(parents).toEqual(['far a/root', 'orphan a/unseen', 'child a/root']);
});

test('an instance stands for its own App alone, as a parent and as a stage', () => {
  const site = (name: string): Instance =>
    ({ apiVersion: 'x.test/v1', kind: 'Site', metadata: at(name), status: { app: at('app') } }) as Instance;
  const app = withAnnotation(
    sketched({ ...at('app'), deploysTo: ['a'] }),
    ANNOTATION.instance,
    'Site.x.test/a/blog',
  ) as App;
  const apps = [app, sketched({ ...follows('child', 'app'), parent: at('app') })];
  const rows = fleetRows(apps, [site('blog'), site('claimant')]);
  expect([...rows.values()].map(({ name }) => name)).toEqual(['blog', 'child', 'claimant']);
  const { parent, chain } = relativesOf(summaryOf(apps[1] ?? app), apps, rows);
  expect([parent?.row?.name, chain.rows.map(({ name }) => name)]).toEqual(['blog', ['child', 'blog']]);
});

test('a row is made again only when its App changes, and a read only when its list does', async () => {
  const [kept, before, after] = [sketched(at('kept')), appAfter(succeeded(1)), appAfter(failed(2))];
  const [first, second] = [fleetRows([kept, before], []), fleetRows([kept, after], [])];
  expect(second.get('a/kept')).toBe(first.get('a/kept'));
  expect(second.get('a/web')?.state).toBe('Failed');

  let reads = 0;
  const read = reusing((reader) => reader.list(APPS, {}).then(() => ++reads));
  const readWith = (apps: App[]): Promise<number> =>
    read(new ClusterReader({} as KubeClient, async () => apps, {} as ApiResources));
  expect([await readWith([before]), await readWith([before]), await readWith([after]), await readWith([])]).toEqual([
    1, 1, 2, 3,
  ]);
});

test('whatever the marks say, the tree has each App once, counts all below it, and keeps the ancestors of a match', () => {
  const base = rowsOf(at(0))[0] as FleetRow;
  const parents = fc.array(fc.option(fc.nat(14), { nil: undefined }), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(parents, (numbers) => {
      const rows = numbers.map((parent, index) => ({ ...base, key: `${index}`, parent: parent?.toString() }));
      const roots = forestOf(rows, '');
      const shown = linesOf(roots, undefined, new Map(), true).flatMap(({ branch }) => branch.row?.key ?? []);
      expect(shown.toSorted()).toEqual(rows.map(({ key }) => key).sort());
      for (const branch of descendantsOf(roots))
        expect(branch.below.Ready ?? 0).toBe(descendantsOf(branch.children).length);
      const path = linesOf(roots, new Set(rows.slice(0, 1)), new Map(), false);
      expect(path.map(({ level }) => level)).toEqual(path.map((_, index) => index + 1));
      expect(path.at(-1)?.branch.key).toBe('0');
    }),
    SEEDED,
  );
});

test.for<[string, Sketch[], string[]]>([
  ['two chains', [at('a'), follows('b', 'a'), at('lone'), follows('y', 'x')], ['a > b', 'x? > y']],
  [
    'a fan-out and a fan-in',
    [at('a'), follows('b', 'a'), follows('c', 'a'), follows('d', 'b', 'c', 'c')],
    ['a > b c > d'],
  ],
  ['a short cut', [at('a'), follows('b', 'a'), follows('c', 'a', 'b')], ['a > b > c']],
  ['a cycle', [follows('a', 'b'), follows('b', 'a'), follows('c', 'b')], ['a > b > c, circular']],
  ['an App that follows itself', [follows('a', 'a')], ['a, circular']],
  [
    'a namesake in another cluster',
    [{ ...at('a'), spec: { promotion: { from: [{ name: 'a', cluster: { kubeconfigSecretRef: { name: 'far' } } }] } } }],
    ['a? > a'],
  ],
])('the columns of %s', ([, sketches, expected]) => {
  const drawn = chainsOf(rowsOf(...sketches)).map(({ stages, isCircular }) => {
    const columns: string[][] = [];
    for (const { column, row, link } of stages) (columns[column] ??= []).push(row?.name ?? `${link?.name}?`);
    return columns.map((names) => names.join(' ')).join(' > ') + (isCircular ? ', circular' : '');
  });
  expect(drawn).toEqual(expected);
});

test('a tree and a chain may be 20,000 deep', () => {
  const base = rowsOf(at(0))[0] as FleetRow;
  const rows = Array.from({ length: 20_000 }, (_, index) => ({
    ...base,
    key: `${index + 1}`,
    parent: `${index}`,
    from: [{ key: `${index}`, name: '', namespace: '' }],
  }));
  expect(linesOf(forestOf(rows, ''), undefined, new Map(), true).at(-1)?.level).toBe(20_001);
  expect(chainsOf(rows)[0]?.stages.find(({ key }) => key === '20000')?.column).toBe(20_000);
});

const SOAKING = { revision: 'b', state: 'Soaking', until: new Date(600_000).toISOString(), message: 'why' } as const;

test.for<[Report['promotion'], string]>([
  [succeeded(2).promotion, 'Verified'],
  [succeeded(1).promotion, 'Last verified 356a192'],
  [{}, 'Nothing verified'],
  [{ verification: SOAKING }, 'Soaking, 10m left'],
  [{ verification: { ...SOAKING, state: 'AwaitingPlan', until: undefined } }, 'Awaits its plan'],
  [{ verification: { ...SOAKING, state: 'Failed' } }, 'Unverified: why'],
])('the verdict of %j', ([promotion, text]) => {
  expect(verdictOf({ row: rowsOf({ ...at('a'), reports: [succeeded(2, { promotion })] })[0] }, 0).text).toBe(text);
});
