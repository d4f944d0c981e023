import { expect, onTestFinished, test, vi } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { Pending } from '../../../src/api/status.ts';
import { shortVersion } from '../../../src/api/wording.ts';
import { nextStatus, type StatusUpdate } from '../../../src/app/status/status.ts';
import { changesSinceDeploy } from '../../../src/cli/commands/diff/deployed-answers.ts';
import { tablePrinter } from '../../../src/cli/commands/inspect/table.ts';
import type { LocalRenderer } from '../../../src/cli/local/renderer.ts';
import { promoteResult, pruneResult, syncResult, type RequestResult } from '../../../src/client/request-result.ts';
import { alertsOf } from '../../../src/client/view/alerts.ts';
import { factsOf } from '../../../src/client/view/facts.ts';
import { summaryOf } from '../../../src/client/view/summary.ts';
import { withMetadata } from '../../support/manifests.ts';

const UNTIL = '2030-01-01T00:00:00Z';
const SOAKING = { revision: 'a', state: 'Soaking', until: UNTIL, message: `it soaks until ${UNTIL}` } as const;
const BEHIND_SOAK: Pending = { id: 'new', revision: 'b', reason: 'Soaking', summary: '1 to change', changes: [] };
const PRUNE: Pending = { id: 'prune-1', revision: 'a', reason: 'AwaitingApproval', summary: '', changes: [] };
const WAIT = 'waiting for staging to verify b';
const AWAITING = { promotion: { promotion: { message: WAIT } } };
const NEVER_DEPLOYED = { outcome: { phase: 'Reconciling', reason: 'AwaitingPromotion', message: WAIT } } as const;
const HOLD = { reason: 'Rollback', number: 3, rollbackTo: 1, revision: 'a', heldBack: 'b', since: UNTIL } as const;
const CHILD = { apiVersion: 'towline.dev/v1alpha1', kind: 'App', name: 'web' };

function appAfter(seen: Partial<StatusUpdate>): App {
  const update: StatusUpdate = { generation: 1, revision: 'a', outcome: { phase: 'ReconcileSucceeded' }, ...seen };
  return {
    apiVersion: CHILD.apiVersion,
    kind: 'App',
    metadata: { name: 'shop', namespace: 'prod', generation: 1 },
    spec: { serviceAccountName: 'a', fetch: [{ git: { url: 'https://example.com/a.git' } }] },
    status: nextStatus({}, update, (text) => text, new Date(0)),
  };
}

const prune = (app: App): RequestResult | undefined => pruneResult(app, PRUNE.id);

test.for<[string, typeof syncResult, Partial<StatusUpdate>, RegExp]>([
  ['sync of a deploy that soaks', syncResult, { promotion: { verification: SOAKING } }, /^Succeeded deployed a.*2030/],
  [
    'sync behind a soak',
    syncResult,
    { promotion: { verification: SOAKING }, pending: BEHIND_SOAK },
    /^Blocked .*2030.*shop -n prod --force$/,
  ],
  ['sync behind an earlier stage', syncResult, AWAITING, /^Blocked waiting for staging.* stays at a$/],
  [
    'sync that fails while earlier removals wait',
    syncResult,
    {
      pending: PRUNE,
      outcome: { phase: 'ReconcileFailed', failure: { stage: 'render', reason: 'EmptyRender', cause: 'no objects' } },
    },
    /^Failed render: no objects/,
  ],
  ['sync before any promotion', syncResult, NEVER_DEPLOYED, /^Blocked waiting for staging/],
  ['promote, with a newer revision behind it', promoteResult, AWAITING, /^Succeeded deployed a$/],
  [
    'a refused promote',
    promoteResult,
    { promotion: { promotion: { refusal: 'no such' } } },
    /^Failed nothing was promoted: no such$/,
  ],
  ['removals that have not begun', prune, { pending: PRUNE }, /^goes on/],
  ['removals under way', prune, { components: [{ ...CHILD, health: 'Progressing' }] }, /^goes on/],
  ['removals that have grown', prune, { pending: { ...PRUNE, id: 'prune-2' } }, /^Blocked/],
  ['removals on a held App', prune, { holdAndRequests: { hold: HOLD } }, /^Succeeded .*Nothing is left/],
  ['removals before a newer change', prune, { pending: BEHIND_SOAK }, /^Succeeded/],
  ['removals that a delete holds up', prune, { deferred: [{ ...CHILD, message: 'why' }] }, /waits: App web: why$/],
])('the result of %s', ([, resultOf, seen, expected]) => {
  const { result = 'goes on', message = '' } = resultOf(appAfter(seen)) ?? {};
  expect(`${result} ${message}`).toMatch(expected);
});

