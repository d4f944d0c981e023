import { describe, expect, test } from 'vitest';
import { APP_API_VERSION, appKey, type App } from '../../../src/api/app.ts';
import { Key } from '../../../src/api/key.ts';
import { ANNOTATION } from '../../../src/api/marks.ts';
import type { Notification } from '../../../src/api/spec/notifications.ts';
import type { AppStatus, Component, Hold, Pending } from '../../../src/api/status.ts';
import { messageOf } from '../../../src/controllers/notifications/compose.ts';
import { baselineOf, eventsOf } from '../../../src/controllers/notifications/events.ts';
import type { Message } from '../../../src/controllers/notifications/message.ts';
import { configure, emptyOutbox, forget, observe, release } from '../../../src/controllers/notifications/outbox.ts';
import { statusOf } from '../../../src/controllers/notifications/receivers/commit-status.ts';
import { outbox, type Outbox } from '../../../src/controllers/notifications/state.ts';
import { ORIGIN, shop } from '../../support/messages.ts';

const MINUTE = 60_000;
const commit = (digit: number): string => String(digit).repeat(40);

function phase(type: string, reason: string, attempted: number, message = ''): AppStatus {
  const condition = { type, reason, message, status: 'True', observedGeneration: 1, lastTransitionTime: '' } as const;
  return { conditions: [condition], attemptedRevision: commit(attempted) };
}

const ok = (revision: number, digest = `digest-${revision}`): AppStatus => ({
  ...phase('ReconcileSucceeded', 'Deployed', revision),
  appliedRevision: commit(revision),
  appliedDigest: digest,
});
const busy = (revision: number): AppStatus => phase('Reconciling', 'Progressing', revision);
const bad = (revision: number, message = 'health: it crashes'): AppStatus => ({
  ...phase('ReconcileFailed', 'Unhealthy', revision, message),
  history: [{ number: 2, revision: commit(revision), generation: 1, result: 'Failed', reason: 'Unhealthy', time: '' }],
});
const hold = (reason: Hold['reason'], heldBack: number, number = 3): Pick<AppStatus, 'hold'> => ({
  hold: { reason, number, rollbackTo: 1, revision: commit(1), heldBack: commit(heldBack), since: '' },
});
const rolledBack = { ...ok(1), ...phase('ReconcileFailed', 'RolledBack', 1) };
const undone = (revision: number, number?: number): AppStatus => ({
  ...rolledBack,
  ...hold('RollbackOnFailure', revision, number),
});
const byHand = (revision: number): AppStatus => ({ ...ok(1), ...hold('Rollback', revision) });
const waits = (revision: number, reason: Pending['reason'], more: Partial<Pending> = {}): AppStatus => ({
  ...ok(1),
  pending: { id: `digest-${revision}`, revision: commit(revision), reason, summary: '', changes: [], ...more },
});
const approval = (revision: number): AppStatus => waits(revision, 'AwaitingApproval');
const inMinutes = (minutes: number): string => new Date(minutes * MINUTE).toISOString();
const object = (kind: string, name: string, health: Component['health']): Component => ({
  apiVersion: APP_API_VERSION,
  kind,
  namespace: 'team',
  name,
  health,
});
const failedBy = (revision: number, ...components: Component[]): AppStatus => ({
  ...ok(1),
  ...bad(revision),
  components,
});
const entry = (type: Notification['type'], fields: Partial<Notification> = {}): Notification => ({
  type,
  secretRef: { name: type },
  ...fields,
});

/** The App `shop` with its children and its outbox, on a clock that only `pass` moves. */
class World {
  state: Outbox = emptyOutbox();
  now = 0;
  readonly sent: (Message & { at: number })[] = [];
  private readonly apps = new Map<string, App>();

  /** All Apps start Ready at commit 1. */
  constructor(
    notifications: Notification[],
    children: readonly string[] = [],
    private readonly specs: Record<string, Partial<App['spec']>> = {},
  ) {
    this.specs.shop = { ...specs.shop, notifications };
    configure(this.state, 'team/shop', shop(this.specs.shop), 0);
    for (const name of ['shop', ...children]) this.set(name, ok(1));
  }

  set(name: string, ...statuses: AppStatus[]): this {
    for (const status of statuses) {
      const app = { ...shop(this.specs[name], status), metadata: { namespace: 'team', name } };
      this.apps.set(appKey(app.metadata), app);
      const lineage = name === 'shop' ? ([app] as const) : ([app, this.apps.get('team/shop') as App] as const);
      observe(this.state, { lineage, now: this.now, cluster: 'prod', hasApp: (key) => this.apps.has(key) }, app);
      this.pass(0);
    }
    return this;
  }

