import { setImmediate } from 'node:timers/promises';
import { Failure, asFailure } from '../../api/failure.ts';
import { canonicalJson } from '../../api/json.ts';
import { Sequence, untilAborted } from '../../host/concurrency.ts';
import type { Subscription } from '../source.ts';
import type { RefResolver, Remote, Target } from './remote.ts';
import { alignToTick, retryWaitMs } from './timing.ts';

/** One source's registration for a branch, tag or version range. */
export interface Watch<Ref> {
  ref: Ref;
  /** Equal refs have equal keys. */
  key: string;
  subscription: Subscription | undefined;
  /** The state last reported to the source: a target, null for a failure, or undefined before the first result. */
  reported?: string | null;
  /** Calls of `resolve` in progress. They return the new state themselves, so `onChange` is skipped. */
  pendingResolves: number;
}

/** `seen` is when the poll that first gave the target began, in milliseconds since 1970. It orders a ref's targets. */
export type Seen<T> = T & { seen: number };

interface Poll<Ref, T> {
  /** When it began, in milliseconds since 1970. */
  time: number;
  began: number;
  ended: number;
  resolver: RefResolver<Ref, T>;
  /** By the key of a ref. Choosing a version or finding similar names is too slow to repeat for every App. */
  results: Map<string, Seen<T> | Failure>;
}

/** The maximum age of a poll whose result a new subscriber accepts. */
const FRESH_MS = 1500;

/** Polls one remote for all its watches, one poll at a time. */
export class Poller<Ref, T extends Target> {
  private readonly watches = new Set<Watch<Ref>>();
  private readonly sequence = new Sequence();
  /** By the key of a ref, its last target. A failed poll leaves that as it is. */
  private readonly targets = new Map<string, Seen<T>>();
  private last: Poll<Ref, T> | undefined;
  private running: Promise<void> | undefined;
  private queued: Promise<void> | undefined;
  /** Consecutive polls that failed or could not resolve a ref. */
  private failures = 0;
  private periodMs = Infinity;
  private timer: NodeJS.Timeout | undefined;
  private recheck: NodeJS.Timeout | undefined;

  constructor(private readonly remote: Pick<Remote<Ref, T>, 'poll'>) {}

  watch(ref: Ref, subscription: Subscription | undefined): Watch<Ref> {
    const watch = { ref, key: canonicalJson(ref), subscription, pendingResolves: 0 };
    this.watches.add(watch);
    const periodMs = subscription?.periodMs ?? Infinity;
    // A random first wait spreads the repositories over the period.
    if (periodMs < this.periodMs) this.schedule(periodMs, Math.random() * periodMs);
    return watch;
  }

  unwatch(watch: Watch<Ref>): void {
    this.watches.delete(watch);
    if (this.watches.size > 0) return;
    this.schedule(Infinity, Infinity);
    clearTimeout(this.recheck);
    this.recheck = undefined;
  }

  async resolve(watch: Watch<Ref>, signal: AbortSignal): Promise<Seen<T>> {
    const calledAt = performance.now();
    let result = this.freshResult(watch, calledAt);
    watch.pendingResolves++;
    try {
      while (!result) {
        if (!this.watches.has(watch)) throw new Error('The source is closed.');
        await untilAborted(this.running ?? this.pollNow(), signal);
        result = this.freshResult(watch, calledAt);
      }
    } finally {
      watch.pendingResolves--;
    }
    if (watch.reported === undefined && this.last && this.last.began < calledAt) this.recheckSoon();
    watch.reported = stateOf(result);
    if (result instanceof Failure) throw result;
    return result;
  }

  /** Resolves when a poll that begins after this call has ended. */
  pollNow(): Promise<void> {
    return (this.queued ??= this.sequence.run(async () => {
      // Merges the calls of one iteration of the event loop.
      await setImmediate();
      this.running = this.queued;
      this.queued = undefined;
      try {
        if (this.watches.size > 0) await this.poll();
      } finally {
        this.running = undefined;
      }
    }));
  }

  /** The last poll's result for a watch, unless it is too old for a call made at `calledAt`. */
  private freshResult(watch: Watch<Ref>, calledAt: number): Seen<T> | Failure | undefined {
    const result = this.resultFor(watch);
    if (!this.last || !result) return undefined;
    const { began, ended } = this.last;
    const isNew = watch.reported === undefined;
    if (!watch.subscription) return began >= calledAt ? result : undefined;
    if (!(result instanceof Failure)) return !isNew || began >= calledAt - FRESH_MS ? result : undefined;
    return ended >= calledAt - retryWaitMs(this.failures, isNew ? 0 : watch.subscription.periodMs) ? result : undefined;
  }

  private resultFor({ ref, key }: Watch<Ref>): Seen<T> | Failure | undefined {
    const { last } = this;
    if (last === undefined || last.results.has(key)) return last?.results.get(key);
    const found = last.resolver(ref);
    if (found === undefined) return undefined;
    const result = found instanceof Failure ? found : this.withSeen(key, found, last.time);
    last.results.set(key, result);
    return result;
  }

  private withSeen(key: string, found: T, time: number): Seen<T> {
    const before = this.targets.get(key);
    const target = { ...found, seen: before && stateOf(before) === stateOf(found) ? before.seen : time };
    this.targets.set(key, target);
    return target;
  }

  private async poll(): Promise<void> {
    const [time, began] = [Date.now(), performance.now()];
    const refs = new Map([...this.watches].map(({ key, ref }) => [key, ref]));
    const resolver = await this.remote.poll([...refs.values()]).catch((error: unknown) => {
      const failure = asFailure(error, 'fetch');
      return () => failure;
    });
    for (const key of this.targets.keys()) if (!refs.has(key)) this.targets.delete(key);
    this.last = { time, began, ended: performance.now(), resolver, results: new Map() };
    const failed = [...this.watches].some((watch) => this.resultFor(watch) instanceof Failure);
    this.failures = failed ? this.failures + 1 : 0;
    for (const watch of this.watches) {
      if (watch.reported === undefined || watch.pendingResolves > 0) continue;
      const state = stateOf(this.resultFor(watch));
      if (state === watch.reported) continue;
      watch.reported = state;
      watch.subscription?.onChange();
    }
  }

  /** Polls again after a new subscriber got a cached result, so that a push in between does not wait a whole period. */
  private recheckSoon(): void {
    this.recheck ??= setTimeout(() => {
      this.recheck = undefined;
      void this.pollNow();
    }, FRESH_MS).unref();
  }

  private schedule(periodMs: number, waitMs: number): void {
    clearTimeout(this.timer);
    this.periodMs = periodMs;
    if (periodMs === Infinity) return;
    const due = (): void => {
      let shortest = Infinity;
      for (const { subscription } of this.watches) shortest = Math.min(shortest, subscription?.periodMs ?? Infinity);
      this.schedule(shortest, shortest);
      if (!this.running) void this.pollNow();
    };
    this.timer = setTimeout(due, alignToTick(performance.now(), waitMs, periodMs)).unref();
  }
}

function stateOf(result: Target | Failure | undefined): string | null {
  return result === undefined || result instanceof Failure ? null : `${result.id} ${result.revision} ${result.name}`;
}
