import type { Logger } from 'pino';
import type { App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import { isWorthLogging } from '../../host/retry.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { Informer, type Change } from '../../kube/informer.ts';
import { APPS } from '../../kube/resources.ts';
import { writersOf, type Writer } from '../causes/writers.ts';
import { awaitedBy } from '../gates/cycles.ts';

export const FAILURES_BEFORE_UNREADY = 3;

export type AppChange = Change<App>;

interface AppStoreOptions {
  client: KubeClient;
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  watchTimeoutMs: number;
  log: Logger;
}

/** Every App that the agent can see, whichever shard serves it. */
export class AppStore {
  onChange: ((change: AppChange) => void) | undefined;
  /** Resolves once the Apps of each namespace have been listed, or listing them is forbidden. */
  readonly started: Promise<unknown>;

  private readonly informers: Informer<App>[] = [];
  private readonly dependents = new Map<string, Set<string>>();
  private readonly writers = new WeakMap<KubeObject, Writer[]>();
  private readonly orphaning = new Set<string | undefined>();

  constructor(private readonly options: AppStoreOptions) {
    const scopes = options.namespaces.length > 0 ? [...new Set(options.namespaces)] : [undefined];
    this.started = Promise.all(scopes.map((scope) => new Promise<void>((resolve) => this.watch(scope, resolve))));
  }

  get isCurrent(): boolean {
    return this.informers.every(({ hasSynced, failures }) => hasSynced && failures < FAILURES_BEFORE_UNREADY);
  }

  get(key: string): App | undefined {
    return this.informers.find((informer) => informer.get(key))?.get(key);
  }

  *all(): IterableIterator<App> {
    for (const informer of this.informers) yield* informer.values();
  }

  covers(namespace: string): boolean {
    const { namespaces } = this.options;
    return namespaces.length === 0 || namespaces.includes(namespace);
  }

  /** The Apps that name this one in `dependsOn` or `promotion.from`. */
  dependentsOf(key: string): Iterable<string> {
    return this.dependents.get(key) ?? [];
  }

  /** Whether the App was deleted with `--cascade=orphan`. The garbage collector may have removed that finalizer since. */
  isOrphaning({ metadata }: App): boolean {
    return this.orphaning.has(metadata.uid);
  }

  /** Who wrote the spec and the annotations of this version of an App. */
  writersOf(app: App): readonly Writer[] {
    return this.writers.get(app) ?? [];
  }

  /** Stores the response to a write. */
  update(app: KubeObject): void {
    for (const informer of this.informers) informer.update(app);
  }

  stop(): void {
    for (const informer of this.informers) informer.stop();
  }

  private watch(namespace: string | undefined, onStarted: () => void): void {
    const { client, watchTimeoutMs: timeoutMs, log } = this.options;
    const informer = new Informer<App>(client, APPS, {
      namespace,
      timeoutMs,
      transform: (app, managedFields) => {
        this.writers.set(app, writersOf(managedFields));
        return app as App;
      },
      onSynced: onStarted,
      onChange: (change) => {
        this.indexDependents(change);
        this.noteOrphaning(change);
        this.onChange?.(change);
      },
      onError: (error, failures) => {
        // A namespace that lacks the agent's Role must not block the others.
        if (hasCode(error, 403) && namespace !== undefined) onStarted();
        const hint = hasCode(error, 404) ? 'The App CRD is missing. Run: towline install' : undefined;
        if (isWorthLogging(failures)) log.warn({ namespace, cause: messageOf(error), hint }, 'cannot watch Apps');
      },
    });
    this.informers.push(informer);
  }

  private noteOrphaning({ before, after }: AppChange): void {
    const { uid, deletionTimestamp, finalizers } = after?.metadata ?? {};
    if (before?.metadata.uid !== uid) this.orphaning.delete(before?.metadata.uid);
    if (deletionTimestamp !== undefined && finalizers?.includes('orphan')) this.orphaning.add(uid);
  }

  private indexDependents({ key, before, after }: AppChange): void {
    for (const dependency of before ? awaitedBy(before) : []) {
      const keys = this.dependents.get(dependency);
      if (keys?.delete(key) && keys.size === 0) this.dependents.delete(dependency);
    }
    for (const dependency of after ? awaitedBy(after) : []) {
      this.dependents.set(dependency, (this.dependents.get(dependency) ?? new Set<string>()).add(key));
    }
  }
}