  /** Calls `release` only when it has asked for that, as the agent does. */
  pass(ms: number): this {
    const end = this.now + ms;
    for (let dueAt = this.now; dueAt <= end;) {
      this.now = dueAt;
      dueAt = release(this.state, (key) => this.apps.get(key), this.now);
      if (dueAt <= this.now) throw new Error('release would be called for ever');
      const messages = this.state.channels.flatMap(({ waiting }) => waiting.splice(0));
      this.sent.push(...messages.map((message) => ({ ...message, at: this.now })));
    }
    this.now = end;
    return this;
  }

  restart(): void {
    this.state = outbox.parse(JSON.parse(JSON.stringify(this.state)));
  }

  /** All commit statuses that are ever sent, as `2 pending`. */
  statuses(): string[] {
    return this.pass(60 * MINUTE).sent.map((message) => `${message.revision?.[0]} ${statusOf(message).state}`);
  }

  /** All that is ever sent, as `failure a 2`, or `failure 100 2` for a group. A rollback ends with `>1`. */
  all(): string[] {
    return this.pass(60 * MINUTE).sent.map(({ event, group, app, revision = '', restored }) => {
      const to = restored ? `>${restored.revision[0]}` : '';
      return `${event} ${group?.count ?? app.name} ${revision[0]}${to}`;
    });
  }
}

const UNDOING = { shop: { deploy: [{ apply: { rollbackOnFailure: true } }] } };

