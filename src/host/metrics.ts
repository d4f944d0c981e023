import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { notifications, type Notification } from '../api/spec/notifications.ts';
import { PHASES } from '../api/status.ts';

const STAGES = ['fetch', 'render', 'apply', 'prune', 'health', 'teardown'] as const;
const GIT_REQUESTS = ['poll', 'download'] as const;
const DRIFT_ACTIONS = ['corrected', 'reported'] as const;
const WEBHOOK_RESULTS = ['accepted', 'ignored', 'unauthorized', 'invalid', 'oversized', 'error'] as const;
const NOTIFICATION_RESULTS = ['sent', 'retried', 'dropped'] as const;
const STAGE_BUCKETS = [0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900];

export type MeasuredStage = (typeof STAGES)[number];
export type WebhookResult = (typeof WEBHOOK_RESULTS)[number];

export interface AppState {
  namespace: string;
  name: string;
  ready: boolean;
  stalled: boolean;
  drifted: number;
}

/** Read at each scrape, so that a deleted App leaves no series behind. */
interface MetricSources {
  queueDepth(): number;
  waitingNotifications(): number;
  apps(): Iterable<AppState>;
  isLeader(): boolean;
}

export class Metrics {
  private readonly registry = new Registry();
  readonly contentType: string = this.registry.contentType;
  private sources: MetricSources = {
    queueDepth: () => 0,
    waitingNotifications: () => 0,
    apps: () => [],
    isLeader: () => false,
  };

  private readonly stages = new Histogram({
    name: 'towline_stage_duration_seconds',
    help: 'Time spent in each stage of a run.',
    labelNames: ['stage', 'result'],
    buckets: STAGE_BUCKETS,
    registers: [this.registry],
  });
  readonly countResult = this.tally<string>(
    'towline_runs_total',
    'Runs, by the phase that they ended in.',
    'phase',
    PHASES,
  );
  private readonly apiRequests = this.counter(
    'towline_api_requests_total',
    'Requests to Kubernetes. Code 0 means that no answer came.',
    'method',
    'code',
  );
  private readonly gitRequests = this.counter('towline_git_requests_total', 'Requests to git hosts.', 'kind', 'result');
  readonly countDrift = this.tally('towline_drift_total', 'Drift that was found.', 'action', DRIFT_ACTIONS);
  readonly countWebhook = this.tally('towline_webhooks_total', 'Webhook deliveries.', 'result', WEBHOOK_RESULTS);
  private readonly notifications = this.counter(
    'towline_notifications_total',
    'Attempts to send a notification.',
    'type',
    'result',
  );

  constructor() {
    // Prometheus sees no increase in a series whose first sample is 1, so each known series starts at 0.
    for (const result of [true, false].map(resultOf)) {
      for (const stage of STAGES) this.stages.zero({ stage, result });
      for (const kind of GIT_REQUESTS) this.gitRequests.inc({ kind, result }, 0);
    }
    for (const type of notifications.element.shape.type.options) {
      for (const result of NOTIFICATION_RESULTS) this.notifications.inc({ type, result }, 0);
    }
    this.gauge('towline_notifications_waiting', 'Notifications that are due and not yet sent.', () =>
      this.sources.waitingNotifications(),
    );
    this.gauge('towline_leader', 'Whether this process serves Apps.', () => Number(this.sources.isLeader()));
    this.gauge('towline_queue_depth', 'Work that waits for its turn at a cluster.', () => this.sources.queueDepth());
    this.appGauge('towline_app_ready', 'Whether the App is Ready.', (app) => Number(app.ready));
    this.appGauge('towline_app_stalled', 'Whether the App is Stalled.', (app) => Number(app.stalled));
    this.appGauge('towline_app_drifted_objects', 'Objects that were left drifted.', (app) => app.drifted);
    this.measureProcess();
  }

  observe(sources: MetricSources): void {
    this.sources = sources;
  }

  observeStage(stage: MeasuredStage, ok: boolean, seconds: number): void {
    this.stages.observe({ stage, result: resultOf(ok) }, seconds);
  }

  countApiRequest(method: string, code: number): void {
    this.apiRequests.inc({ method, code });
  }

  countGitRequest(kind: (typeof GIT_REQUESTS)[number], ok: boolean): void {
    this.gitRequests.inc({ kind, result: resultOf(ok) });
  }

  countNotification(type: Notification['type'], result: (typeof NOTIFICATION_RESULTS)[number]): void {
    this.notifications.inc({ type, result });
  }

  text(): Promise<string> {
    return this.registry.metrics();
  }

  /** Replaces prom-client's default metrics, which sample the event loop a hundred times a second. */
  private measureProcess(): void {
    this.gauge('process_start_time_seconds', 'When the process started.', () => performance.timeOrigin / 1000);
    this.gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
    this.gauge('nodejs_heap_size_used_bytes', 'Heap of the main thread.', () => process.memoryUsage().heapUsed);
    this.total('process_cpu_seconds_total', 'CPU time of all threads.', () => {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1e6;
    });
    const activeSeconds = (): number => performance.eventLoopUtilization().active / 1000;
    this.total('nodejs_eventloop_active_seconds_total', 'Time that the main thread was busy.', activeSeconds);
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  /** Registers a counter with one label, and returns the function that increments it. */
  private tally<V extends string>(name: string, help: string, label: string, values: readonly V[]): (value: V) => void {
    const counter = this.counter(name, help, label);
    for (const value of values) counter.inc({ [label]: value }, 0);
    return (value) => counter.inc({ [label]: value });
  }

  private total(name: string, help: string, read: () => number): void {
    const collect = (): void => {
      counter.reset();
      counter.inc(read());
    };
    const counter = new Counter({ name, help, collect, registers: [this.registry] });
  }

  private gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, collect: () => gauge.set(read()), registers: [this.registry] });
  }

  private appGauge(name: string, help: string, read: (app: AppState) => number): void {
    const collect = (): void => {
      gauge.reset();
      for (const app of this.sources.apps()) gauge.set({ app_namespace: app.namespace, app_name: app.name }, read(app));
    };
    // Prometheus puts the scraped pod's own `namespace` on every series.
    const labelNames = ['app_namespace', 'app_name'];
    const gauge = new Gauge({ name, help, labelNames, collect, registers: [this.registry] });
  }
}

function resultOf(ok: boolean): string {
  return ok ? 'success' : 'failure';
}
