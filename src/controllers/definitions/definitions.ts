import { isDeepStrictEqual } from 'node:util';
import type { App } from '../../api/app.ts';
import type { Definition, Instance } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import { ANNOTATION, annotationOf, FINALIZER, LABEL } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { KeyedQueue, type Requeue } from '../../host/queue.ts';
import { Ticket } from '../../host/slots.ts';
import { hasCode, NotLeaderError, UnreachableError } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import { CRDS, DEFINITIONS } from '../../kube/resources.ts';
import { isNewer } from '../../kube/versions.ts';
import { isInShard, type Controller, type ControllerContext } from '../controller.ts';
import { InstanceInformer, type InstanceChange } from './instance-informer.ts';
import { ServedDefinition } from './state.ts';

/** A definition counts its instances, and one count for many changes is enough. */
const RECOUNT_MS = 500;
const RETRY_MS = 30_000;

/** Serves the AppDefinitions of one shard, and their instances. */
export class Definitions implements Controller {
  /** Of every shard. Undefined until they have been listed. */
  private known: Map<string, Definition> | undefined;
  private readonly served = new Map<string, ServedDefinition>();
  private readonly instances: InstanceInformer;
  private readonly reflector: Reflector<Definition>;
  private crds: Reflector<KubeObject> | undefined;
  private readonly definitionQueue = new KeyedQueue((name) => this.retryOnError(name, this.workOnDefinition(name)));
  private readonly instanceQueue = new KeyedQueue((key, signal) =>
    this.retryOnError(key, this.workOnInstance(key, signal)),
  );

  constructor(private readonly context: ControllerContext) {
    const { services, watchTimeoutMs: timeoutMs } = context;
    this.instances = new InstanceInformer(context, (change) => this.onInstanceChange(change));
    this.reflector = new Reflector<Definition>(
      services.clusters.local.client,
      DEFINITIONS,
      { timeoutMs },
      {
        slim: (object) => object as Definition,
        listed: (definitions) => {
          const gone = new Set((this.known ??= new Map<string, Definition>()).keys());
          for (const definition of definitions) gone.delete(this.put(definition.metadata.name, definition));
          for (const name of gone) this.put(name, undefined);
          for (const key of this.instances.keys()) this.instanceQueue.add(key);
        },
        changed: (definition, deleted) =>
          deleted ? this.put(definition.metadata.name, undefined) : this.learn(definition),
        failed: (error, failures) => {
          if (failures === 3)
            services.log.warn({ cause: messageOf(error), hint: 'Run: towline install' }, 'cannot watch AppDefinitions');
        },
      },
    );
  }

  onAppChange({ before, after }: AppChange): void {
    const app = after ?? before;
    const key = app && annotationOf(app, ANNOTATION.instance);
    const cached = key === undefined ? undefined : this.instances.get(key);
    if (key === undefined || cached === undefined) return;
    cached.created = undefined;
    this.instanceQueue.add(key);
    this.definitionQueue.add(cached.definition, RECOUNT_MS);
  }

  onAppRun(app: App): void {
    const key = annotationOf(app, ANNOTATION.instance) ?? '';
    if (this.served.get(this.instances.get(key)?.definition ?? '')?.definition.spec.statusFields)
      this.instanceQueue.add(key);
  }

  async stop(): Promise<void> {
    for (const watching of [this.reflector, this.crds, this.instances]) watching?.stop();
    await Promise.all([this.definitionQueue.stop(), this.instanceQueue.stop()]);
    // A run that was under way may have started a watch.
    this.instances.stop();
  }

  private learn(definition: Definition): void {
    const { name, resourceVersion = '' } = definition.metadata;
    if (isNewer(resourceVersion, this.known?.get(name)?.metadata.resourceVersion)) this.put(name, definition);
  }