describe('an App that is Ready at commit 1', () => {
  test.for<[string, AppStatus[], string[]]>([
    ['stays so', [busy(1), ok(1), ok(2, 'digest-1')], []],
    ['gets other values', [ok(1, 'other')], ['revision 1']],
    ['fails again and again', [bad(2), busy(2), bad(2, 'worse'), bad(3)], ['failure 2', 'failure 3']],
    ['recovers', [bad(2), ok(3)], ['failure 2', 'recovery 3']],
    ['has an object that progresses', [{ ...ok(2), components: [object('Pod', 'a', 'Progressing')] }], []],
    ['has an object that fails', [{ ...ok(1), components: [object('Pod', 'a', 'Failed')] }], ['failure 1']],
    ['is rolled back', [bad(2), undone(2)], ['rollback 2>1']],
    ['never shows the failure', [busy(2), undone(2)], ['rollback 2>1']],
    ['shows the rollback as a success', [{ ...undone(2), ...ok(1) }, undone(2)], ['rollback 2>1']],
    ['holds a later commit back', [bad(2), undone(2), undone(3)], ['rollback 2>1']],
    ['is resumed while paused', [bad(2), undone(2), rolledBack], ['rollback 2>1']],
    ['is resumed, and fails again', [undone(2), busy(2), bad(2), undone(2, 5)], ['rollback 2>1', 'rollback 2>1']],
    ['is resumed, and succeeds', [undone(2), ok(2)], ['rollback 2>1', 'recovery 2']],
    ['cannot roll back', [undone(2), { ...undone(2), ...bad(1) }], ['rollback 2>1', 'failure 1']],
    ['is rolled back by hand', [ok(2), byHand(2), byHand(3)], ['revision 2', 'rollback 2>1']],
    ['is resumed after that', [ok(2), byHand(2), ok(2)], ['revision 2', 'rollback 2>1', 'revision 2']],
    ['is mended by a rollback', [bad(2), byHand(2)], ['failure 2', 'rollback 2>1', 'recovery 1']],
    ['waits for approval', [waits(2, 'AwaitingApproval'), ok(1), waits(2, 'OutsideWindow')], ['pending 2']],
    ['gets another change', [waits(2, 'AwaitingApproval'), waits(3, 'AwaitingApproval')], ['pending 2', 'pending 3']],
    [
      'waits to return to what it ran',
      [0, 1, 2].map(() => ({ ...waits(3, 'AwaitingApproval', { id: 'digest-1' }), ...bad(2) })),
      ['failure 2', 'pending 3'],
    ],
    ['waits for a near window', [waits(2, 'OutsideWindow', { nextWindow: inMinutes(14) })], []],
    ['waits for a far window', [waits(2, 'OutsideWindow', { nextWindow: inMinutes(15) })], ['pending 2']],
    ['waits for its soak', [waits(2, 'Soaking')], []],
  ])('%s', ([, statuses, expected]) => {
    const world = new World([entry('slack')], [], { ...UNDOING }).set('shop', ...statuses);
    expect(world.all()).toEqual(expected.map((text) => text.replace(' ', ' shop ')));
  });

  test.for<[Notification[], string[]]>([
    [[entry('slack', { events: ['failure'] })], ['failure shop 2>1']],
    [[entry('slack', { events: ['failure', 'rollback'] })], ['rollback shop 2>1']],
    [[entry('slack', { events: ['failure'] }), entry('slack', { events: ['rollback'] })], ['rollback shop 2>1']],
    [[entry('slack', { events: ['revision'] })], []],
    [[entry('webhook')], ['failure shop 2', 'rollback shop 2>1']],
  ])('rollbackOnFailure, for %j', ([entries, expected]) => {
    expect(new World(entries, [], { ...UNDOING }).set('shop', bad(2), undone(2)).all()).toEqual(expected);
  });

  test.for<[string, AppStatus[], string[]]>([
    ['a commit that changes nothing', [ok(2, 'digest-1')], ['2 success']],
    ['a failure to fetch', [bad(1, 'fetch: no answer')], []],
    ['a rollback by hand', [ok(2), byHand(2), byHand(3)], ['2 success', '2 failure', '1 success']],
    ['a resume that waits', [ok(2), byHand(2), approval(2)], ['2 success', '2 failure', '1 success']],
    ['a resume that succeeds', [undone(2), ok(2)], ['2 failure', '2 failure', '2 success']],
    [
      'a slow rollback',
      [undone(2), { ...undone(2), ...bad(1) }, undone(2)],
      ['2 failure', '2 failure', '1 failure', '1 success'],
    ],
    ['removals that wait', [waits(2, 'AwaitingApproval', { id: 'prune-1' })], []],
    ['an approval', [approval(2), busy(2), bad(1, 'fetch: no answer'), ok(2)], ['2 pending', '2 success']],
    ['another change that waits', [approval(2), approval(3)], ['2 pending', '3 pending', '2 skipped']],
    ['another change that is deployed', [approval(2), ok(3)], ['2 pending', '3 success', '2 skipped']],
    ['another change that fails', [approval(2), bad(3)], ['2 pending', '3 failure', '2 skipped']],
    ['a force push', [approval(2), ok(1)], ['2 pending', '2 skipped']],
    [
      'a newer commit with the same change',
      [approval(2), waits(3, 'AwaitingApproval', { id: 'digest-2' }), ok(3, 'digest-2')],
      ['2 pending', '3 success', '2 success'],
    ],
  ])('commit statuses after %s', ([, statuses, expected]) => {
    expect(new World([entry('github')]).set('shop', ...statuses).statuses()).toEqual(expected);
  });

  test.for<[Notification['events'], AppStatus[], string[]]>([
    [['revision'], [ok(2), byHand(2)], ['2 success', '2 failure', '1 success']],
    [['revision'], [bad(2), undone(2)], []],
    [['pending'], [approval(2), ok(2), ok(3)], ['2 pending', '2 success']],
    [['failure'], [approval(2), ok(2), bad(3), ok(3)], ['3 failure']],
  ])('commit statuses for the events %j do not stay wrong (%#)', ([events, statuses, expected]) => {
    expect(new World([entry('github', { events })]).set('shop', ...statuses).statuses()).toEqual(expected);
  });

  test('no commit stays pending for an App that is deleted', () => {
    const world = new World([entry('github')]).set('shop', approval(2));
    configure(world.state, 'team/shop', undefined, 0);
    expect([world.statuses(), world.state.channels.flatMap(({ entries }) => entries)]).toEqual([
      ['2 pending', '2 skipped'],
      [],
    ]);
  });
});

function withDeploys(status: AppStatus, numbers: number[], fields: object = {}): App {
  const rest = { time: '', timeoutFrom: 0, release: '', recipe: '', phase: 'Deployed', kind: 'upgrade', ...fields };
  const helm = { releaseRevision: 1, renderedAs: { revision: 1, isUpgrade: true } };
  const deploys = numbers.map((number) => ({ number, revision: commit(number), ...rest, ...helm }));
  const app = shop({}, status);
  app.metadata.annotations = { [ANNOTATION.record]: JSON.stringify({ version: 1, target: '', scopes: [], deploys }) };
  return app;
}

