import { appKey, type App } from '../../api/app.ts';
import { instanceKey, isPredefined, type Instance } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { Reflector } from '../../kube/reflector.ts';
import { PREDEFINED_APPS, type Resource } from '../../kube/resources.ts';
import { isNewer } from '../../kube/versions.ts';
import type { ControllerContext } from '../controller.ts';
import { backingName } from './backing.ts';
import type { CachedInstance } from './state.ts';

export interface InstanceChange {
  key: string;
  definition: string;
  before: Instance | undefined;
  after: Instance | undefined;
}

interface Watch {
  resource: Resource;
  /** Rejects if the first list fails, or the watch is stopped before it. */
  listed: Promise<void>;
  stop(): void;
}

/** The key of the watch that all definitions without a crd share. */
const PREDEFINED = '';
const WATCH_LAG_MS = 10_000;

/** The instances of every definition, by watches. */
export class InstanceInformer {
  private readonly members = new Map<string, CachedInstance & { definition: string }>();
  private readonly watches = new Map<string, Watch>();

  constructor(
    private readonly context: ControllerContext,
    private readonly onChange: (change: InstanceChange) => void,
  ) {
    this.start(PREDEFINED, PREDEFINED_APPS);
  }

  get(key: string): (CachedInstance & { definition: string }) | undefined {
    return this.members.get(key);
  }

  keys(): Iterable<string> {
    return this.members.keys();
  }

  /** With `predefined`, only those that are PredefinedApps, or only those that are not. */
  of(definition: string, predefined?: boolean): [string, CachedInstance][] {
    return [...this.members].filter(
      ([, cached]) =>
        cached.definition === definition &&
        (predefined ?? isPredefined(cached.instance)) === isPredefined(cached.instance),
    );
  }

  /** The App at the member's address, whoever made it. */
  appOf({ instance, created }: CachedInstance, appNamespace: string | undefined): App | undefined {
    const stored = this.context.services.apps.get(appKey(backingName(instance, appNamespace)));
    return stored ?? (created && Date.now() - created.at < WATCH_LAG_MS ? created.app : undefined);
  }

  /** Resolves once the instances are known. `anew` is for a changed schema, by which the server may drop fields. */
  follow(definition: string, resource: Resource, anew = false): Promise<void> {
    const name = resource === PREDEFINED_APPS ? PREDEFINED : definition;
    const known = this.watches.get(name);
    if (known?.resource.apiVersion === resource.apiVersion && !anew) return known.listed;
    known?.stop();
    return this.start(name, resource).listed;
  }

  unfollow(definition: string): void {
    this.watches.get(definition)?.stop();
    this.watches.delete(definition);
    for (const [key] of this.of(definition, false)) this.members.delete(key);
  }

  /** Takes in the answer to a request. */
  learn(object: KubeObject): void {
    const cached = this.members.get(instanceKey(object));
    if (cached !== undefined) this.accept(cached.definition, cached.resource, slim(object));
  }

  stop(): void {
    for (const watch of this.watches.values()) watch.stop();
  }

  private start(name: string, resource: Resource): Watch {
    const { services, watchTimeoutMs: timeoutMs } = this.context;
    let settle = (_error?: unknown): void => undefined;
    const listed = new Promise<void>(
      (resolve, reject) => (settle = (error) => (error ? reject(error as Error) : resolve())),
    );
    listed.catch(() => undefined);
    const reflector = new Reflector<Instance>(
      services.clusters.local.client,
      resource,
      { timeoutMs },
      {
        slim,
        listed: (instances) => {
          const ours = ({ instance, definition }: CachedInstance & { definition: string }): boolean =>
            isPredefined(instance) ? name === PREDEFINED : definition === name;
          const gone = new Set([...this.members].flatMap(([key, cached]) => (ours(cached) ? key : [])));
          for (const instance of instances) gone.delete(this.put(name, resource, instance));
          for (const key of gone) this.remove(key);
          settle();
          watch.listed = Promise.resolve();
        },
        changed: (instance, deleted) =>
          deleted ? this.remove(instanceKey(instance)) : this.accept(name, resource, instance),
        failed: (error, failures) => {
          settle(error);
          if (failures === 3)
            services.log.warn({ kind: resource.kind, cause: messageOf(error) }, 'cannot watch instances');
        },
      },
    );
    const stop = (): void => {
      reflector.stop();
      settle(new Error(`${resource.kind} is no longer watched`));
    };
    const watch = { resource, listed, stop };
    this.watches.set(name, watch);
    return watch;
  }

  private accept(name: string, resource: Resource, instance: Instance): void {
    const known = this.members.get(instanceKey(instance))?.instance.metadata.resourceVersion;
    if (isNewer(instance.metadata.resourceVersion ?? '', known)) this.put(name, resource, instance);
  }

  private put(name: string, resource: Resource, after: Instance): string {
    const key = instanceKey(after);
    const definition = isPredefined(after) ? (textAt(after, 'spec', 'definitionRef', 'name') ?? '') : name;
    const known = this.members.get(key);
    const before = known?.instance;
    const same = known !== undefined && before?.metadata.uid === after.metadata.uid;
    if (known !== undefined && !same) this.remove(key);
    this.members.set(key, Object.assign(same ? known : {}, { definition, resource, instance: after }));
    this.onChange({ key, definition, before, after });
    return key;
  }

  private remove(key: string): void {
    const known = this.members.get(key);
    this.members.delete(key);
    if (known !== undefined)
      this.onChange({ key, definition: known.definition, before: known.instance, after: undefined });
  }
}

function slim(object: KubeObject): Instance {
  const { managedFields: _managedFields, annotations: _annotations, ...metadata } = object.metadata;
  return { ...object, metadata } as Instance;
}
