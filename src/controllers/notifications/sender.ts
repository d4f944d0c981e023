import type { Notification } from '../../api/spec/notifications.ts';
import type { Metrics } from '../../host/metrics.ts';
import { KeyedQueue, type Requeue } from '../../host/queue.ts';
import { retryDelayMs } from '../../host/retry.ts';
import type { DeliveryError } from './deliver.ts';
import type { Message } from './message.ts';
import { RECEIVERS } from './receivers/receivers.ts';
import type { Channel } from './state.ts';

const MAX_WAITING = 1000;
const MAX_RETRY_MS = 5 * 60_000;
const GIVE_UP_MS = 60 * 60_000;
/** Failed attempts before an Event is recorded. */
const QUIET_FAILURES = 2;

interface SenderOptions {
  channels: () => readonly Channel[];
  deliver: (receiver: Notification, message: Message, signal: AbortSignal) => Promise<DeliveryError | undefined>;
  /** Resolves once the waiting messages are stored, so that a repeat after a crash has the same id. */
  untilStored: () => Promise<unknown> | undefined;
  /** A message has left `waiting`. */
  onRemoved: () => void;
  report: (problem: string) => void;
  metrics: Metrics;
}

/** Sends what waits in one outbox. Each receiver gets its messages in order, whatever the others do. */
export class Sender {
  private readonly queue = new KeyedQueue((key, signal) => this.drain(key, signal));
  private readonly retries = new WeakMap<Channel, { failures: number; notBefore: number }>();
  /** When each alert was last sent. Only memory holds this, so a failure that lasts writes nothing. */
  private readonly sentAt = new WeakMap<Message, number>();

  constructor(private readonly options: SenderOptions) {}

  wake(): void {
    for (const channel of this.options.channels()) {
      const { receiver, waiting, firing } = channel;
      // Drops the oldest but one, since the oldest may be in flight.
      const dropped = waiting.splice(1, Math.max(0, waiting.length - MAX_WAITING));
      for (const _ of dropped) this.options.metrics.countNotification(receiver.type, 'dropped');
      if (dropped.length > 0) this.report(receiver, `more than ${MAX_WAITING} wait. The oldest are dropped.`);
      if (waiting.length > 0 || Object.keys(firing).length > 0) this.queue.add(keyOf(channel));
    }
  }

  stop(): Promise<void> {
    return this.queue.stop();
  }

  private async drain(key: string, signal: AbortSignal): Promise<Requeue> {
    const channel = this.options.channels().find((one) => keyOf(one) === key);
    while (channel !== undefined && !signal.aborted) {
      const next = this.nextOf(channel);
      if (next === undefined) break;
      const dueAt = Math.max(next.dueAt, this.retries.get(channel)?.notBefore ?? 0);
      if (Date.now() < dueAt) return { dueAt };
      if (RECEIVERS[channel.receiver.type].needsStoredId) await this.options.untilStored();
      await this.attempt(channel, next.message, signal);
    }
    return {};
  }

  private nextOf({ receiver, waiting, firing }: Channel): { message: Message; dueAt: number } | undefined {
    if (waiting[0] !== undefined) return { message: waiting[0], dueAt: 0 };
    const { repeatMs = Infinity } = RECEIVERS[receiver.type];
    const repeats = Object.values(firing).map((message) => ({
      message,
      dueAt: (this.sentAt.get(message) ?? 0) + repeatMs,
    }));
    return repeats.reduce((first, one) => (first && first.dueAt <= one.dueAt ? first : one), repeats[0]);
  }

  private async attempt(channel: Channel, message: Message, signal: AbortSignal): Promise<void> {
    const { receiver, waiting } = channel;
    const error = await this.options.deliver(receiver, message, signal);
    if (error !== undefined && signal.aborted) return;
    const isWaiting = waiting[0] === message;
    const isExpired = isWaiting && Date.now() - Date.parse(message.time) > GIVE_UP_MS;
    const isOver = error === undefined || error.final || isExpired;
    const failures = isOver ? 0 : (this.retries.get(channel)?.failures ?? 0) + 1;
    const pauseMs = Math.max(error?.retryAfterMs ?? 0, isOver ? 0 : retryDelayMs(failures, MAX_RETRY_MS));
    this.retries.set(channel, { failures, notBefore: Date.now() + Math.min(pauseMs, MAX_RETRY_MS) });
    const fate = isOver ? 'dropped' : 'retried';
    this.options.metrics.countNotification(receiver.type, error ? fate : 'sent');
    if (error !== undefined && (isOver || failures === QUIET_FAILURES + 1)) {
      this.report(receiver, [`${error.cause}.`, error.hint ?? [], `The notification is ${fate}.`].flat().join(' '));
    }
    if (!isOver) return;
    this.sentAt.set(message, Date.now());
    if (!isWaiting) return;
    waiting.shift();
    this.options.onRemoved();
  }

  private report({ type, secretRef }: Notification, problem: string): void {
    this.options.report(`the ${type} notification with the Secret ${secretRef.name} failed: ${problem}`);
  }
}

function keyOf({ receiver }: Channel): string {
  return `${receiver.type} ${receiver.secretRef.name}`;
}