test.for<[Partial<StatusUpdate>, state: string, titles: string[]]>([
  [{}, 'Ready', []],
  [
    { promotion: { verification: SOAKING }, pending: BEHIND_SOAK },
    'Ready,Soaking',
    ['Not verified yet: a', 'Waiting for the soak to end: b'],
  ],
  [{ promotion: { verification: { ...SOAKING, state: 'Failed' } } }, 'Ready,Unverified', ['Not verified: a']],
  [{ ...NEVER_DEPLOYED, ...AWAITING }, 'Waiting,AwaitingPromotion', ['Waiting for staging to verify b']],
  [{ pending: PRUNE }, 'Ready,AwaitingApproval', ['Deployed, but removals wait for approval: a']],
])('the state and the alerts of %j', ([seen, expected, titles]) => {
  const app = appAfter(seen);
  const [{ state, marks }, alerts] = [summaryOf(app), alertsOf(app, app)];
  expect([[state, ...marks].join(), alerts.map(({ title }) => title)]).toEqual([expected, titles]);
  expect(JSON.stringify(alerts)).not.toContain('window');
});

test('an App that is being deleted neither soaks nor awaits a promotion', () => {
  const app = withMetadata(appAfter({ promotion: { verification: SOAKING, ...AWAITING.promotion } }), {
    deletionTimestamp: UNTIL,
  }) as App;
  expect([summaryOf(app).marks, alertsOf(app, app)]).toEqual([[], []]);
});

test('a revision that only waits is not called attempted', () => {
  const app = appAfter(NEVER_DEPLOYED);
  expect(factsOf(app, app).filter(({ value }) => value === 'a')).toMatchObject([
    { label: 'Waiting' },
    { label: 'Account' },
  ]);
});

test('a diff calls nothing new whose child a failed first deploy may have applied', async () => {
  const app = appAfter({ ...NEVER_DEPLOYED, components: [{ ...CHILD, health: 'Failed' }] });
  const answer = { kind: 'clusters', field: '', targetPath: 'a', value: [], digest: '', query: '' } as const;
  const added = async (stored?: App): Promise<unknown> =>
    (await changesSinceDeploy([{ ...answer, items: ['eu'] }], stored, {} as LocalRenderer, undefined))[0]?.added;
  expect([await added(), await added(app)]).toEqual([['eu'], undefined]);
});

test('each mention of what an App runs names its image', () => {
  const images = [`example.com/shop:1.2@sha256:${'ab'.repeat(32)}`];
  const app = appAfter({ promotion: { verification: { ...SOAKING, images }, ...AWAITING.promotion } });
  app.status = { ...app.status, history: [{ revision: 'a', images, result: 'Succeeded', generation: 1, time: UNTIL }] };
  expect(alertsOf(app, app)[0]?.title).toBe('Not verified yet: a with shop:1.2@abababa');
  expect(syncResult(app)?.message).toMatch(/stays at a with shop:1.2@abababa$/);
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  tablePrinter({ of: 'apps', namespaces: false, kinds: false, wide: false })([app]);
  expect(log.mock.lastCall?.[0]).toMatch(' a,shop:1.2@abababa ');
});

test('an image is shown without its registry, and with a short digest', () => {
  const images = [`example.com:5000/team/shop:1.2.3@sha256:${'ab'.repeat(32)}`];
  expect(shortVersion({ revision: 'c'.repeat(40), images })).toBe('ccccccc with shop:1.2.3@abababa');
});

test("a status field of an instance is not taken for the App's field of that name", () => {
  const app = appAfter({});
  const status = {
    conditions: app.status?.conditions,
    verification: 'by mail',
    pending: 3,
    promotion: { message: 'Sale' },
  };
  const instance = { apiVersion: 'example.com/v1', kind: 'Site', metadata: app.metadata, status };
  expect([alertsOf(instance, app), summaryOf(instance, app).marks]).toEqual([[], []]);
});
