import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { appKey, type App, type AppName } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import type { HttpClient } from '../../fetch/net/client.ts';
import { pauses, Sequence } from '../../host/concurrency.ts';
import { isWorthLogging, retry } from '../../host/retry.ts';
import { isRefusal } from '../../kube/errors.ts';
import type { ControllerContext } from '../controller.ts';
import type { Children, Lineage } from './children.ts';
import { deliver } from './deliver.ts';
import { configure, countWaiting, emptyOutbox, forget, hasChildren, observe, release } from './outbox.ts';
import { Sender } from './sender.ts';
import { OutboxStorage } from './storage.ts';
import { SaveQueue } from './save-queue.ts';

/** The names of changes that are not those of an App. */
const [QUEUED, SENT] = ['queued', 'sent'];
/** How long a message waits for a write of the outbox that hangs. */
const MAX_STORE_WAIT_MS = 10_000;

/** One version of an App. Without `lineage`, it is gone or no descendant of the outbox's App. */
export interface Update {
  key: string;
  lineage: Lineage | undefined;
  /** The version before, if the App had one. */
  before?: App;
}

export interface OutboxContext extends ControllerContext {
  http: HttpClient;
  children: Children;
  /** The outbox is empty, has no receivers, and is removed from the cluster. */
  onEnd(key: string): void;
}

/** Runs one App's outbox: takes the updates in order, stores what they lead to, and then sends it. */
export class OutboxRunner {
  private readonly key: string;
  private readonly steps = new Sequence();
  private readonly storage: OutboxStorage;
  private readonly saves: SaveQueue;
  private readonly sender: Sender;
  private state = emptyOutbox();
  private openSteps = 0;
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  /** `family` has the present version of the App and its descendants. `list` finds the App's stored outbox. */
  constructor(
    private readonly context: OutboxContext,
    name: AppName,
    family: readonly Update[],
    list: (attempt: number) => Promise<KubeObject[]>,
  ) {
    const { http, shard, services } = context;
    const kube = services.clusters.local.client;
    this.key = appKey(name);
    this.storage = new OutboxStorage(kube, name, services.key.forApp(name), shard);
    this.saves = new SaveQueue(
      () => this.storage.save(this.state),
      (failures, error) => this.onWritten(failures, error),
    );
    this.sender = new Sender({
      channels: () => this.state.channels,
      deliver: (receiver, message, signal) => deliver({ kube, http }, receiver, message, signal),
      untilStored: () => within(MAX_STORE_WAIT_MS, this.saves.untilSaved(QUEUED)),
      onRemoved: () => {
        this.saves.note(SENT);
        // Until this is stored, a crash repeats the message.
        void this.saves.untilSaved(SENT);
        this.releaseAt(0);
      },
      report: (problem) => this.warn('NotificationFailed', problem),
      metrics: services.metrics,
    });
    this.step(() => this.load(family, list));
    this.update(family);
  }

  get waiting(): number {
    return countWaiting(this.state);
  }

  update(updates: readonly Update[]): void {
    this.step(async () => {
      const pause = pauses();
      for (const update of updates) {
        await this.take(update);
        await pause();
      }
    });
  }

  /** Resolves once the events that this App has had so far are stored. Undefined if they are. */
  untilStored(key: string): Promise<void> | undefined {
    if (this.openSteps === 0) return this.saves.untilSaved(key);
    return this.steps.run(() => Promise.resolve()).then(() => this.saves.untilSaved(key));
  }

  /** An App that moves to another shard is not flushed, since that shard's agent writes its outbox now. */
  async stop(options: { flush: boolean }): Promise<void> {
    await this.sender.stop();
    await this.steps.run(() => Promise.resolve());
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.saves.stop(options);
  }

  private step(work: () => Promise<void>): void {
    this.openSteps++;
    void this.steps
      .run(work)
      .catch((error: unknown) => {
        this.context.services.log.error({ app: this.key, cause: messageOf(error) }, 'unexpected error');
      })
      .finally(() => --this.openSteps === 0 && this.releaseAt(0));
  }

  private async load(family: readonly Update[], list: (attempt: number) => Promise<KubeObject[]>): Promise<void> {
    const policy = { maxAttempts: 5, isRetriable: (error: unknown) => !isRefusal(error), delayMs: () => 2000 };
    try {
      this.state = (await retry(policy, async (attempt) => this.storage.load(await list(attempt)))) ?? this.state;
    } catch (error) {
      this.warn('OutboxNotStored', `the notifications that waited cannot be read: ${messageOf(error)}`);
    }
    const present = new Set(family.map(({ key }) => key));
    for (const key of Object.keys(this.state.apps)) if (!present.has(key)) await this.take({ key, lineage: undefined });
  }

