import { LRUCache } from 'lru-cache';
import { createTask, validateDetailed, type ParsedFields } from 'node-cron';
import { Failure } from '../../api/failure.ts';
import type { DeployWindow } from '../../api/spec/gates.ts';

const MINUTE_MS = 60_000;
const DAY_MINUTES = 24 * 60;
const DAY_MS = DAY_MINUTES * MINUTE_MS;
const HORIZON_DAYS = 366;

/** A set of minutes of one day, as bits: bit 0 is 00:00. Searching whole days is what makes a year cheap. */
type Minutes = bigint;
const WHOLE_DAY: Minutes = (1n << BigInt(DAY_MINUTES)) - 1n;

/** A function of the number of days since 1970. */
type ByDay<T> = (day: number) => T;

/** A part of a UTC day during which a time zone is `offset` minutes ahead of UTC. */
interface Span {
  offset: number;
  minutes: Minutes;
}

// Intl and node-cron take microseconds to answer about one day, so all Apps share their answers.
const zones = new LRUCache<string, ByDay<Span[]>>({ max: 1000, memoMethod: spansOfZone });
const specialDays = new LRUCache<string, ByDay<boolean>>({ max: 1000, memoMethod: daysOfPattern });

/**
 * When the windows next let a deploy start: `now` if they are open, and undefined if they stay closed for a year.
 * Throws a Failure for an invalid window.
 */
export function nextOpening(windows: readonly DeployWindow[], now: number): number | undefined {
  const parsed = windows.map((window, index) => ({ ...window, on: minutesOf(window, `spec.windows[${index}]`) }));
  const allow = parsed.filter(({ kind }) => kind === 'allow');
  const deny = parsed.filter(({ kind }) => kind === 'deny');
  const today = Math.floor(now / DAY_MS);
  const restOfToday = minutesFrom(Math.floor(now / MINUTE_MS) % DAY_MINUTES);
  for (let day = today; day <= today + HORIZON_DAYS; day++) {
    let open = allow.length === 0 ? WHOLE_DAY : allow.reduce((union, { on }) => union | on(day), 0n);
    if (day === today) open &= restOfToday;
    if (day === today + HORIZON_DAYS) open &= ~restOfToday;
    for (const { on } of deny) if (open !== 0n) open ^= open & on(day);
    if (open !== 0n) return Math.max(now, day * DAY_MS + earliestOf(open) * MINUTE_MS);
  }
  return undefined;
}

/** The minutes of each UTC day that belong to a window. */
function minutesOf({ cron, timeZone }: DeployWindow, where: string): ByDay<Minutes> {
  const fields = parseCron(cron, `${where}.cron`);
  const spansOn = zoneNamed(timeZone, `${where}.timeZone`);
  const matchesDay = dayMatcherOf(fields);
  const hourly = fields.minute.reduce((union, minute) => union | (1n << BigInt(minute)), 0n);
  const daily = fields.hour.reduce((union, hour) => union | (hourly << BigInt(hour * 60)), 0n);
  // A UTC day overlaps two local days: the end of one and the start of the next.
  const overlapsAt = memoize((offset) => {
    const shift = BigInt((offset + DAY_MINUTES) % DAY_MINUTES);
    return { end: daily >> shift, start: (daily << (BigInt(DAY_MINUTES) - shift)) & WHOLE_DAY };
  });
  return (day) =>
    spansOn(day).reduce((union, { offset, minutes }) => {
      const localDay = offset < 0 ? day - 1 : day;
      const { end, start } = overlapsAt(offset);
      return union | (minutes & ((matchesDay(localDay) ? end : 0n) | (matchesDay(localDay + 1) ? start : 0n)));
    }, 0n);
}

function parseCron(cron: string, where: string): ParsedFields {
  // node-cron expands a range before it checks the bounds.
  if (/\d{3}/.test(cron)) throw invalid(where, 'no field takes a number above 59');
  const { fields, errors } = validateDetailed(cron);
  if (fields === undefined) throw invalid(where, errors[0]?.message ?? 'is no cron pattern');
  return fields;
}

function dayMatcherOf({ dayOfMonth, month, dayOfWeek }: ParsedFields): ByDay<boolean> {
  // Values such as `L`, `15W` and `2#1` are left to node-cron.
  const specialOfMonth = dayOfMonth.filter(isSpecial).map((value) => specialDays.memo(`0 0 ${value} * *`));
  const specialOfWeek = dayOfWeek.filter(isSpecial).map((value) => specialDays.memo(`0 0 * * ${value}`));
  return (day) => {
    const date = dateOf(day);
    return (
      month.includes(date.month) &&
      (dayOfMonth.includes(date.dayOfMonth) || specialOfMonth.some((matches) => matches(day))) &&
      (dayOfWeek.includes(date.dayOfWeek) || specialOfWeek.some((matches) => matches(day)))
    );
  };
}

const isSpecial = (value: number | string): boolean => typeof value === 'string';

const dateOf = memoize((day) => {
  const date = new Date(day * DAY_MS);
  return { month: date.getUTCMonth() + 1, dayOfMonth: date.getUTCDate(), dayOfWeek: date.getUTCDay() };
});

function daysOfPattern(cron: string): ByDay<boolean> {
  const task = createTask(cron, () => undefined, { timezone: 'UTC' });
  // Destroying the task takes it off node-cron's global list. It can still match dates.
  void task.destroy();
  return memoize((day) => task.match(new Date(day * DAY_MS)));
}

function zoneNamed(timeZone: string, where: string): ByDay<Span[]> {
  try {
    return zones.memo(timeZone);
  } catch {
    throw invalid(where, `there is no time zone ${timeZone}`, 'Use an IANA name, such as Europe/Berlin.');
  }
}

/** A day has one span, or two if the clocks change during it. */
function spansOfZone(timeZone: string): ByDay<Span[]> {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const offsetAt = (time: number): number => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  };
  const offsetAtMidnight = memoize((day) => offsetAt(day * DAY_MS));
  return memoize((day) => {
    const [before, after] = [offsetAtMidnight(day), offsetAtMidnight(day + 1)];
    if (before === after) return [{ offset: before, minutes: WHOLE_DAY }];
    const changed = minutesFrom(firstMinuteWhere((minute) => offsetAt(day * DAY_MS + minute * MINUTE_MS) === after));
    return [
      { offset: before, minutes: WHOLE_DAY ^ changed },
      { offset: after, minutes: changed },
    ];
  });
}

/** Binary search for the minute of a day from which `holds` is true. */
function firstMinuteWhere(holds: (minute: number) => boolean): number {
  let [low, high] = [0, DAY_MINUTES];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function minutesFrom(first: number): Minutes {
  return (WHOLE_DAY << BigInt(first)) & WHOLE_DAY;
}

function earliestOf(minutes: Minutes): number {
  return firstMinuteWhere((minute) => BigInt.asUintN(minute + 1, minutes) !== 0n);
}

function memoize<T>(compute: (key: number) => T): (key: number) => T {
  const known = new Map<number, T>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = compute(key)));
    return value;
  };
}

function invalid(where: string, cause: string, hint?: string): Failure {
  return new Failure({ stage: 'spec', reason: 'InvalidWindow', where, cause, hint, terminal: true });
}
