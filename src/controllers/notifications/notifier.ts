import { randomUUID } from 'node:crypto';
import { appKey, type App } from '../../api/app.ts';
import type { Notification } from '../../api/spec/notifications.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { DEFAULT_LIMITS } from '../../fetch/limits.ts';
import { HttpClient } from '../../fetch/net/client.ts';
import { KeyedQueue, type Requeue } from '../../host/queue.ts';
import { isInShard, type Controller, type ControllerContext } from '../controller.ts';
import { deliver } from './deliver.ts';
import { occasionFor, type Letter } from './letters.ts';
import { newsOf, standingOf, toldOf, type Standing } from './news.ts';

const MAX_WAITING = 20;
const MAX_RETRY_MS = 5 * 60_000;
const GIVE_UP_MS = 60 * 60_000;
/** One lost connection is not worth an Event. */
const QUIET_FAILURES = 2;

interface Outbox {
  receiver: Notification;
  letters: Letter[];
  notBefore: number;
}

/** Tells receivers how Apps end up, in order, and each receiver at its own pace. */
export class Notifier implements Controller {
  private readonly told = new Map<string, Standing | undefined>();
  private readonly outboxes = new Map<string, Outbox>();
  private readonly queue = new KeyedQueue((key, signal, { failures }) => this.send(key, signal, failures));
  /** Not that of the sources, whose connections a dead receiver could take up. */
  private readonly http: HttpClient;

  constructor(private readonly surroundings: ControllerContext) {
    this.http = new HttpClient(surroundings.proxy, surroundings.hosts, DEFAULT_LIMITS);
  }

  onAppChange({ key, before, after }: AppChange): void {
    const isFollowed = after?.spec.notifications !== undefined && isInShard(after, this.surroundings.shard);
    const isSame = before?.metadata.uid === after?.metadata.uid;
    if (!isFollowed || !isSame) this.told.delete(key);
    if (!isFollowed) return;
    const told = this.told.has(key) ? this.told.get(key) : toldOf((isSame ? before : after)?.status);
    const now = standingOf(after.status);
    this.told.set(key, now ?? told);
    const news = now && newsOf(told, now);
    for (const receiver of news ? (after.spec.notifications ?? []) : []) {
      const occasion = news && occasionFor(receiver, after, news);
      if (occasion) this.post(receiver, { id: randomUUID(), app: after, occasion, news, time: new Date() });
    }
  }

  async stop(): Promise<void> {
    await this.queue.stop();
    await this.http.close();
  }

  private post(receiver: Notification, letter: Letter): void {
    const key = `${appKey(letter.app.metadata)} ${receiver.type} ${receiver.secretRef.name}`;
    const outbox = this.outboxes.get(key) ?? { receiver, letters: [], notBefore: 0 };
    this.outboxes.set(key, outbox);
    // The first may be on its way.
    if (outbox.letters.push(letter) > MAX_WAITING) outbox.letters.splice(1, 1);
    if (outbox.letters.length === 1) this.queue.add(key);
  }

  private async send(key: string, signal: AbortSignal, failures: number): Promise<Requeue> {
    const outbox = this.outboxes.get(key);
    const letter = outbox?.letters[0];
    if (outbox === undefined || letter === undefined) return {};
    if (Date.now() < outbox.notBefore) return { dueAt: outbox.notBefore };
    const kube = this.surroundings.services.clusters.local.client;
    const setback = await deliver({ kube, http: this.http }, outbox.receiver, letter, signal);
    if (signal.aborted) return {};
    const isOver = setback === undefined || setback.final || Date.now() - letter.time.getTime() > GIVE_UP_MS;
    if (setback !== undefined && (isOver || failures === QUIET_FAILURES)) {
      this.complain(letter.app, outbox.receiver, `${setback.cause}. ${isOver ? 'It is dropped' : 'It is retried'}.`);
    }
    outbox.notBefore = Date.now() + Math.min(setback?.retryAfterMs ?? 0, MAX_RETRY_MS);
    if (!isOver) return { retryWithinMs: MAX_RETRY_MS };
    outbox.letters.shift();
    if (outbox.letters.length > 0) return { dueAt: 0 };
    this.outboxes.delete(key);
    return {};
  }

  private complain(app: App, { type, secretRef }: Notification, problem: string): void {
    const { events, log } = this.surroundings.services;
    const message = `the ${type} notification with the Secret ${secretRef.name} failed: ${problem}`;
    log.warn({ app: appKey(app.metadata), reason: 'NotificationFailed' }, '%s', message);
    events.record(app, { type: 'Warning', reason: 'NotificationFailed', message }, 'background');
  }
}