  private async take({ key, lineage, before }: Update): Promise<void> {
    const { state, saves } = this;
    const isOwn = key === this.key;
    if (isOwn) this.configure(lineage?.[0]);
    const isCovered = isOwn ? lineage?.[0].spec.notifications?.length : hasChildren(state);
    if (!isCovered || lineage === undefined || !(await this.isProven(lineage))) {
      if (key in state.apps) this.change(key, () => forget(state, key, Date.now()));
      return;
    }
    const [app] = lineage;
    const isKnown = state.apps[key]?.uid === app.metadata.uid;
    // All that has happened to a child is news, unless the child is older than the entry that covers it.
    const isOld = isOwn || Date.parse(app.metadata.creationTimestamp ?? '') + 1000 <= (state.childrenSince ?? 0);
    const hasApp = (other: string): boolean => this.context.services.apps.get(other) !== undefined;
    const snapshot = { lineage, now: Date.now(), cluster: this.context.clusterName, hasApp };
    this.change(key, () => observe(state, snapshot, isOld ? (before ?? app) : undefined));
    // A restart would find the same baseline, until the status changes. Only this agent's writes wait for the outbox.
    if (!isKnown && isOwn) saves.noteLazily(key);
    else if (!isKnown) saves.note(key);
  }

  private configure(app: App | undefined): void {
    const { state } = this;
    const entries = (): unknown[] => state.channels.map((channel) => channel.entries);
    this.change(this.key, () => {
      const before = entries();
      configure(state, this.key, app, Date.now());
      const isFirst = before.length === 0 && state.channels.length > 0 && !hasChildren(state);
      return state.channels.length === 0 || (!isFirst && !isDeepStrictEqual(before, entries()));
    });
  }

  /** A child that was proven stays so while it has the mark, so its teardown is reported too. */
  private async isProven(lineage: Lineage): Promise<boolean> {
    for (const [index, child] of lineage.entries()) {
      const [parent, known] = [lineage[index + 1], this.state.apps[appKey(child.metadata)]];
      if (!parent || (known?.uid === child.metadata.uid && known?.parent === appKey(parent.metadata))) continue;
      if (!(await this.context.children.isRenderedBy(parent, child))) return false;
    }
    return true;
  }

  /** Saves what `work` does, unless it returns false and has queued no message. */
  private change(name: string, work: () => boolean | void): void {
    const before = countWaiting(this.state);
    const isChanged = work() ?? true;
    const isQueued = countWaiting(this.state) > before;
    if (isQueued) this.saves.note(QUEUED);
    if (isChanged || isQueued) this.saves.note(name);
  }

  private releaseAt(time: number): void {
    clearTimeout(this.timer);
    if (time === Infinity || this.isStopped) return;
    this.timer = setTimeout(() => this.release(), Math.max(0, time - Date.now()));
  }

  private release(): void {
    // The App store is ahead of the updates that are still to be taken, and the last of them calls this again.
    if (this.openSteps > 0) return;
    const { state } = this;
    this.change(SENT, () => {
      const channels = state.channels.length;
      this.releaseAt(release(state, (key) => this.context.services.apps.get(key), Date.now()));
      return state.channels.length < channels;
    });
    this.sender.wake();
    this.endIfEmpty();
  }

  private onWritten(failures: number, error: unknown): void {
    if (failures === 0) return this.endIfEmpty();
    if (!isWorthLogging(failures)) return;
    this.warn(
      'OutboxNotStored',
      `notifications are sent, but a restart would lose those that wait: ${messageOf(error)}`,
    );
  }

  private endIfEmpty(): void {
    if (this.state.channels.length === 0 && this.openSteps === 0 && this.saves.isIdle && !this.isStopped)
      this.context.onEnd(this.key);
  }

  private warn(reason: string, message: string): void {
    const { apps, events, log } = this.context.services;
    const app = apps.get(this.key);
    log.warn({ app: this.key, reason }, '%s', message);
    if (app !== undefined) events.record(app, { type: 'Warning', reason, message }, 'background');
  }
}

/** Waits for `work`, but no longer than this. */
export function within(ms: number, work: Promise<unknown> | undefined): Promise<unknown> | undefined {
  return work && Promise.race([work, delay(ms, undefined, { ref: false })]);
}
