import type { App } from '../api/app.ts';
import { parseDuration } from '../api/duration.ts';
import { asFailure, Failure, messageOf, type FailureDetails, type Stage } from '../api/failure.ts';
import { FORCE_PREFIX } from '../api/marks.ts';
import { type AppStatus, type Notice, type Requests, phaseConditionOf } from '../api/status.ts';
import type { Reporter } from '../apply/context.ts';
import { failureOf } from '../apply/failures.ts';
import type { MeasuredStage } from '../host/metrics.ts';
import { Ticket, type Priority } from '../host/slots.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, NotLeaderError, UnreachableError } from '../kube/errors.ts';
import { AppEdits, Superseded } from './app-edits.ts';
import { Redaction } from './secrets.ts';
import type { Services } from './services/services.ts';
import type { AppCache } from './session.ts';
import { describePending } from './status/line.ts';
import { nextStatus, requestOf, type Observation } from './status/status.ts';

const DEFAULT_PERIOD_MS = 30_000;
/** So many failed runs in a row may be one lost connection to the agent's own cluster. */
const QUIET_FAILURES = 2;

/** One run over one App, and its way to the outside: status, Events, the log and metrics. */
export class Run implements Reporter {
  readonly services: Services;
  /** The agent's own rights in its own cluster. */
  readonly homeClient: KubeClient;
  readonly edits: AppEdits;
  readonly redaction = new Redaction();
  /** What this run's requests wait their turn with. */
  priority: Priority = 'deploy';
  private ticket: Ticket | undefined;
  private answered: Requests | undefined;
  private readonly released: Notice[] = [];
  private readonly giveUpSlot = (): void => this.ticket?.release();

  constructor(
    readonly session: AppCache,
    readonly app: App,
    readonly signal: AbortSignal,
    private readonly failures: number,
  ) {
    this.services = session.services;
    const { clusters, apps } = this.services;
    this.homeClient = clusters.local.client.with({ signal, admit: this.admit });
    this.edits = new AppEdits(this.homeClient, apps, app);
    signal.addEventListener('abort', this.giveUpSlot);
  }

  get periodMs(): number {
    const { syncPeriod } = this.app.spec;
    return syncPeriod === undefined ? DEFAULT_PERIOD_MS : parseDuration(syncPeriod);
  }

  get unansweredSync(): string | undefined {
    const request = requestOf(this.app, 'sync');
    return request === this.session.status.latest.requests?.sync ? undefined : request;
  }

  /** The same, if it comes from `sync --force`. */
  get unansweredForce(): string | undefined {
    const request = this.unansweredSync;
    return request?.startsWith(FORCE_PREFIX) ? request : undefined;
  }

  /** What this run publishes from now on takes the App's requests to sync and approve into account. */
  answer(): this {
    const { requests } = this.session.status.latest;
    const [sync = requests?.sync, approve] = [requestOf(this.app, 'sync'), requestOf(this.app, 'approve')];
    this.answered = { sync, approve };
    return this;
  }

  readonly admit = async (): Promise<void> => {
    if (this.signal.aborted) return;
    const { slots } = this.session.presence?.cluster ?? this.services.clusters.local;
    await (this.ticket ??= new Ticket(slots, this.app.metadata.namespace, this.priority)).admit();
  };

  /** What was released must be reported even by a run that was cut short. */
  end(): void {
    this.giveUpSlot();
    if (this.released.length === 0) return;
    const outcome =
      this.app.metadata.deletionTimestamp === undefined
        ? ({ phase: 'Reconciling', reason: 'Pruning', message: 'pruning' } as const)
        : ({ phase: 'Deleting', reason: 'Deleting', message: 'deleting' } as const);
    this.publish({ outcome });
  }

  publish(seen: Omit<Observation, 'generation' | 'kept' | 'answered' | 'steering'>): void {
    const { status, presence } = this.session;
    const { latest, published } = status;
    // A condition that was never written has made no transition.
    const previous = seen.outcome.phase === 'Unchanged' ? latest : { ...latest, conditions: published.conditions };
    const observation = {
      ...seen,
      generation: this.app.metadata.generation ?? 0,
      kept: this.released.splice(0),
      answered: this.answered,
      steering: presence?.inventory.steering,
    };
    const next = nextStatus(previous, observation, this.redaction.all, new Date(), this.redaction.ofInputs);
    status.submit(next);
    this.announce(latest, next);
  }

  /** Undefined for an error that says nothing about the App, and only calls for another run. */
  failureOf(error: unknown, stage: Stage): FailureDetails | undefined {
    if (this.signal.aborted || error instanceof Superseded || error instanceof NotLeaderError) return undefined;
    if (error instanceof Failure) return error.details;
    if (error instanceof ApiError) return failureOf(error, stage, '').details;
    if (!(error instanceof UnreachableError)) {
      const stack = this.redaction.all((error instanceof Error ? error.stack : undefined) ?? messageOf(error));
      this.services.log.error({ app: this.session.key, stack }, 'unexpected error');
      return asFailure(error, stage).details;
    }
    const atHome = error.origin === this.services.clusters.local.client.transport.origin;
    const deployed = phaseConditionOf(this.session.status.latest)?.type === 'ReconcileSucceeded';
    if (atHome && (deployed || this.failures < QUIET_FAILURES)) return undefined;
    return { stage: 'access', reason: 'ClusterUnreachable', cause: error.message };
  }

  event(type: 'Normal' | 'Warning', reason: string, text: string, priority: Priority = 'deploy'): void {
    const message = this.redaction.all(text);
    this.services.log[type === 'Normal' ? 'info' : 'warn']({ app: this.session.key, reason }, '%s', message);
    this.services.events.record(this.app, { type, reason, message }, priority);
  }

  drift(action: 'corrected' | 'reported'): void {
    this.services.metrics.countDrift(action);
  }

  redact(text: string): string {
    return this.redaction.all(text);
  }

  kept(notice: Notice): void {
    this.released.push(notice);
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

  private announce(before: AppStatus, after: AppStatus): void {
    const [was, is] = [phaseConditionOf(before), phaseConditionOf(after)];
    if (is === undefined) return;
    const { pending } = after;
    if (pending !== undefined && (pending.id !== before.pending?.id || pending.reason !== before.pending.reason)) {
      this.event('Normal', pending.reason, `waiting ${describePending(pending)}`, 'background');
    }
    const readiness = (status: AppStatus): string | undefined =>
      status.conditions?.find(({ type }) => type === 'Ready')?.status;
    if (is.type.endsWith('Failed')) {
      if (is.message === was?.message) return;
      this.event('Warning', is.reason, is.message);
    } else if (
      is.type === 'ReconcileSucceeded' &&
      (was?.type !== is.type || after.appliedDigest !== before.appliedDigest)
    ) {
      this.event('Normal', is.reason, is.message, 'background');
    } else {
      const fellIll = is.type === 'ReconcileSucceeded' && readiness(before) === 'True' && readiness(after) === 'False';
      if (fellIll) this.event('Warning', 'Unhealthy', after.friendlyDescription ?? '');
      if (is.type === was?.type) return;
    }
    this.services.metrics.countResult(is.type);
  }
}