test('a rollback names the deploy that it undid, and fails every commit since its target', () => {
  const app = withDeploys({ ...ok(1), ...hold('Rollback', 5, 4) }, [3, 2, 1]);
  const [event] = eventsOf({ failed: false, revision: commit(4) }, app, 0).events;
  expect(event).toMatchObject({ revision: commit(3), undone: [3, 2, 4].map(commit) });
});

test('a rollback says who asked for it before it has ended', () => {
  const causes = [{ kind: 'Rollback', user: 'ann' }];
  const app = withDeploys({ ...busy(1), ...hold('Rollback', 2) }, [3, 2, 1], { causes });
  const [event] = eventsOf({ failed: false }, app, 0).events;
  expect(event && messageOf(app, 'rollback', event, ORIGIN).trigger).toBe('a rollback by ann');
});

test.for([ok(1), bad(2), undone(2), byHand(2), waits(2, 'AwaitingApproval'), { ...bad(2), ...busy(2) }])(
  'an upgrade sends nothing again (%#)',
  (status) => {
    const next = status.conditions?.[0]?.type === 'Reconciling' ? bad(2) : status;
    expect(eventsOf(baselineOf(shop({}, status)), shop({}, next), 0).events).toEqual([]);
  },
);

test('keying the digest of a deployed release is no event', () => {
  const digest = '0'.repeat(32);
  const keyed = shop({}, ok(1, Key.temporary().keyed(digest)));
  expect(eventsOf(baselineOf(shop({}, ok(1, digest))), keyed, 0).events).toEqual([]);
});

test.for([
  [2, 0],
  [3, 1],
])(
  'after the id of the change that waited at commit 2 is keyed, commit %i gives %i events',
  ([revision = 0, count]) => {
    const id = '0'.repeat(32);
    const keyed = shop({}, waits(revision, 'AwaitingApproval', { id: Key.temporary().keyed(id) }));
    expect(eventsOf(baselineOf(shop({}, waits(2, 'AwaitingApproval', { id }))), keyed, 0).events.length).toBe(count);
  },
);

