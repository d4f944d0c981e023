import { createTask, validateDetailed } from 'node-cron';
import { Failure } from '../../api/failure.ts';
import type { DeployWindow } from '../../api/spec/gates.ts';

const MINUTE_MS = 60_000;
const DAY = 24 * 60;
const HORIZON = 366 * DAY;

/** Of a time in minutes since 1970. */
type OfMinute<T> = (minute: number) => T;

/** When an App's windows let a deploy start. The constructor throws a Failure for a window that makes no sense. */
export class Timetable {
  private readonly allow: OfMinute<boolean>[] = [];
  private readonly deny: OfMinute<boolean>[] = [];

  constructor(windows: readonly DeployWindow[]) {
    for (const [index, window] of windows.entries())
      this[window.kind].push(matcherOf(window, `spec.windows[${index}]`));
  }

  /** `now` if they are open, and undefined if they stay closed for a year. */
  nextOpening(now: number): number | undefined {
    const first = Math.floor(now / MINUTE_MS);
    for (let minute = first; minute < first + HORIZON; minute++) {
      const allowed = this.allow.length === 0 || this.allow.some((matches) => matches(minute));
      if (allowed && !this.deny.some((matches) => matches(minute))) return Math.max(now, minute * MINUTE_MS);
    }
    return undefined;
  }
}

/** node-cron formats a date for each match, which is too slow for a year of minutes. So it is asked only about days. */
function matcherOf({ cron, timeZone }: DeployWindow, where: string): OfMinute<boolean> {
  // node-cron spells a range out before it checks it.
  if (/\d{3}/.test(cron)) throw invalid(`${where}.cron`, 'no field takes a number above 59');
  const { fields, errors } = validateDetailed(cron);
  if (fields === undefined) throw invalid(`${where}.cron`, errors[0]?.message ?? 'is no cron pattern');
  const [minutes, hours] = [new Set(fields.minute), new Set(fields.hour)];
  const days = createTask(cron.replace(/^\S+ +\S+/, '0 0'), () => undefined, { timezone: 'UTC' });
  // That takes it off node-cron's global list. It was never started, and still matches.
  void days.destroy();
  const matchesDay = byDay((midnight) => days.match(new Date(midnight * MINUTE_MS)));
  const offsetAt = offsetsOf(timeZone, `${where}.timeZone`);
  return (minute) => {
    const local = minute + offsetAt(minute);
    return minutes.has(local % 60) && hours.has(Math.floor(local / 60) % 24) && matchesDay(local);
  };
}

/** How many minutes a zone is ahead of UTC. */
function offsetsOf(timeZone: string, where: string): OfMinute<number> {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw invalid(where, `there is no time zone ${timeZone}`, 'Use an IANA name, such as Europe/Berlin.');
  }
  const exact = (minute: number): number => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(minute * MINUTE_MS)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  };
  const steady = byDay((midnight) => (exact(midnight) === exact(midnight + DAY) ? exact(midnight) : undefined));
  return (minute) => steady(minute) ?? exact(minute);
}

/** Asks once for all minutes of a day, as long as they come in order. */
function byDay<T>(ask: OfMinute<T>): OfMinute<T> {
  let last: { midnight: number; answer: T } | undefined;
  return (minute) => {
    const midnight = minute - (minute % DAY);
    if (last?.midnight !== midnight) last = { midnight, answer: ask(midnight) };
    return last.answer;
  };
}

function invalid(where: string, cause: string, hint?: string): Failure {
  return new Failure({ stage: 'spec', reason: 'InvalidWindow', where, cause, hint, terminal: true });
}
