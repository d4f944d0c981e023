import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { appKey, type App, type AppName } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { Informer } from '../../kube/informer.ts';
import { APPS } from '../../kube/resources.ts';
import type { Clusters, TargetCluster } from './clusters.ts';

/** A run waits this long for a cluster's first answer. It then goes on, so that drift is still corrected. */
const FIRST_ANSWER_MS = 2000;

export interface RemoteApp {
  cluster: TargetCluster;
  name: AppName;
}

/** With neither `app` nor `problem`, the App does not exist. */
export interface Reading {
  app?: App | undefined;
  /** Why the App cannot be read. */
  problem?: string;
  /** No watch reports a change, so the App must be read again each sync period. */
  isPolled?: boolean;
}

interface RemoteAppsOptions {
  clusters: Clusters;
  watchTimeoutMs: number;
  /** The part of an App whose changes matter. */
  view(app: App): unknown;
  onChange(user: string): void;
}

/** Reads Apps in other clusters, with one watch for each kubeconfig and namespace. */
export class RemoteApps {
  private readonly watches = new Set<NamespaceWatch>();

  constructor(private readonly options: RemoteAppsOptions) {}

  /** Until its next call, `onChange(user)` is called whenever one of these Apps changes. */
  async read(
    user: string,
    wanted: readonly RemoteApp[],
    periodMs: number,
    signal: AbortSignal,
  ): Promise<Map<RemoteApp, Reading>> {
    const watched = wanted.map((app) => ({ app, key: appKey(app.name), watch: this.watchFor(app) }));
    for (const watch of this.watches) {
      const keys = watched.filter((other) => other.watch === watch).map(({ key }) => key);
      this.use(watch, user, keys);
    }
    const reads = watched.map(async ({ app, watch }) => [app, await watch.read(app.name, periodMs)] as const);
    return new Map(await untilAborted(Promise.all(reads), signal));
  }

  forget(user: string): void {
    for (const watch of this.watches) this.use(watch, user, []);
  }

  private use(watch: NamespaceWatch, user: string, keys: readonly string[]): void {
    if (keys.length > 0) watch.users.set(user, keys);
    else watch.users.delete(user);
    if (watch.users.size > 0) return;
    watch.close();
    this.watches.delete(watch);
  }

  private watchFor({ cluster, name: { namespace } }: RemoteApp): NamespaceWatch {
    const known = [...this.watches].find((watch) => watch.cluster === cluster && watch.namespace === namespace);
    const watch = known ?? new NamespaceWatch(cluster, namespace, this.options);
    this.watches.add(watch);
    return watch;
  }
}

/** The Apps of one namespace. While the watch is refused or broken, each App is read once per sync period. */
class NamespaceWatch {
  /** The keys of the Apps that each user reads. */
  readonly users = new Map<string, readonly string[]>();
  private readonly informer: Informer<App>;
  private readonly started: Promise<unknown>;
  private readonly polls = new Map<string, { at: number; first: Promise<unknown>; last?: Reading }>();
  private isLive = false;

  constructor(
    readonly cluster: TargetCluster,
    readonly namespace: string,
    private readonly options: RemoteAppsOptions,
  ) {
    options.clusters.acquire(cluster);
    this.informer = new Informer<App>(cluster.client, APPS, {
      namespace,
      timeoutMs: options.watchTimeoutMs,
      onChange: ({ key, before, after }) => this.report(key, { app: before }, { app: after }),
      onSynced: () => this.setLive(true),
      onError: () => this.setLive(false),
    });
    this.started = firstAnswer(this.informer.waitForSync().catch(() => undefined));
  }

  async read(name: AppName, periodMs: number): Promise<Reading> {
    await this.started;
    const key = appKey(name);
    if (this.isLive) return { app: this.informer.get(key) };
    const poll = this.polls.get(key) ?? { at: Date.now(), first: firstAnswer(this.poll(name)) };
    this.polls.set(key, poll);
    if (poll.last !== undefined && Date.now() - poll.at >= periodMs) {
      poll.at = Date.now();
      void this.poll(name);
    }
    await poll.first;
    return { ...(poll.last ?? { problem: 'its cluster has not answered yet' }), isPolled: true };
  }

  close(): void {
    this.informer.stop();
    this.options.clusters.release(this.cluster);
  }

  private async poll(name: AppName): Promise<void> {
    const reading = await this.cluster.client.get(APPS, name).then(
      (app): Reading => ({ app: app as App | undefined }),
      (error: unknown): Reading => ({ problem: `it cannot be read: ${messageOf(error)}` }),
    );
    const poll = this.polls.get(appKey(name));
    if (poll === undefined) return;
    const before = poll.last;
    poll.last = reading;
    this.report(appKey(name), before, reading);
  }

  private report(key: string, before: Reading | undefined, after: Reading): void {
    const viewOf = ({ app, problem }: Reading): unknown => [app && this.options.view(app), problem];
    if (before !== undefined && isDeepStrictEqual(viewOf(before), viewOf(after))) return;
    for (const [user, keys] of this.users) if (keys.includes(key)) this.options.onChange(user);
  }

  private setLive(isLive: boolean): void {
    if (this.isLive === isLive) return;
    this.isLive = isLive;
    this.polls.clear();
    for (const user of this.users.keys()) this.options.onChange(user);
  }
}

function firstAnswer(answer: Promise<unknown>): Promise<unknown> {
  return Promise.race([answer, delay(FIRST_ANSWER_MS, undefined, { ref: false })]);
}
