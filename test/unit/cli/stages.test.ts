import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { Pending } from '../../../src/api/status.ts';
import { shortVersion } from '../../../src/api/wording.ts';
import { nextStatus, type StatusUpdate } from '../../../src/app/status/status.ts';
import { promoteResult, pruneResult, syncResult, type RequestResult } from '../../../src/client/request-result.ts';
import { alertsOf } from '../../../src/client/view/alerts.ts';
import { summaryOf } from '../../../src/client/view/summary.ts';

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
