import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { clip } from '../../api/clip.ts';
import { messageOf } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { retry, type RetryPolicy } from '../../host/retry.ts';
import type { Priority, Slots } from '../../host/slots.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ApiError, hasCode, isRefusal, ignoreCodes } from '../../kube/errors.ts';
import { EVENTS } from '../../kube/resources.ts';

const MAX_MESSAGE_LENGTH = 1000;
const MAX_UNSENT = 10_000;
const MEMORY = { max: 2000, ttl: 10 * 60_000 };
/** The limit on Events for one object and reason within `MEMORY.ttl`. The log has all of them. */
const MAX_SIMILAR = 50;
const RETRY: RetryPolicy = {
  maxAttempts: 3,
  isRetriable: (error) => !isRefusal(error) && !hasCode(error, 409),
  delayMs: () => 1000,
};

export interface EventInput {
  type: 'Normal' | 'Warning';
  reason: string;
  /** Already redacted. */
  message: string;
}

interface Series {
  name: string;
  count: number;
}

/** Writes Events in the background. A repeated Event increases the count of the first. */
export class EventRecorder {
  private readonly series = new LRUCache<string, Series>(MEMORY);
  private readonly similar = new LRUCache<string, { count: number }>(MEMORY);
  private readonly unsent = new Set<Promise<void>>();

  constructor(
    private readonly client: KubeClient,
    private readonly slots: Slots,
    private readonly log: Logger,
  ) {}

  record(about: KubeObject, input: EventInput, priority: Priority): void {
    const kind = `${about.metadata.uid ?? about.metadata.name} ${input.reason}`;
    const similar = this.similar.get(kind) ?? { count: 0 };
    if (similar.count++ === 0) this.similar.set(kind, similar);
    if (similar.count > MAX_SIMILAR || this.unsent.size >= MAX_UNSENT) return;

    const key = digestOf([kind, input.message]);
    const series = this.series.get(key) ?? { name: nameFor(about), count: 0 };
    series.count++;
    this.series.set(key, series);
    const sent = this.send(eventOf(about, input, series), priority).finally(() => this.unsent.delete(sent));
    this.unsent.add(sent);
  }

  /** Whether the object's namespace is terminating. The agent may not get Namespaces, so it dry-runs an Event there. */
  async isTerminating(about: KubeObject): Promise<boolean> {
    const event = eventOf(about, { type: 'Normal', reason: 'Probe', message: '' }, { name: nameFor(about), count: 1 });
    try {
      await this.client.create(EVENTS, event, { dryRun: 'All' });
      return false;
    } catch (error) {
      return error instanceof ApiError && /is being terminated/.test(error.message);
    }
  }

  async flush(): Promise<void> {
    await Promise.all(this.unsent);
  }

  private async send(event: KubeObject, priority: Priority): Promise<void> {
    const { count, lastTimestamp, metadata } = event;
    const write = async (): Promise<void> => {
      const counted =
        count !== 1 && (await ignoreCodes([404], this.client.patch(EVENTS, metadata, { count, lastTimestamp })));
      if (!counted) await this.client.create(EVENTS, event);
    };
    try {
      await retry(RETRY, () => this.slots.run(metadata.namespace ?? '', priority, write));
    } catch (error) {
      this.log.debug({ cause: messageOf(error) }, 'an Event was not written');
    }
  }
}

function nameFor({ metadata }: KubeObject): string {
  return `${metadata.name.slice(0, 200).replace(/[.-]+$/, '')}.${Date.now().toString(16)}${randomBytes(3).toString('hex')}`;
}

function eventOf(about: KubeObject, input: EventInput, { name, count }: Series): KubeObject {
  const { apiVersion, kind, metadata } = about;
  const now = new Date().toISOString();
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name, namespace: metadata.namespace ?? 'default' },
    involvedObject: { apiVersion, kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
    ...input,
    message: clip(input.message, MAX_MESSAGE_LENGTH),
    source: { component: 'towline' },
    reportingComponent: 'towline',
    firstTimestamp: now,
    lastTimestamp: now,
    count,
  };
}
