import { setImmediate } from 'node:timers/promises';
import { Failure, asFailure } from '../../api/failure.ts';
import { canonicalJson } from '../../api/json.ts';
import { Sequence, untilAborted } from '../../host/concurrency.ts';
import type { Following } from '../source.ts';
import type { Answers, Remote, Target } from './remote.ts';
import { onBeat, retryWaitMs } from './timing.ts';

/** One source's interest in a branch, a tag or the like. */
export interface Watch<Wish> {
  wish: Wish;
  /** The same for equal wishes. */
  key: string;
  following: Following | undefined;
  /** The target that it was last told of, null after a failure, undefined before its first answer. */
  told?: string | null;
  /** Its calls of `resolve` that are under way. They bring it the news, so it needs no `onChange`. */
  asking: number;
}

interface Poll<Wish, T> {
  began: number;
  ended: number;
  answers: Answers<Wish, T>;
  /** By key. Choosing a version, or finding the nearest names, is too dear to repeat for every App. */
  found: Map<string, T | Failure>;
}

/** How old an answer a new follower accepts. */
const FRESH_MS = 1500;

/** Polls one remote for all who watch it, one request at a time. */
export class Poller<Wish, T extends Target> {
  private readonly watches = new Set<Watch<Wish>>();
  private readonly turns = new Sequence();
  private last: Poll<Wish, T> | undefined;
  private running: Promise<void> | undefined;
  private queued: Promise<void> | undefined;
  /** Polls in a row that failed or missed a wish. */
  private failures = 0;
  private periodMs = Infinity;
  private timer: NodeJS.Timeout | undefined;
  private recheck: NodeJS.Timeout | undefined;

  constructor(private readonly remote: Remote<Wish, T>) {}

  watch(wish: Wish, following: Following | undefined): Watch<Wish> {
    const watch = { wish, key: canonicalJson(wish), following, asking: 0 };
    this.watches.add(watch);
    const periodMs = following?.periodMs ?? Infinity;
    // A random first wait spreads the repositories over the period.
    if (periodMs < this.periodMs) this.schedule(periodMs, Math.random() * periodMs);
    return watch;
  }

  unwatch(watch: Watch<Wish>): void {
    this.watches.delete(watch);
    if (this.watches.size > 0) return;
    this.schedule(Infinity, Infinity);
    clearTimeout(this.recheck);
    this.recheck = undefined;
  }

  async resolve(watch: Watch<Wish>, signal: AbortSignal): Promise<T> {
    const asked = performance.now();
    let answer = this.freshResult(watch, asked);
    watch.asking++;
    try {
      while (!answer) {
        if (!this.watches.has(watch)) throw new Error('The source is no longer followed.');
        await untilAborted(this.running ?? this.pollNow(), signal);
        answer = this.freshResult(watch, asked);
      }
    } finally {
      watch.asking--;
    }
    if (watch.told === undefined && this.last && this.last.began < asked) this.recheckSoon();
    watch.told = newsOf(answer);
    if (answer instanceof Failure) throw answer;
    return answer;
  }

  /** Resolves when a poll that begins after this call has ended. */
  pollNow(): Promise<void> {
    return (this.queued ??= this.turns.take(async () => {
      // Lets the callers of this turn of the event loop join in.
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

  /** The last poll's result for a watch, unless it is too old for a call that came at `asked`. */
  private freshResult(watch: Watch<Wish>, asked: number): T | Failure | undefined {
    const answer = this.answerTo(watch);
    if (!this.last || !answer) return undefined;
    const { began, ended } = this.last;
    const isNew = watch.told === undefined;
    if (!watch.following) return began >= asked ? answer : undefined;
    if (!(answer instanceof Failure)) return !isNew || began >= asked - FRESH_MS ? answer : undefined;
    return ended >= asked - retryWaitMs(this.failures, isNew ? 0 : watch.following.periodMs) ? answer : undefined;
  }

  private answerTo({ wish, key }: Watch<Wish>): T | Failure | undefined {
    const answer = this.last?.found.get(key) ?? this.last?.answers(wish);
    if (answer) this.last?.found.set(key, answer);
    return answer;
  }

  private async poll(): Promise<void> {
    const began = performance.now();
    const wishes = new Map([...this.watches].map(({ key, wish }) => [key, wish]));
    const answers = await this.remote.poll([...wishes.values()]).catch((error: unknown) => {
      const failure = asFailure(error, 'fetch');
      return () => failure;
    });
    this.last = { began, ended: performance.now(), answers, found: new Map() };
    const failed = [...this.watches].some((watch) => this.answerTo(watch) instanceof Failure);
    this.failures = failed ? this.failures + 1 : 0;
    for (const watch of this.watches) {
      if (watch.told === undefined || watch.asking > 0) continue;
      const news = newsOf(this.answerTo(watch));
      if (news === watch.told) continue;
      watch.told = news;
      watch.following?.onChange();
    }
  }

  /** A new follower got an answer from just before it came. A push in between must not wait a whole period. */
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
      for (const { following } of this.watches) shortest = Math.min(shortest, following?.periodMs ?? Infinity);
      this.schedule(shortest, shortest);
      if (!this.running) void this.pollNow();
    };
    this.timer = setTimeout(due, onBeat(performance.now(), waitMs, periodMs)).unref();
  }
}

function newsOf(answer: Target | Failure | undefined): string | null {
  return answer === undefined || answer instanceof Failure ? null : `${answer.id} ${answer.revision}`;
}
