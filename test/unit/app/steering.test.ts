import fc from 'fast-check';
import { expect, test } from 'vitest';
import { APP_API_VERSION, type App } from '../../../src/api/app.ts';
import type { Deploy, ReleaseState } from '../../../src/api/record.ts';
import type { AppStatus, Pending } from '../../../src/api/status.ts';
import { beginRelease, withCurrentDeploy } from '../../../src/app/decide/deploys.ts';
import { endsHold } from '../../../src/app/gates/hold.ts';
import { rollbackTargetOf, whyNoRollbackTarget } from '../../../src/app/history.ts';
import { nextStatus, type StatusUpdate } from '../../../src/app/status/status.ts';
import { deployResult } from '../../../src/client/request-result.ts';
import { wholeDescription } from '../../../src/client/view/summary.ts';
import { SEEDED } from '../apply/objects.ts';
import { appWith, candidate, factsOf } from './facts.ts';

const HELD = { revision: 'bad', files: 'f1', release: 'r1', recipe: 'spec', inputs: 'i1' };

test.for<[string, Partial<typeof HELD>, byPerson: boolean, afterFailure: boolean]>([
  ['a commit beside the App', { revision: 'next' }, false, false],
  ['a commit to the App', { revision: 'next', files: 'f2', release: 'r2', inputs: 'i2' }, true, true],
  ['a changed Secret with a commit beside the App', { revision: 'next', release: 'r2', inputs: 'i2' }, false, true],
  ['new values', { recipe: 'other', release: 'r2', inputs: 'i2' }, true, true],
  ['a changed Secret', { release: 'r2', inputs: 'i2' }, false, true],
  ['a chart that renders otherwise each time', { release: 'r2' }, false, false],
])('whether %s ends a hold', ([, change, ...ends]) => {
  expect([HELD, { ...HELD, failure: 'x' }].map((hold) => endsHold(hold, { ...HELD, ...change }))).toEqual(ends);
});

test('the record keeps at most ten deploys, and the last success to return to', () => {
  const play = (results: boolean[]): void => {
    let state: ReleaseState = {};
    for (const [index, succeeded] of results.entries()) {
      const begun = beginRelease(state, candidate(`${index}`), factsOf(appWith()));
      state = withCurrentDeploy(begun, { phase: succeeded ? 'Deployed' : 'Failed', render: { digest: `${index}` } });
      expect(state.deploys).toHaveLength(Math.min(10, index + 1));
      expect(rollbackTargetOf(state.deploys ?? [])?.number ?? 0).toBe(results.slice(0, index).lastIndexOf(true) + 1);
    }
  };
  const mostlyFailing = fc.nat(7).map((roll) => roll === 0);
  fc.assert(fc.property(fc.array(mostlyFailing, { maxLength: 30, size: 'max' }), play), SEEDED);
});

const STORED = { phase: 'Deployed', render: { digest: 'a' } } as const;

test.for<[string, earlier: Partial<Deploy>, current: Partial<Deploy>]>([
  ['no earlier deploy has succeeded', { ...STORED, phase: 'Failed' }, {}],
  ['no render is stored', { phase: 'Deployed' }, {}],
  ['equals what is deployed', STORED, {}],
  ['already rolled back to deploy 1', STORED, { rollbackTo: 1 }],
])('a rollback without a target says: %s', ([expected, earlier, current]) => {
  const { deploys: [base] = [] } = beginRelease({}, candidate('a'), factsOf(appWith()));
  const deploys = [
    { ...base, number: 2, ...current },
    { ...base, ...earlier },
  ] as Deploy[];
  expect([rollbackTargetOf(deploys), whyNoRollbackTarget(deploys)]).toEqual([
    undefined,
    expect.stringContaining(expected),
  ]);
});

test('the headline of an App that waits has the whole cause', () => {
  const message = `${'failed to pull: '.repeat(20)}no such host`;
  const outcome = { phase: 'Reconciling', reason: 'Progressing', message } as const;
  const status = nextStatus({}, { generation: 1, outcome }, (text) => text, new Date(0));
  expect(status.friendlyDescription).not.toContain('no such host');
  expect(wholeDescription(status.friendlyDescription ?? '', status)).toBe(`Reconciling: ${message}`);
});

const WEB = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const PENDING: Pending = { id: 'new', revision: 'b', reason: 'AwaitingApproval', summary: '', changes: [] };
const PROGRESS = { outcome: { phase: 'Reconciling', reason: 'Progressing', message: '' } } as const;

test.for<[string, Partial<StatusUpdate>, wanted: string | undefined, result: string | undefined]>([
  ['a success', {}, undefined, 'Succeeded'],
  ['a success of an earlier spec', { generation: 0 }, undefined, undefined],
  ['progress', PROGRESS, undefined, undefined],
  ['an object that recovers', { components: [{ ...WEB, health: 'Progressing' }] }, undefined, undefined],
  ['an object that has failed since', { components: [{ ...WEB, health: 'Failed' }] }, undefined, 'Failed'],
  ['a gate, while an earlier deploy goes on', { ...PROGRESS, pending: PENDING }, undefined, 'Blocked'],
  ['the approved deploy going on, with another waiting', { ...PROGRESS, pending: PENDING }, 'old', undefined],
  ['the approved deploy done, with another waiting', { pending: PENDING }, 'old', 'Succeeded'],
  ['an approved change that was overtaken', { pending: PENDING }, 'between', 'Blocked'],
])('what a command makes of %s', ([, seen, wanted, result]) => {
  const observation: StatusUpdate = { generation: 1, outcome: { phase: 'ReconcileSucceeded', digest: 'old' }, ...seen };
  const status: AppStatus = nextStatus({}, observation, (text) => text, new Date());
  const spec = { serviceAccountName: 'a', fetch: [{ git: { url: 'https://example.com/a.git' } }] };
  const metadata = { namespace: 'a', name: 'a', generation: 1 };
  const app: App = { apiVersion: APP_API_VERSION, kind: 'App', metadata, spec, status };
  expect(deployResult(app, wanted)?.result).toBe(result);
});