  private put(name: string, definition: Definition | undefined): string {
    if (definition === undefined) this.known?.delete(name);
    else this.known?.set(name, definition);
    const isOurs = definition !== undefined && isInShard(definition, this.context.shard);
    const served = this.served.get(name);
    if (isOurs && served?.definition.metadata.uid === definition.metadata.uid && served) served.definition = definition;
    else {
      this.instances.unfollow(name);
      if (isOurs) this.served.set(name, new ServedDefinition(definition));
      else this.served.delete(name);
      for (const [key] of this.instances.of(name)) this.instanceQueue.add(key);
    }
    if (isOurs && definition.spec.crd) this.crds ??= this.watchCrds();
    this.definitionQueue.add(name);
    return name;
  }

  private watchCrds(): Reflector<KubeObject> {
    const { services, watchTimeoutMs: timeoutMs } = this.context;
    const notice = (name: string, crd: KubeObject | undefined): void => {
      if (this.served.get(name)?.crdGeneration !== crd?.metadata.generation) this.recheck(name);
    };
    const ownerOf = (crd: KubeObject): string => annotationOf(crd, ANNOTATION.definition) ?? '';
    return new Reflector(
      services.clusters.local.client,
      CRDS,
      { timeoutMs, metadataOnly: true, labelSelector: LABEL.definition },
      {
        slim: (crd) => crd,
        listed: (crds) =>
          [...this.served.keys()].forEach((name) =>
            notice(
              name,
              crds.find((crd) => ownerOf(crd) === name),
            ),
          ),
        changed: (crd, deleted) => notice(ownerOf(crd), deleted ? undefined : crd),
      },
    );
  }

  private recheck(name: string): void {
    const served = this.served.get(name);
    if (served !== undefined) served.checkedGeneration = undefined;
    this.definitionQueue.add(name, RECOUNT_MS);
  }

  private onInstanceChange({ key, definition, before, after }: InstanceChange): void {
    if (after !== undefined) this.instanceQueue.add(key);
    const specOf = (instance: Instance | undefined): unknown => instance && [instance.spec];
    const mayFix = this.served.get(definition)?.failure?.reason === 'BreakingChange';
    if (mayFix && !isDeepStrictEqual(specOf(before), specOf(after))) this.recheck(definition);
    else this.definitionQueue.add(definition, RECOUNT_MS);
  }

  private async workOnDefinition(name: string): Promise<Requeue> {
    const served = this.served.get(name);
    if (served === undefined) return {};
    // Loaded on first use, with the libraries for schemas and CEL.
    const { reconcileDefinition } = await import('./reconcile-definition.ts');
    return reconcileDefinition({
      client: this.context.services.clusters.local.client,
      instances: this.instances,
      served,
      learn: (definition) => this.known?.has(name) && this.learn(definition),
      enqueue: (key) => this.instanceQueue.add(key),
    });
  }

  private async workOnInstance(key: string, signal: AbortSignal): Promise<Requeue> {
    const { context, instances } = this;
    const { reconcileInstance } = await import('./reconcile-instance.ts');
    const cached = instances.get(key);
    if (cached === undefined || this.known === undefined) return {};
    const served = this.served.get(cached.definition);
    // A PredefinedApp with no definition is in no shard.
    if (served === undefined && (this.known.has(cached.definition) || context.shard !== undefined)) return {};
    const { local: home } = context.services.clusters;
    const isNew = !cached.instance.metadata.finalizers?.includes(FINALIZER);
    const ticket = new Ticket(home.slots, cached.instance.metadata.namespace, isNew ? 'deploy' : 'urgent');
    const client = home.client.with({ signal, admit: () => ticket.admit() });
    try {
      return await reconcileInstance({ context, client, instances, key, cached, served });
    } catch (error) {
      // Someone has taken the agent's rights to the kind away.
      if (hasCode(error, 403)) this.recheck(cached.definition);
      throw error;
    } finally {
      ticket.release();
    }
  }

  private async retryOnError(key: string, work: Promise<Requeue>): Promise<Requeue> {
    try {
      return await work;
    } catch (error) {
      const isTransient =
        hasCode(error, 404, 409) || error instanceof UnreachableError || error instanceof NotLeaderError;
      this.context.services.log[isTransient ? 'debug' : 'warn'](
        { object: key, cause: messageOf(error) },
        'cannot serve it yet',
      );
      return { retryWithinMs: RETRY_MS };
    }
  }
}
