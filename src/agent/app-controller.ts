import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { appKey, type App } from '../api/app.ts';
import { messageOf } from '../api/failure.ts';
import { appliesTo, type HealthRule } from '../api/health-rule.ts';
import type { Key } from '../api/key.ts';
import { conditionOf } from '../api/live-status.ts';
import { ANNOTATION, annotationOf, LABEL } from '../api/marks.ts';
import { AppCache } from '../app/cache.ts';
import { finalize } from '../app/finalize.ts';
import { isOutdated, isUnaffected } from '../app/observe/unaffected.ts';
import { asStage } from '../app/promotion/stages.ts';
import { reconcile } from '../app/reconcile.ts';
import { Run } from '../app/run.ts';
import type { AppChange, AppStore } from '../app/services/app-store.ts';
import { Clouds } from '../app/services/clouds.ts';
import { Clusters, type ClustersOptions } from '../app/services/clusters.ts';
import { EventRecorder } from '../app/services/events.ts';
import { HealthRuleStore } from '../app/services/health-rules.ts';
import { ReferenceCache } from '../app/services/referenced.ts';
import { RemoteApps } from '../app/services/remote-apps.ts';
import type { Services } from '../app/services/services.ts';
import { FamilySurveys } from '../app/siblings/surveys.ts';
import { parseScope } from '../apply/scopes.ts';
import { Applications } from '../controllers/applications/applications.ts';
import { isInShard, type Controller } from '../controllers/controller.ts';
import { Definitions } from '../controllers/definitions/definitions.ts';
import { hasFinalizer } from '../controllers/definitions/writes.ts';
import { Notifier } from '../controllers/notifications/notifier.ts';
import { Fetcher } from '../fetch/fetcher.ts';
import type { MemoryBudget } from '../host/memory/budget.ts';
import type { AppState, Metrics } from '../host/metrics.ts';
import { KeyedQueue, type Requeue, type Trigger } from '../host/queue.ts';
import { RateLimitedQueue } from '../host/rate-limited-queue.ts';
import { Renderer } from '../render/renderer.ts';
import { appsFetching, repositoriesOf } from './webhooks/pushes.ts';

const RETRY_AFTER_FAULT_MS = 30_000;

export interface AppControllerOptions extends ClustersOptions {
  apps: AppStore;
  key: Key;
  shard?: string;
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  clusterName: string;
  cacheDir: string;
  /** Where helm and the other tools are looked for. */
  toolFolders: readonly string[];
  memory: MemoryBudget;
  metrics: Metrics;
  log: Logger;
}

/** Serves one shard's Apps for as long as this process leads it. */
export class AppController {
  private readonly caches = new Map<string, AppCache>();
  private readonly queue = new KeyedQueue((key, signal, trigger) => this.work(key, signal, trigger));
  private readonly runs = new Map<string, Run>();
  /** Apps that a commit leaves unchanged update their revision a few at a time, so that changed Apps are not delayed. */
  private readonly unaffected = new RateLimitedQueue((key) => this.queue.add(key));
  private readonly services: Services;
  private readonly notifier: Notifier;
  private readonly controllers: Controller[];

  constructor(private readonly options: AppControllerOptions) {
    const { apps, client, cacheDir, proxy, hosts, metrics, log } = options;
    const clusters = new Clusters(options);
    const cacheOf = (key: string): AppCache | undefined => this.caches.get(key);
    const events = new EventRecorder(client, clusters.local.slots, log);
    this.services = {
      apps,
      remoteApps: new RemoteApps({ ...options, clusters, view: asStage, onChange: (key) => this.queue.add(key) }),
      clusters,
      clouds: new Clouds(clusters.local, options),
      key: options.key,
      evictedRenders: new Map(),
      starting: new Set(),
      metrics,
      log,
      referenced: new ReferenceCache({ ...options, onChange: (key) => this.queue.add(key) }),
      sources: new Fetcher({
        cacheDir,
        proxy,
        hosts,
        memory: options.memory,
        onChange: (key) => void this.onNewRevision(key),
        onRequest: (kind, ok, protocol) => {
          if (protocol === 'git') metrics.countGitRequest(kind, ok);
        },
      }),
      renderer: new Renderer(options),
      events,
      healthRules: new HealthRuleStore({
        ...options,
        events,
        serves: (rule) => isInShard(rule, options.shard),
        onChange: (rules) => this.onRulesChange(rules),
      }),
      families: new FamilySurveys(cacheOf),
      untilNotificationsStored: (key) => this.notifier.untilStored(key),
      wake: (key, delayMs) => this.queue.add(key, delayMs),
    };
    const context = { ...options, services: this.services, cacheOf };
    this.notifier = new Notifier(context);
    this.controllers = [this.notifier, new Applications(context)];
    // Definitions are cluster-scoped.
    if (!options.confined) this.controllers.push(new Definitions(context));
    apps.onChange = (change) => this.onAppChange(change);
    for (const app of apps.all()) if (this.serves(app)) this.queue.add(appKey(app.metadata));
  }

  get queueDepth(): number {
    return this.services.clusters.waiting;
  }

  get waitingNotifications(): number {
    return this.notifier.waiting;
  }

