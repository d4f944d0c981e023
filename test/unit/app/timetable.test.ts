import fc from 'fast-check';
import { createTask } from 'node-cron';
import { expect, test } from 'vitest';
import type { DeployWindow } from '../../../src/api/spec/gates.ts';
import { nextOpening } from '../../../src/app/gates/timetable.ts';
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
  expect(nextOpening(windows, Date.parse(now))).toBe(opening && Date.parse(opening));
});

test('a window is open exactly when node-cron matches the minute', () => {
  const crons = ['*/2 9-16 * * 1-5', '0-40 */3 1-15 * *', '* 0-3,22-23 * 3,10,11 0,6'];
  const zones = ['UTC', 'America/St_Johns', 'Australia/Lord_Howe'];
  const minutes = fc.integer({ min: 29_450_000, max: 30_000_000 });
  const agree = (cron: string, timezone: string, minute: number): void => {
    const [task, now] = [createTask(cron, () => undefined, { timezone }), minute * 60_000];
    void task.destroy();
    expect(nextOpening([allow(cron, timezone)], now) === now).toBe(task.match(new Date(now)));
  };
  fc.assert(fc.property(fc.constantFrom(...crons), fc.constantFrom(...zones), minutes, agree), {
    ...SEEDED,
    numRuns: 60,
  });
});

test.for(['61 * * * *', '0-99999999999 * * * *', '* * * * someday', '*/0 * * * *'])(
  'the pattern %s is refused',
  (cron) => {
    expect(() => nextOpening([OFFICE, allow(cron)], 0)).toThrow('spec.windows[1].cron');
  },
);

test('an unknown time zone is refused', () => {
  expect(() => nextOpening([allow('* * * * *', 'Mars/Olympus')], 0)).toThrow('spec.windows[0].timeZone');
});

test('the search ends after 366 days, to the minute', () => {
  const leapDay = [allow('0 12 29 2 *')];
  expect(nextOpening(leapDay, Date.parse('2027-02-28T12:00Z'))).toBeUndefined();
  expect(nextOpening(leapDay, Date.parse('2027-02-28T12:01Z'))).toBe(Date.parse('2028-02-29T12:00Z'));
});

const MINUTE_MS = 60_000;
const ORACLE_MINUTES = 36 * 60;

/** Asks node-cron about each minute. That is slow, so the oracle gives up after a day and a half. */
function oracle(windows: DeployWindow[], now: number): number | undefined {
  const tasks = windows.map(({ kind, cron, timeZone }) => {
    const task = createTask(cron, () => undefined, { timezone: timeZone });
    void task.destroy();
    return { kind, task };
  });
  const hasAllow = windows.some(({ kind }) => kind === 'allow');
  for (let ahead = 0; ahead < ORACLE_MINUTES; ahead++) {
    const date = new Date((Math.floor(now / MINUTE_MS) + ahead) * MINUTE_MS);
    const isIn = (wanted: string): boolean => tasks.some(({ kind, task }) => kind === wanted && task.match(date));
    if ((!hasAllow || isIn('allow')) && !isIn('deny')) return Math.max(now, date.getTime());
  }
  return undefined;
}

test.for([
  ['Europe/Berlin', '2026-03-29T01:00Z'],
  ['Europe/Berlin', '2026-10-25T01:00Z'],
  ['America/St_Johns', '2026-11-01T04:30Z'],
  ['America/Santiago', '2026-09-06T04:00Z'],
  ['America/Santiago', '2026-04-05T03:00Z'],
  ['Atlantic/Azores', '2026-10-25T01:00Z'],
  ['Australia/Lord_Howe', '2026-10-03T15:30Z'],
  ['Pacific/Chatham', '2026-04-04T14:00Z'],
] as const)('the opening is that of a search by the minute, as the clocks of %s change at %s', ([zone, change]) => {
  const days = ['* * *', '* * 0', '* * 1-6', '1-5,29 * *', '* 3,4,10 *', 'L,L-2 * *', '1W * *', '* * 0L,0#1'];
  const window = fc.record({
    kind: fc.constantFrom('allow', 'deny'),
    cron: fc
      .tuple(
        fc.constantFrom('*', '*', '0', '59', '15-44', '*/7'),
        fc.constantFrom('*', '0', '1', '2', '3', '23', '0-2', '3-23'),
        fc.oneof(fc.constant('* * *'), fc.constantFrom(...days)),
      )
      .map((fields) => fields.join(' ')),
    timeZone: fc.constantFrom(zone, zone, zone, 'UTC', 'Asia/Kathmandu'),
  });
  const seconds = fc.integer({ min: -6 * 3600, max: 3600 });
  const agree = (windows: DeployWindow[], second: number): void => {
    const now = Date.parse(change) + second * 1000;
    const limit = (Math.floor(now / MINUTE_MS) + ORACLE_MINUTES) * MINUTE_MS;
    expect(Math.min(nextOpening(windows, now) ?? limit, limit)).toBe(oracle(windows, now) ?? limit);
  };
  fc.assert(fc.property(fc.array(window, { minLength: 1, maxLength: 3 }), seconds, agree), {
    seed: SEEDED.seed + Date.parse(change) / MINUTE_MS,
    numRuns: 25,
  });
});
