import { appKey, type App } from '../../api/app.ts';
import { instanceKey, isPredefined, type Instance } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { cacheKey, Informer, type Change } from '../../kube/informer.ts';
import { PREDEFINED_APPS, type Resource } from '../../kube/resources.ts';
import type { ControllerContext } from '../controller.ts';
import { backingName } from './backing.ts';
import type { CachedInstance } from './state.ts';

/** The key of the informer of PredefinedApps, which all definitions without a crd share. */
const PREDEFINED = '';
const WATCH_LAG_MS = 10_000;

/** The instances of all definitions, with one informer for each kind. */
export class InstanceInformer {
  private readonly cache = new Map<string, CachedInstance>();
  private readonly informers = new Map<string, Informer<Instance>>();

  constructor(
    private readonly context: ControllerContext,
    private readonly onChange: (definition: string, change: Change<Instance>) => void,
  ) {
    this.start(PREDEFINED, PREDEFINED_APPS);
  }

  get(key: string): CachedInstance | undefined {
    return this.cache.get(key);
  }

  all(): CachedInstance[] {
    return [...this.cache.values()];
  }

  /** A definition's instances. `predefined` selects either the PredefinedApps or the objects of its own kind. */
  of(definition: string, predefined?: boolean): CachedInstance[] {
    const all = this.all().filter((cached) => cached.definition === definition);
    return predefined === undefined ? all : all.filter(({ instance }) => isPredefined(instance) === predefined);
  }

  /** The App that has the name of the instance's App, whoever created it. */
  appOf({ instance, created }: CachedInstance, appNamespace: string | undefined): App | undefined {
    const stored = this.context.services.apps.get(appKey(backingName(instanceKey(instance), appNamespace)));
    return stored ?? (created && Date.now() - created.at < WATCH_LAG_MS ? created.app : undefined);
  }

  /** Resolves once the instances are listed. `relist` is for a changed schema, which can make the server drop fields. */
  watch(definition: string, resource: Resource, relist = false): Promise<void> {
    const name = resource === PREDEFINED_APPS ? PREDEFINED : definition;
    const running = this.informers.get(name);
    if (running?.resource.apiVersion === resource.apiVersion && !relist) return running.waitForSync();
    running?.stop();
    return this.start(name, resource).waitForSync();
  }

  unwatch(definition: string): void {
    this.informers.get(definition)?.stop();
    this.informers.delete(definition);
    for (const { key } of this.of(definition, false)) this.cache.delete(key);
  }

  stop(): void {
    for (const informer of this.informers.values()) informer.stop();
  }

  private start(name: string, resource: Resource): Informer<Instance> {
    const { services, watchTimeoutMs: timeoutMs } = this.context;
    const informer: Informer<Instance> = new Informer(services.clusters.local.client, resource, {
      timeoutMs,
      transform: (object) => {
        const mark = annotationOf(object, ANNOTATION.identity);
        const annotations = mark === undefined ? undefined : { [ANNOTATION.identity]: mark };
        return { ...object, metadata: { ...object.metadata, annotations } } as Instance;
      },
      onChange: ({ before, after }) => {
        if (after !== undefined) this.put(name, informer, after);
        else if (before !== undefined) this.remove(instanceKey(before));
      },
      // Instances may have been deleted since an earlier informer of this kind was stopped.
      onSynced: () => {
        for (const { key, instance } of this.of(name, false)) if (!informer.get(cacheKey(instance))) this.remove(key);
      },
      onError: (error, failures) => {
        if (failures === 3)
          services.log.warn({ kind: resource.kind, cause: messageOf(error) }, 'cannot watch instances');
      },
    });
    this.informers.set(name, informer);
    return informer;
  }

  private put(name: string, informer: Informer<Instance>, after: Instance): void {
    const key = instanceKey(after);
    const definition = isPredefined(after) ? (textAt(after, 'spec', 'definitionRef', 'name') ?? '') : name;
    const before = this.get(key)?.instance;
    if (before?.metadata.uid !== after.metadata.uid) this.remove(key);
    // A reconcile that is under way holds the cached entry, so the entry is changed in place.
    this.cache.set(key, Object.assign(this.get(key) ?? {}, { key, definition, informer, instance: after }));
    this.onChange(definition, { key, before, after });
  }

  private remove(key: string): void {
    const cached = this.get(key);
    this.cache.delete(key);
    if (cached !== undefined) this.onChange(cached.definition, { key, before: cached.instance, after: undefined });
  }
}