  get isBlocked(): boolean {
    return this.services.healthRules.isBlocking;
  }

  serves(app: App | undefined): app is App {
    return app !== undefined && isInShard(app, this.options.shard);
  }

  *appStates(): Generator<AppState> {
    for (const app of this.options.apps.all()) {
      if (!this.serves(app)) continue;
      const isTrue = (type: string): boolean => conditionOf(app, type)?.isTrue ?? false;
      const { namespace, name } = app.metadata;
      const drifted = app.status?.drifted?.length ?? 0;
      yield { namespace, name, ready: isTrue('Ready'), stalled: isTrue('Stalled'), drifted };
    }
  }

  pollNow(repositories: readonly string[]): void {
    const subscribers = appsFetching(repositories, this.options.apps.all()).map(({ metadata }) => appKey(metadata));
    void this.services.sources.pollNow(subscribers);
  }

  async stop(): Promise<void> {
    const { apps, clouds, referenced, sources, renderer, events, families, healthRules } = this.services;
    apps.onChange = undefined;
    families.stop();
    healthRules.stop();
    await Promise.all([this.queue, ...this.controllers].map((working) => working.stop()));
    this.unaffected.stop();
    for (const cache of this.caches.values()) cache.close();
    referenced.stop();
    await Promise.all([sources.close(), clouds.close(), renderer.close(), events.flush()]);
  }

  /** A run that is under way, perhaps in a slow render, is aborted only if the App's own files have changed. */
  private async onNewRevision(key: string): Promise<void> {
    const run = this.runs.get(key);
    this.queue.hint(key);
    if (run !== undefined && (await isOutdated(run)) && this.runs.get(key) === run) this.queue.supersede(key);
  }

  /** A run that is under way has the former rules, and may not have recorded its kinds yet. */
  private onRulesChange(rules: readonly HealthRule[]): void {
    const isJudged = (scope: string): boolean => rules.some((rule) => appliesTo(rule, parseScope(scope)));
    for (const [key, { target }] of this.caches) {
      if (this.runs.has(key) || target?.store.record.scopes.some(isJudged)) this.queue.add(key);
    }
  }

  private onAppChange({ key, before, after }: AppChange): void {
    for (const controller of this.controllers) controller.onAppChange?.({ key, before, after });
    const differs = (view: (app: App) => unknown): boolean =>
      !isDeepStrictEqual(before && view(before), after && view(after));
    if (differs(asDependency)) {
      for (const dependent of this.options.apps.dependentsOf(key))
        if (this.caches.has(dependent)) this.queue.add(dependent);
    }
    const cache = this.caches.get(key);
    if (!this.serves(after)) return cache && this.queue.supersede(key);
    if (differs(({ metadata }) => [metadata.uid, metadata.generation, metadata.labels?.[LABEL.shard]]))
      return this.queue.supersede(key);
    // The run under way may be waiting for a source that hangs.
    if (differs((app) => annotationOf(app, ANNOTATION.rollback))) return this.queue.supersede(key);
    if (differs((app) => annotationOf(app, ANNOTATION.pollRequested))) this.pollNow(repositoriesOf(after));
    const isTamperedWith =
      (before !== undefined && hasRecordAndFinalizer(before) && !hasRecordAndFinalizer(after)) ||
      (cache?.status.isIdle && differs(({ status }) => status));
    if (isTamperedWith || differs(asTemplateInput)) this.queue.add(key);
  }

  private async work(key: string, signal: AbortSignal, { failures, isHinted }: Trigger): Promise<Requeue> {
    const app = this.options.apps.get(key);
    const known = this.caches.get(key);
    if (known !== undefined && (!this.serves(app) || known.uid !== app.metadata.uid)) {
      known.close();
      this.caches.delete(key);
    }
    if (!this.serves(app)) return {};
    const cache = this.caches.get(key) ?? new AppCache(this.services, app);
    this.caches.set(key, cache);
    if (isHinted && (await isUnaffected(cache, signal))) {
      this.unaffected.add(key);
      return {};
    }
    const run = new Run(cache, app, signal, failures);
    this.runs.set(key, run);
    try {
      return await (app.metadata.deletionTimestamp === undefined ? reconcile(run) : finalize(run));
    } catch (error) {
      this.options.log.error({ app: key, cause: run.redaction.all(messageOf(error)) }, 'unexpected error');
      return { retryWithinMs: RETRY_AFTER_FAULT_MS };
    } finally {
      run.leaveQueue();
      run.ended.abort();
      this.runs.delete(key);
      for (const controller of this.controllers) controller.onAppRun?.(app);
    }
  }
}

function asDependency(app: App): unknown {
  const { isTrue, observedGeneration } = conditionOf(app, 'Ready') ?? {};
  return [asStage(app), app.status?.appliedRevision, isTrue, observedGeneration];
}

function asTemplateInput({ metadata: { labels, annotations = {} } }: App): unknown {
  return [labels, Object.entries(annotations).filter(([name]) => name !== ANNOTATION.record)];
}

function hasRecordAndFinalizer(app: App): boolean {
  return annotationOf(app, ANNOTATION.record) !== undefined && hasFinalizer(app);
}
