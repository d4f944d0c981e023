import type { Logger } from 'pino';
import { appKey, type App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import { APPS } from '../../kube/resources.ts';
import { isNewer } from '../../kube/versions.ts';
import { dependenciesOf } from '../gates/dependencies.ts';

const FAILURES_BEFORE_UNREADY = 3;

export interface AppChange {
  key: string;
  before: App | undefined;
  after: App | undefined;
}

export interface AppStoreOptions {
  client: KubeClient;
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  watchTimeoutMs: number;
  log: Logger;
}

/** Every App that the agent can see, whichever shard serves it. */
export class AppStore {
  onChange: ((change: AppChange) => void) | undefined;
  /** Resolves once each watch has listed its Apps, or been refused. */
  readonly started: Promise<unknown>;

  private readonly apps = new Map<string, App>();
  private readonly dependents = new Map<string, Set<string>>();
  private readonly reflectors: Reflector<App>[] = [];
  private readonly current = new Set<string | undefined>();

  constructor(private readonly options: AppStoreOptions) {
    const scopes = options.namespaces.length > 0 ? [...new Set(options.namespaces)] : [undefined];
    this.started = Promise.all(scopes.map((scope) => new Promise<void>((resolve) => this.watch(scope, resolve))));
  }

  get isCurrent(): boolean {
    return this.current.size === this.reflectors.length;
  }

  get(key: string): App | undefined {
    return this.apps.get(key);
  }

  all(): IterableIterator<App> {
    return this.apps.values();
  }

  dependentsOf(key: string): Iterable<string> {
    return this.dependents.get(key) ?? [];
  }

  /** Takes in the answer to a request, so that nobody acts on an older App while the watch catches up. */
  update(object: KubeObject): void {
    const app = slim(object);
    if (this.apps.has(appKey(app.metadata))) this.accept(app);
  }

  stop(): void {
    for (const reflector of this.reflectors) reflector.stop();
  }

  private watch(namespace: string | undefined, onStarted: () => void): void {
    const { client, watchTimeoutMs: timeoutMs, log } = this.options;
    const reflector = new Reflector<App>(
      client,
      APPS,
      { namespace, timeoutMs },
      {
        slim,
        listed: (apps) => {
          const gone = new Map(
            [...this.apps].filter(([, app]) => namespace === undefined || app.metadata.namespace === namespace),
          );
          for (const app of apps) gone.delete(this.put(appKey(app.metadata), app));
          for (const key of gone.keys()) this.put(key, undefined);
          this.current.add(namespace);
          onStarted();
        },
        changed: (app, deleted) => (deleted ? this.put(appKey(app.metadata), undefined) : this.accept(app)),
        failed: (error, failures) => {
          if (failures >= FAILURES_BEFORE_UNREADY) this.current.delete(namespace);
          // One namespace without its Role must not stop the others.
          if (hasCode(error, 403) && namespace !== undefined) onStarted();
          const hint = hasCode(error, 404) ? 'The App CRD is missing. Run: towline install' : undefined;
          if (Number.isInteger(Math.log2(failures)))
            log.warn({ namespace, cause: messageOf(error), hint }, 'cannot watch Apps');
        },
      },
    );
    this.reflectors.push(reflector);
  }

  private accept(app: App): void {
    const key = appKey(app.metadata);
    if (isNewer(app.metadata.resourceVersion ?? '', this.apps.get(key)?.metadata.resourceVersion)) this.put(key, app);
  }

  private put(key: string, after: App | undefined): string {
    const before = this.apps.get(key);
    if (before?.metadata.resourceVersion === after?.metadata.resourceVersion) return key;
    for (const dependency of before ? dependenciesOf(before).map(appKey) : []) {
      const keys = this.dependents.get(dependency);
      if (keys?.delete(key) && keys.size === 0) this.dependents.delete(dependency);
    }
    for (const dependency of after ? dependenciesOf(after).map(appKey) : []) {
      this.dependents.set(dependency, (this.dependents.get(dependency) ?? new Set<string>()).add(key));
    }
    if (after === undefined) this.apps.delete(key);
    else this.apps.set(key, after);
    this.onChange?.({ key, before, after });
    return key;
  }
}

function slim(object: KubeObject): App {
  const { managedFields: _managedFields, ...metadata } = object.metadata;
  return { ...object, metadata } as App;
}