describe('children', () => {
  const HUNDRED = Array.from({ length: 100 }, (_, index) => `c${index}`);
  const SLACK = [entry('slack', { children: true })];
  const child = (name: string, health: Component['health'] = 'Failed'): Component => object('App', name, health);

  test.for<[string, AppStatus[], string]>([
    ['fail', [bad(2)], 'failure 100 2'],
    ['deploy', [busy(2), ok(2)], 'revision 100 2'],
    ['wait', [waits(2, 'AwaitingApproval')], 'pending 100 2'],
    ['are rolled back', [bad(2), undone(2)], 'rollback 100 2>1'],
  ])('a hundred that %s over two minutes make one message', ([, statuses, expected]) => {
    const world = new World(SLACK, HUNDRED, Object.fromEntries(HUNDRED.map((name) => [name, UNDOING.shop])));
    for (const [index, name] of HUNDRED.entries()) world.set(name, ...statuses).pass(index % 20 ? 0 : 25_000);
    expect(world.all()).toEqual([expected]);
  });

  test('a lone failure waits 3 s, or 30 s while another child is busy, and a late one follows', () => {
    const calm = new World(SLACK, ['a', 'b']).set('a', bad(1)).pass(MINUTE);
    const hectic = new World(SLACK, ['a', 'b']).set('b', busy(1)).set('a', bad(1)).pass(MINUTE).set('b', bad(1));
    expect(hectic.all()).toEqual(['failure a 1', 'failure b 1']);
    expect([calm.sent[0]?.at, hectic.sent[0]?.at]).toEqual([3000, 30_000]);
  });

  test('failures that never stop coming are sent after three minutes', () => {
    const world = new World(SLACK, HUNDRED);
    for (const name of HUNDRED.slice(0, 12)) world.set(name, bad(2)).pass(20_000);
    expect([world.all(), world.sent[0]?.at]).toEqual([['failure 9 2', 'failure 3 2'], 3 * MINUTE]);
  });

  test.for<[string, AppStatus[], string[]]>([
    ['a deploy that is undone', [ok(2), byHand(2)], ['rollback a 2>1']],
    ['a change that is approved', [approval(2), busy(2)], []],
    ['a change that another replaces', [approval(2), approval(3)], ['pending a 3']],
    ['a change whose source is down', [approval(2), bad(1, 'fetch: no answer')], ['pending a 2', 'failure a 1']],
    ['a recovery that a deploy follows', [bad(2), ok(1), ok(3)], ['failure a 2', 'recovery a 3']],
  ])('the message of %s is still true when it has waited for the others', ([, statuses, expected]) => {
    const world = new World(SLACK, ['a', 'b']).set('b', busy(2));
    for (const status of statuses) world.set('a', status).pass(10_000);
    expect(world.all()).toEqual(expected);
  });

  test('a commit that a child fails at is no success, also if `events` leaves failures out', () => {
    const world = new World([entry('github', { children: true, events: ['revision'] })], ['a']);
    expect(world.set('shop', ok(2)).set('a', undone(2)).statuses()).toEqual([]);
  });

  test('children that are rolled back one by one recover in one message', () => {
    const world = new World(SLACK, ['a', 'b', 'c', 'slow']);
    for (const name of ['a', 'b', 'c']) world.set(name, bad(2));
    world.pass(MINUTE).set('slow', busy(2));
    for (const name of ['a', 'b', 'c']) world.set(name, byHand(2)).pass(35_000);
    world.set('slow', ok(1));
    expect(world.all().slice(1)).toEqual(['rollback a 2>1', 'rollback b 2>1', 'rollback c 2>1', 'recovery 3 1']);
  });

  test('two commits make two messages', () => {
    const world = new World(SLACK, ['a', 'b', 'c']).set('a', bad(2)).set('b', bad(3)).set('c', bad(2));
    expect(world.all().sort()).toEqual(['failure 2 2', 'failure b 3']);
  });

  test.for<[string, (world: World) => unknown, string[]]>([
    [
      'a child, and its recovery, are not told',
      (w) =>
        w
          .set('a', bad(1))
          .set('shop', failedBy(1, child('a')))
          .pass(MINUTE)
          .set('a', ok(1))
          .set('shop', ok(1)),
      ['failure a 1', 'recovery a 1'],
    ],
    [
      'a child that times out later is not told',
      (w) =>
        w
          .set('a', busy(1))
          .set('shop', failedBy(1, child('a', 'Progressing')))
          .pass(MINUTE)
          .set('a', bad(1)),
      ['failure a 1'],
    ],
    [
      'a child that never fails is told',
      (w) => w.set('a', busy(1)).set('shop', failedBy(1, child('a', 'Progressing'))),
      ['failure shop 1'],
    ],
    ['an App that is not covered is told', (w) => w.set('shop', failedBy(1, child('remote'))), ['failure shop 1']],
    [
      'a child, and then of its own object, is told apart',
      (w) => w.set('a', bad(1)).set('shop', failedBy(1, child('a')), failedBy(1, object('Pod', 'p', 'Failed'))),
      ['failure shop 1', 'failure a 1'],
    ],
  ])("a parent's failure because of %s", ([, act, expected]) => {
    const world = new World(SLACK, ['a']);
    act(world);
    expect(world.all()).toEqual(expected);
  });

  test("a child's own entry for the same receiver replaces the parent's, for its events", () => {
    const own = { a: { notifications: [entry('slack', { events: ['failure'] })] } };
    expect(new World(SLACK, ['a'], own).set('a', bad(1), ok(1)).all()).toEqual(['recovery a 1']);
  });

  test("a commit has one status, which waits for the slowest child and ignores other repositories'", () => {
    const foreign = { c: { fetch: [{ git: { url: 'https://example.com/team/shop.git' } }] } };
    const world = new World([entry('github', { children: true })], ['a', 'b', 'c'], foreign);
    world
      .set('shop', ok(2))
      .set('a', ok(2))
      .set('b', busy(2))
      .set('c', bad(3))
      .pass(5 * MINUTE);
    world.set('b', bad(2)).set('a', bad(2), ok(2)).pass(MINUTE);
    expect(world.sent.map(statusOf)).toMatchObject([
      { name: 'towline/team/shop', description: 'team/b: Failed on prod: Unhealthy' },
    ]);
    expect(world.set('b', ok(2)).all()).toEqual(['failure b 2', 'recovery shop 2']);
  });

  test('a commit fails for a child that the parent still waits for only once the children have settled', () => {
    const world = (): World =>
      new World([entry('github', { children: true })], ['a'])
        .set('a', bad(2))
        .set('shop', ok(2), failedBy(3, child('a')));
    expect(world().pass(MINUTE).set('a', ok(3)).set('shop', ok(3)).all()).toEqual(['failure a 2', 'recovery shop 3']);
    expect(world().set('a', undone(2)).all().at(-1)).toBe('failure shop 3');
  });

  test('a commit that mends a child does not fail while its ancestors have yet to notice', () => {
    const world = (): World =>
      new World([entry('github', { children: true })], ['middle', 'a'])
        .set('a', bad(2))
        .set('middle', failedBy(3, child('a')))
        .set('shop', failedBy(3, child('middle')))
        .set('a', ok(3))
        .pass(MINUTE);
    const recovered = world().set('middle', ok(3)).pass(MINUTE).set('shop', ok(3));
    expect(recovered.statuses()).toEqual(['2 failure', '3 success']);
    const stuck = world();
    expect([stuck.statuses(), stuck.sent[1]?.at]).toEqual([['2 failure', '3 failure'], 10 * MINUTE]);
  });
});

