import type { App } from '../api/app.ts';
import { clip } from '../api/clip.ts';
import { parseDuration } from '../api/duration.ts';
import { asFailure, Failure, messageOf, type FailureDetails, type Stage } from '../api/failure.ts';
import type { Key } from '../api/key.ts';
import { phaseConditionOf, type Notice } from '../api/status.ts';
import type { Reporter } from '../apply/context.ts';
import { failureOf } from '../apply/failures.ts';
import { Sequence } from '../host/concurrency.ts';
import type { MeasuredStage } from '../host/metrics.ts';
import { Ticket, type Priority } from '../host/slots.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, NotLeaderError, UnreachableError } from '../kube/errors.ts';
import { AppWriter, Superseded } from './app-writer.ts';
import type { AppCache } from './cache.ts';
import type { PromotionFacts } from './promotion/observe.ts';
import { Redaction } from './redaction.ts';
import type { Services } from './services/services.ts';
import { SecretStorage } from './storage/secret-storage.ts';

const MAX_REFUSAL_LENGTH = 1500;
const DEFAULT_PERIOD_MS = 30_000;
/** This many failed runs in a row may come from one lost connection to the agent's cluster, and are not reported. */
const UNREPORTED_FAILURES = 2;

/** What one run over an App works with: its clients, its place in the API queue, and its Events, log and metrics. */
export class Run implements Reporter {
  readonly services: Services;
  /** Has the agent's own rights in the agent's cluster. */
  readonly agentClient: KubeClient;
  readonly writer: AppWriter;
  readonly renders: SecretStorage;
  readonly key: Key;
  /** Objects that are created together make room for themselves in turn. */
  readonly evictions = new Sequence();
  readonly redaction = new Redaction();
  /** Objects that were released from the App instead of deleted, until the status lists them. */
  readonly keptObjects: Notice[] = [];
  /** The priority of this run's requests in the API queue. */
  priority: Priority = 'deploy';
  /** The stage that an unexpected error is reported under. */
  stage: Stage = 'access';
  /** The digest of the App's files, once they are fetched. */
  filesDigest: string | undefined;
  /** For an App with `promotion.from`, the revisions that it fetches, once the earlier stages have been read. */
  promotion: PromotionFacts | undefined;
  private ticket: Ticket | undefined;

  constructor(
    readonly cache: AppCache,
    readonly app: App,
    readonly signal: AbortSignal,
    private readonly earlierFailures: number,
    /** Aborted when the run has ended, which frees its downloads. */
    readonly ended = new AbortController(),
  ) {
    this.services = cache.services;
    this.key = cache.appKey;
    const { clusters, apps } = this.services;
    this.agentClient = clusters.local.client.with({ signal, admit: this.admit });
    this.writer = new AppWriter(this.agentClient, apps, app);
    this.renders = new SecretStorage(this.agentClient, app.metadata, 'render');
    signal.addEventListener('abort', this.leaveQueue);
  }

  get periodMs(): number {
    const { syncPeriod } = this.app.spec;
    return syncPeriod === undefined ? DEFAULT_PERIOD_MS : parseDuration(syncPeriod);
  }

  /** Waits for a slot in the API queue of the App's cluster. */
  readonly admit = async (): Promise<void> => {
    if (this.signal.aborted) return;
    const { slots } = this.cache.target?.cluster ?? this.services.clusters.local;
    await (this.ticket ??= new Ticket(slots, this.app.metadata.namespace, this.priority)).admit();
  };

  readonly leaveQueue = (): void => {
    this.ticket?.release();
    this.ticket = undefined;
  };

  /** Undefined for an error that says nothing about the App, and only calls for another run. */
  failureOf(error: unknown, stage: Stage): FailureDetails | undefined {
    if (this.signal.aborted || error instanceof Superseded || error instanceof NotLeaderError) return undefined;
    if (error instanceof Failure) return error.details;
    if (error instanceof ApiError) return failureOf(error, stage, '').details;
    if (!(error instanceof UnreachableError)) {
      const stack = this.redact((error instanceof Error ? error.stack : undefined) ?? messageOf(error));
      this.services.log.error({ app: this.cache.key, stack }, 'unexpected error');
      return asFailure(error, stage).details;
    }
    const isOwnCluster = error.origin === this.services.clusters.local.client.transport.origin;
    const isDeployed = phaseConditionOf(this.cache.status.latest)?.type === 'ReconcileSucceeded';
    if (isOwnCluster && (isDeployed || this.earlierFailures < UNREPORTED_FAILURES)) return undefined;
    return { stage: 'access', reason: 'ClusterUnreachable', cause: error.message };
  }

  event(type: 'Normal' | 'Warning', reason: string, text: string, priority: Priority = 'deploy'): void {
    const message = this.redact(text);
    this.services.log[type === 'Normal' ? 'info' : 'warn']({ app: this.cache.key, reason }, '%s', message);
    this.services.events.record(this.app, { type, reason, message }, priority);
  }

  drift(action: 'corrected' | 'reported'): void {
    this.services.metrics.countDrift(action);
  }

  redact(text: string): string {
    return this.redaction.all(text);
  }

  /** Why a request is refused, as the record and the status may hold it. */
  refusal(cause: string): string {
    return clip(this.redact(cause), MAX_REFUSAL_LENGTH);
  }

  kept(notice: Notice): void {
    this.keptObjects.push(notice);
  }

  async timed<T>(stage: MeasuredStage, work: () => Promise<T>, isOk: (result: T) => boolean = () => true): Promise<T> {
    const started = performance.now();
    let ok = false;
    try {
      const result = await work();
      ok = isOk(result);
      return result;
    } finally {
      if (!this.signal.aborted) this.services.metrics.observeStage(stage, ok, (performance.now() - started) / 1000);
    }
  }
}
