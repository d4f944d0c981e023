import { appKey, type App } from '../../api/app.ts';
import type { Notification } from '../../api/spec/notifications.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { DEFAULT_LIMITS } from '../../fetch/limits.ts';
import { HttpClient } from '../../fetch/net/client.ts';
import { KeyedQueue, type Requeue } from '../../host/queue.ts';
import { isInShard, type Controller, type ControllerContext } from '../controller.ts';
import { messageFor } from './compose.ts';
import { deliver } from './deliver.ts';
import { eventBetween, resultOf, lastResultOf, type AppResult } from './events.ts';
import type { Message } from './message.ts';

const MAX_WAITING = 20;
const MAX_RETRY_MS = 5 * 60_000;
const GIVE_UP_MS = 60 * 60_000;
/** Failed attempts before an Event is recorded. */
const QUIET_FAILURES = 2;

interface Delivery {
  app: App;
  message: Message;
  time: Date;
}

interface Outbox {
  receiver: Notification;
  deliveries: Delivery[];
  notBefore: number;
}

/** Sends notifications. Each receiver of each App has its own ordered queue. */
export class Notifier implements Controller {
  private readonly notified = new Map<string, AppResult | undefined>();
  private readonly outboxes = new Map<string, Outbox>();
  private readonly queue = new KeyedQueue((key, signal, { failures }) => this.send(key, signal, failures));
  /** Separate from the sources' client, so that an unresponsive receiver cannot use up their connections. */
  private readonly http: HttpClient;

  constructor(private readonly context: ControllerContext) {
    this.http = new HttpClient(context.proxy, context.hosts, DEFAULT_LIMITS);
  }

  onAppChange({ key, before, after }: AppChange): void {
    const hasReceivers = after?.spec.notifications !== undefined && isInShard(after, this.context.shard);
    const isSame = before?.metadata.uid === after?.metadata.uid;
    if (!hasReceivers || !isSame) this.notified.delete(key);
    if (!hasReceivers) return;
    const notified = this.notified.has(key) ? this.notified.get(key) : lastResultOf((isSame ? before : after)?.status);
    const now = resultOf(after.status);
    this.notified.set(key, now ?? notified);
    const event = now && eventBetween(notified, now);
    if (event === undefined) return;
    for (const receiver of after.spec.notifications ?? []) {
      const time = new Date();
      const message = messageFor(receiver, after, event, { cluster: this.context.clusterName, time });
      if (message) this.enqueue(receiver, { app: after, message, time });
    }
  }

  async stop(): Promise<void> {
    await this.queue.stop();
    await this.http.close();
  }

  private enqueue(receiver: Notification, delivery: Delivery): void {
    const key = `${appKey(delivery.app.metadata)} ${receiver.type} ${receiver.secretRef.name}`;
    const outbox = this.outboxes.get(key) ?? { receiver, deliveries: [], notBefore: 0 };
    this.outboxes.set(key, outbox);
    // Drops the oldest delivery but one, since the oldest may be in flight.
    if (outbox.deliveries.push(delivery) > MAX_WAITING) outbox.deliveries.splice(1, 1);
    if (outbox.deliveries.length === 1) this.queue.add(key);
  }

  private async send(key: string, signal: AbortSignal, failures: number): Promise<Requeue> {
    const outbox = this.outboxes.get(key);
    const delivery = outbox?.deliveries[0];
    if (outbox === undefined || delivery === undefined) return {};
    if (Date.now() < outbox.notBefore) return { dueAt: outbox.notBefore };
    const kube = this.context.services.clusters.local.client;
    const error = await deliver({ kube, http: this.http }, outbox.receiver, delivery.message, signal);
    if (signal.aborted) return {};
    const isOver = error === undefined || error.final || Date.now() - delivery.time.getTime() > GIVE_UP_MS;
    if (error !== undefined && (isOver || failures === QUIET_FAILURES)) {
      const sentences = [`${error.cause}.`, error.hint ?? [], `The notification is ${isOver ? 'dropped' : 'retried'}.`];
      this.reportFailure(delivery.app, outbox.receiver, sentences.flat().join(' '));
    }
    outbox.notBefore = Date.now() + Math.min(error?.retryAfterMs ?? 0, MAX_RETRY_MS);
    if (!isOver) return { retryWithinMs: MAX_RETRY_MS };
    outbox.deliveries.shift();
    if (outbox.deliveries.length > 0) return { dueAt: 0 };
    this.outboxes.delete(key);
    return {};
  }

  private reportFailure(app: App, { type, secretRef }: Notification, problem: string): void {
    const { events, log } = this.context.services;
    const message = `the ${type} notification with the Secret ${secretRef.name} failed: ${problem}`;
    log.warn({ app: appKey(app.metadata), reason: 'NotificationFailed' }, '%s', message);
    events.record(app, { type: 'Warning', reason: 'NotificationFailed', message }, 'background');
  }
}