test.for<[string, (world: World) => void]>([
  ['it recovers', (world) => void world.set('a', ok(3))],
  ['it is deleted', ({ state }) => forget(state, 'team/a', 0)],
  ['its parent is deleted', ({ state }) => configure(state, 'team/shop', undefined, 0)],
  ['the entry is removed', ({ state }) => configure(state, 'team/shop', shop(), 0)],
  ['`children` is', ({ state }) => configure(state, 'team/shop', shop({ notifications: [entry('alertmanager')] }), 0)],
])('an alert fires for a child that had failed before, and after a restart ends when %s', ([, end]) => {
  const world = new World([entry('alertmanager', { children: true, events: ['failure'] })]).set('a', bad(2), bad(2));
  world.restart();
  expect(Object.keys(world.state.channels[0]?.firing ?? {})).toEqual(['team/a']);
  end(world);
  expect(world.pass(0).sent.map(({ failed }) => failed)).toEqual([true, false]);
  expect(world.state.channels.flatMap(({ firing }) => Object.keys(firing))).toEqual([]);
});

test.for(['webhook', 'alertmanager', 'github'] as const)(
  'whatever the children do, %s ends up right, and restarts change nothing',
  (type) => {
    const names = ['a', 'b', 'c', 'd'];
    for (let run = 1; run <= 25; run++) {
      let seed = run;
      const below = (limit: number): number => (seed = (seed * 48_271) % 2_147_483_647) % limit;
      const [steady, restarted] = [0, 1].map(() => new World([entry(type, { children: true })], names)) as [
        World,
        World,
      ];
      /** By `NAME REVISION`, and by name: whether the last result is a failure. */
      const results = new Map<string, boolean>();
      let [revision, failures] = [2, 0];
      const lastFailure = new Map<string, number>();
      for (let step = 0; step < 25; step++) {
        revision = Math.min(9, revision + Number(below(5) === 0));
        const [name = '', make = busy, pauseMs = 0] = [
          names[below(4)],
          [ok, bad, busy][below(3)],
          [0, 2000, 40_000][below(3)],
        ];
        for (const world of [steady, restarted]) world.set(name, make(revision)).pass(pauseMs);
        restarted.restart();
        if (make === busy) continue;
        if (make === bad && lastFailure.get(name) !== revision) failures++;
        lastFailure.set(name, make === bad ? revision : 0);
        results.set(`${name} ${revision}`, make === bad).set(name, make === bad);
      }
      expect(restarted.all(), `seed ${run}`).toEqual(steady.all());
      const told = new Map<string, boolean>();
      for (const { app, group, failed, revision: of = '' } of steady.sent) {
        if (type === 'github') told.set(of.slice(0, 1), failed);
        else for (const { name } of group?.apps ?? [app]) told.set(name, failed);
      }
      if (type === 'github') {
        const commits = [...new Set([...results.keys()].flatMap((key) => key.split(' ').slice(1)))];
        const hasFailed = (one: string): boolean => names.some((name) => results.get(`${name} ${one}`));
        expect(told, `seed ${run}`).toEqual(new Map(commits.map((one) => [one, hasFailed(one)])));
        continue;
      }
      const counts = steady.sent.map(({ failed, group }) => (failed ? (group?.count ?? 1) : 0));
      expect(
        counts.reduce((a, b) => a + b, 0),
        `seed ${run}`,
      ).toBe(failures);
      expect(
        names.filter((name) => told.get(name)),
        `seed ${run}`,
      ).toEqual(names.filter((name) => results.get(name)));
    }
  },
);
