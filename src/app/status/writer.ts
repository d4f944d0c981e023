import { isDeepStrictEqual } from 'node:util';
import { appKey, type App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import { AGENT_FIELD_MANAGER } from '../../api/marks.ts';
import { type AppStatus, phaseConditionOf } from '../../api/status.ts';
import { retryDelayMs } from '../../host/retry.ts';
import { Ticket, type Priority } from '../../host/slots.ts';
import { hasCode } from '../../kube/errors.ts';
import { APPS } from '../../kube/resources.ts';
import type { Services } from '../services/services.ts';

/** A status of progress is not written if a newer status replaces it within this time. */
const PROGRESS_DELAY_MS = 750;
/** The more Apps are in progress, the longer each takes, and the more these writes would slow them. */
const DELAY_PER_APP_MS = 100;
const MAX_PROGRESS_DELAY_MS = 15_000;
const MAX_RETRY_MS = 10_000;

/** Writes one App's status in the background. Only the newest counts, and an equal one is not written. */
export class StatusWriter {
  private readonly key: string;
  private readonly identity: { namespace: string; name: string; uid: string | undefined };
  private unwritten: AppStatus | undefined;
  private writing: AppStatus | undefined;
  private timer: NodeJS.Timeout | undefined;
  private ticket: Ticket | undefined;
  private failures = 0;
  private closed = false;

  constructor(
    private readonly services: Services,
    { metadata: { namespace, name, uid } }: App,
  ) {
    this.identity = { namespace, name, uid };
    this.key = appKey(this.identity);
  }

  /** The status in the cluster, or the one that is being written. */
  get published(): AppStatus {
    return this.writing ?? this.services.apps.get(this.key)?.status ?? {};
  }

  get latest(): AppStatus {
    return this.unwritten ?? this.published;
  }

  get isIdle(): boolean {
    return this.unwritten === undefined && this.writing === undefined;
  }

  submit(status: AppStatus): void {
    this.unwritten = status;
    if (phaseConditionOf(status)?.reason.match(/^(Fetching|Applying)$/)) this.services.starting.add(this.key);
    else this.services.starting.delete(this.key);
    if (this.writing === undefined) this.schedule();
  }

  close(): void {
    this.closed = true;
    this.services.starting.delete(this.key);
    this.cancel();
  }

  private schedule(): void {
    if (this.unwritten === undefined || this.closed || isDeepStrictEqual(this.unwritten, this.published)) {
      this.unwritten = undefined;
      return this.cancel();
    }
    const priority = isUrgent(this.published, this.unwritten) ? 'urgent' : 'background';
    const immediate = priority === 'urgent' && this.failures === 0;
    if (immediate && this.ticket?.priority !== priority) return void this.write(priority);
    const delayMs =
      this.failures > 0 ? retryDelayMs(this.failures, MAX_RETRY_MS) : this.progressDelayMs(this.unwritten);
    if (this.ticket === undefined) this.timer ??= setTimeout(() => void this.write(priority), delayMs);
  }

  private progressDelayMs(status: AppStatus): number {
    const others = phaseConditionOf(status)?.type === 'Reconciling' ? this.services.starting.size : 0;
    return Math.min(PROGRESS_DELAY_MS + DELAY_PER_APP_MS * others, MAX_PROGRESS_DELAY_MS);
  }

  private cancel(): void {
    const { ticket } = this;
    clearTimeout(this.timer);
    this.timer = this.ticket = undefined;
    ticket?.release();
  }

  private async write(priority: Priority): Promise<void> {
    const { clusters, apps, log } = this.services;
    this.cancel();
    const ticket = new Ticket(clusters.local.slots, this.identity.namespace, priority);
    this.ticket = ticket;
    await this.services.untilNotificationsStored(this.key);
    if (this.ticket === ticket) await ticket.admit();
    if (this.ticket !== ticket) return;
    [this.writing, this.unwritten] = [this.unwritten, undefined];
    const patch = [
      { op: 'test', path: '/metadata/uid', value: this.identity.uid },
      { op: 'add', path: '/status', value: this.writing },
    ];
    try {
      const options = { fieldManager: AGENT_FIELD_MANAGER, subresource: 'status' };
      apps.update(await clusters.local.client.patch(APPS, this.identity, patch, options));
      this.failures = 0;
    } catch (error) {
      this.unwritten ??= this.writing;
      const first = ++this.failures === 1 && !hasCode(error, 404) && !this.closed;
      if (first) log.warn({ app: this.key, cause: messageOf(error) }, 'cannot write the status');
    }
    this.writing = undefined;
    this.cancel();
    this.schedule();
  }
}

/** A result is written at once. Progress, and a commit that changed nothing, can wait. */
function isUrgent(before: AppStatus, after: AppStatus): boolean {
  const phase = phaseConditionOf(after)?.type;
  const summary = (status: AppStatus): unknown[] => [
    status.observedGeneration,
    status.appliedDigest,
    status.friendlyDescription,
    status.requests,
    status.pending?.id,
  ];
  const isProgress = phase === 'Reconciling' && after.pending === undefined;
  return !isProgress && phase !== 'Deleting' && !isDeepStrictEqual(summary(before), summary(after));
}
