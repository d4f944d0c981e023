import fc from 'fast-check';
import { createTask } from 'node-cron';
import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { DeployEntry } from '../../../src/api/record.ts';
import type { DeployWindow } from '../../../src/api/spec/gates.ts';
import type { AppStatus, Pending } from '../../../src/api/status.ts';
import { Timetable } from '../../../src/app/gates/timetable.ts';
import { rollbackTargetOf, withDeploy } from '../../../src/app/history.ts';
import { endsHold } from '../../../src/app/hold.ts';
import { nextStatus, type Observation } from '../../../src/app/status/status.ts';
import { deployEnding } from '../../../src/client/endings.ts';
import { SEEDED } from '../apply/objects.ts';

const allow = (cron: string, timeZone = 'UTC'): DeployWindow => ({ kind: 'allow', cron, timeZone });
const deny = (cron: string): DeployWindow => ({ ...allow(cron), kind: 'deny' });
const OFFICE = allow('* 9-16 * * 1-5', 'Europe/Berlin');

test.for<[string, DeployWindow[], string, string | undefined]>([
  ['in its last minute', [OFFICE], '2026-03-27T15:59:30Z', '2026-03-27T15:59:30Z'],
  ['over a weekend that moves the clocks', [OFFICE], '2026-03-27T16:00Z', '2026-03-30T07:00Z'],
  ['at an hour that the clocks skip', [allow('30 2 * * *', 'Europe/Berlin')], '2026-03-28T12:00Z', '2026-03-30T00:30Z'],
  [
    'on a day that has begun only there',
    [allow('* * * * mon', 'Pacific/Auckland')],
    '2026-07-04T00:00Z',
    '2026-07-05T12:00Z',
  ],
  ['after a deny window', [OFFICE, deny('* * 24-31 12 *')], '2026-12-24T10:00Z', '2027-01-01T08:00Z'],
  ['with only deny windows', [deny('0-29 * * * *')], '2026-01-01T10:10Z', '2026-01-01T10:30Z'],
  ['never', [OFFICE, deny('* * * * *')], '2026-01-01T00:00Z', undefined],
])('windows open %s', ([, windows, now, opening]) => {
  expect(new Timetable(windows).nextOpening(Date.parse(now))).toBe(opening && Date.parse(opening));
});

test('a window is open exactly when node-cron matches the minute', () => {
  const crons = ['*/2 9-16 * * 1-5', '0-40 */3 1-15 * *', '* 0-3,22-23 * 3,10,11 0,6'];
  const zones = ['UTC', 'America/St_Johns', 'Australia/Lord_Howe'];
  const minutes = fc.integer({ min: 29_450_000, max: 30_000_000 });
  const agree = (cron: string, timezone: string, minute: number): void => {
    const [task, now] = [createTask(cron, () => undefined, { timezone }), minute * 60_000];
    void task.destroy();
    expect(new Timetable([allow(cron, timezone)]).nextOpening(now) === now).toBe(task.match(new Date(now)));
  };
  fc.assert(fc.property(fc.constantFrom(...crons), fc.constantFrom(...zones), minutes, agree), {
    ...SEEDED,
    numRuns: 60,
  });
});

test.for(['61 * * * *', '0-99999999999 * * * *', '* * * * someday', '*/0 * * * *'])(
  'the pattern %s is refused',
  (cron) => {
    expect(() => new Timetable([OFFICE, allow(cron)])).toThrow('spec.windows[1].cron');
  },
);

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
    let deploys: DeployEntry[] = [];
    for (const [index, succeeded] of results.entries()) {
      const begun = { revision: '', release: `${index}`, recipe: '', time: '', render: { digest: `${index}` } };
      const [entry, ...earlier] = withDeploy(deploys, {}, begun);
      deploys = [{ ...entry, succeeded }, ...earlier];
      expect(deploys).toHaveLength(Math.min(10, index + 1));
      expect(rollbackTargetOf(deploys, {})?.number ?? 0).toBe(results.slice(0, index).lastIndexOf(true) + 1);
    }
  };
  const mostlyFailing = fc.nat(7).map((roll) => roll === 0);
  fc.assert(fc.property(fc.array(mostlyFailing, { maxLength: 30, size: 'max' }), play), SEEDED);
});

const WEB = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const PENDING: Pending = { id: 'new', revision: 'b', reason: 'AwaitingApproval', summary: '', changes: [] };
const PROGRESS = { outcome: { phase: 'Reconciling', reason: 'Progressing', message: '' } } as const;

test.for<[string, Partial<Observation>, wanted: string | undefined, result: string | undefined]>([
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
  const observation: Observation = { generation: 1, outcome: { phase: 'ReconcileSucceeded', digest: 'old' }, ...seen };
  const status: AppStatus = nextStatus({}, observation, (text) => text, new Date());
  const spec = { serviceAccountName: 'a', fetch: [{ git: { url: 'https://example.com/a.git' } }] };
  expect(deployEnding({ metadata: { generation: 1 }, spec, status } as App, wanted)?.result).toBe(result);
});
