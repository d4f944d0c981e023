import { isDeepStrictEqual } from 'node:util';
import type { App } from '../../api/app.ts';
import type { Definition, Instance } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import { ANNOTATION, annotationOf, LABEL } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { KeyedQueue, type Requeue } from '../../host/queue.ts';
import { Ticket } from '../../host/slots.ts';
import { hasCode, NotLeaderError, UnreachableError } from '../../kube/errors.ts';
import { Informer, type Change } from '../../kube/informer.ts';
import { CRDS, DEFINITIONS } from '../../kube/resources.ts';
import { isInShard, type Controller, type ControllerContext } from '../controller.ts';
import { InstanceInformer } from './instance-informer.ts';
import { ServedDefinition, type CachedInstance } from './state.ts';
import { hasFinalizer } from './writes.ts';

/** Batches the changes of instances into one update of their definition's status. */
const RECOUNT_MS = 500;
const RETRY_MS = 30_000;

/** Serves the AppDefinitions of one shard, and their instances. */
export class Definitions implements Controller {
  /** The definitions of every shard. */
  private readonly definitions: Informer<Definition>;
  private readonly served = new Map<string, ServedDefinition>();
  private readonly instances: InstanceInformer;
  private crds: Informer | undefined;
  private readonly definitionQueue = new KeyedQueue((name) => this.retryOnError(name, this.workOnDefinition(name)));
  private readonly instanceQueue = new KeyedQueue((key, signal) =>
    this.retryOnError(key, this.workOnInstance(key, signal)),
  );

  constructor(private readonly context: ControllerContext) {
    const { services, watchTimeoutMs: timeoutMs } = context;
    this.instances = new InstanceInformer(context, (definition, change) => this.onInstanceChange(definition, change));
    this.definitions = new Informer<Definition>(services.clusters.local.client, DEFINITIONS, {
      timeoutMs,
      onChange: (change) => this.onDefinitionChange(change),
      onSynced: () => this.instances.all().forEach(({ key }) => this.instanceQueue.add(key)),
      onError: (error, failures) => {
        if (failures === 3)
          services.log.warn({ cause: messageOf(error), hint: 'Run: towline install' }, 'cannot watch AppDefinitions');
      },
    });
  }

  onAppChange({ before, after }: AppChange): void {
    const cached = this.instanceOf(after ?? before);
    if (cached === undefined) return;
    cached.created = undefined;
    this.instanceQueue.add(cached.key);
    this.definitionQueue.add(cached.definition, RECOUNT_MS);
  }

  onAppRun(app: App): void {
    const cached = this.instanceOf(app);
    if (cached && this.served.get(cached.definition)?.definition.spec.statusFields) this.instanceQueue.add(cached.key);
  }

  async stop(): Promise<void> {
    for (const informer of [this.definitions, this.crds, this.instances]) informer?.stop();
    await Promise.all([this.definitionQueue.stop(), this.instanceQueue.stop()]);
    // A reconcile that was under way may have started another informer.
    this.instances.stop();
  }

  private instanceOf(app: App | undefined): CachedInstance | undefined {
    return app && this.instances.get(annotationOf(app, ANNOTATION.instance) ?? '');
  }

  private onDefinitionChange({ key: name, after: definition }: Change<Definition>): void {
    const isOurs = definition !== undefined && isInShard(definition, this.context.shard);
    const served = this.served.get(name);
    if (isOurs && served && served.definition.metadata.uid === definition.metadata.uid) served.definition = definition;
    else {
      this.instances.unwatch(name);
      if (isOurs) this.served.set(name, new ServedDefinition(definition));
      else this.served.delete(name);
      for (const { key } of this.instances.of(name)) this.instanceQueue.add(key);
    }
    if (isOurs && definition.spec.crd) this.crds ??= this.watchCrds();
    this.definitionQueue.add(name);
  }

  /** Notices when someone else edits or deletes a generated CRD. */
  private watchCrds(): Informer {
    const { services, watchTimeoutMs: timeoutMs } = this.context;
    const compare = (name: string, crd: KubeObject | undefined): void => {
      if (this.served.get(name)?.crdGeneration !== crd?.metadata.generation) this.recheck(name);
    };
    const ownerOf = (crd: KubeObject | undefined): string => (crd && annotationOf(crd, ANNOTATION.definition)) ?? '';
    const informer: Informer = new Informer(services.clusters.local.client, CRDS, {
      timeoutMs,
      metadataOnly: true,
      labelSelector: LABEL.definition,
      onChange: ({ before, after }) => compare(ownerOf(after ?? before), after),
      onSynced: () => {
        const crds = new Map([...informer.values()].map((crd) => [ownerOf(crd), crd]));
        for (const name of this.served.keys()) compare(name, crds.get(name));
      },
    });
    return informer;
  }

  private recheck(name: string): void {
    const served = this.served.get(name);
    if (served !== undefined) served.checkedGeneration = undefined;
    this.definitionQueue.add(name, RECOUNT_MS);
  }

  private onInstanceChange(definition: string, { key, before, after }: Change<Instance>): void {
    if (after !== undefined) this.instanceQueue.add(key);
    const specOf = (instance: Instance | undefined): unknown => instance && [instance.spec];
    const mayFix = this.served.get(definition)?.failure?.reason === 'BreakingChange';
    if (mayFix && !isDeepStrictEqual(specOf(before), specOf(after))) this.recheck(definition);
    else this.definitionQueue.add(definition, RECOUNT_MS);
  }

  private async workOnDefinition(name: string): Promise<Requeue> {
    const served = this.served.get(name);
    if (served === undefined) return {};
    // Imported on first use, since it loads the libraries for schemas and CEL.
    const { reconcileDefinition } = await import('./reconcile-definition.ts');
    const { context, instances, definitions } = this;
    const { client } = context.services.clusters.local;
    return reconcileDefinition({
      client,
      instances,
      served,
      definitions,
      enqueue: (key) => this.instanceQueue.add(key),
    });
  }

  private async workOnInstance(key: string, signal: AbortSignal): Promise<Requeue> {
    const { context, instances } = this;
    const { reconcileInstance } = await import('./reconcile-instance.ts');
    const cached = instances.get(key);
    if (cached === undefined || !this.definitions.hasSynced) return {};
    const served = this.served.get(cached.definition);
    // A PredefinedApp whose definition is missing is served by the agent that has no shard.
    if (served === undefined && (this.definitions.get(cached.definition) || context.shard !== undefined)) return {};
    const { local } = context.services.clusters;
    const isNew = !hasFinalizer(cached.instance);
    const ticket = new Ticket(local.slots, cached.instance.metadata.namespace, isNew ? 'deploy' : 'urgent');
    const client = local.client.with({ signal, admit: () => ticket.admit() });
    try {
      return await reconcileInstance({ context, client, instances, cached, served });
    } catch (error) {
      // The agent has lost its rights to the kind. Checking the definition grants them again.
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
      const { log } = this.context.services;
      log[isTransient ? 'debug' : 'warn']({ object: key, cause: messageOf(error) }, 'cannot serve it yet');
      return { retryWithinMs: RETRY_MS };
    }
  }
}
