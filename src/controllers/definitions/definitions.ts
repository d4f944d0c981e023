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
import { Offer } from './offer.ts';

/** A definition counts its instances, and one count for many changes is enough. */
const RECOUNT_MS = 500;
const RETRY_MS = 30_000;

/** Serves the AppDefinitions of one shard, and their instances. */
export class Definitions implements Controller {
  /** Of every shard. Undefined until they have been listed. */
  private known: Map<string, Definition> | undefined;
  private readonly offers = new Map<string, Offer>();
  private readonly roster: InstanceInformer;
  private readonly reflector: Reflector<Definition>;
  private crds: Reflector<KubeObject> | undefined;
  private readonly definitions = new KeyedQueue((name) => this.guarded(name, this.workOnDefinition(name)));
  private readonly instances = new KeyedQueue((key, signal) => this.guarded(key, this.workOnInstance(key, signal)));

  constructor(private readonly surroundings: ControllerContext) {
    const { services, watchTimeoutMs: timeoutMs } = surroundings;
    this.roster = new InstanceInformer(surroundings, (change) => this.onInstanceChange(change));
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
          for (const key of this.roster.keys()) this.instances.add(key);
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
    const member = key === undefined ? undefined : this.roster.get(key);
    if (key === undefined || member === undefined) return;
    member.created = undefined;
    this.instances.add(key);
    this.definitions.add(member.definition, RECOUNT_MS);
  }

  onAppRun(app: App): void {
    const key = annotationOf(app, ANNOTATION.instance) ?? '';
    if (this.offers.get(this.roster.get(key)?.definition ?? '')?.definition.spec.statusFields) this.instances.add(key);
  }

  async stop(): Promise<void> {
    for (const watching of [this.reflector, this.crds, this.roster]) watching?.stop();
    await Promise.all([this.definitions.stop(), this.instances.stop()]);
    // A run that was under way may have started a watch.
    this.roster.stop();
  }

  private learn(definition: Definition): void {
    const { name, resourceVersion = '' } = definition.metadata;
    if (isNewer(resourceVersion, this.known?.get(name)?.metadata.resourceVersion)) this.put(name, definition);
  }

  private put(name: string, definition: Definition | undefined): string {
    if (definition === undefined) this.known?.delete(name);
    else this.known?.set(name, definition);
    const isOurs = definition !== undefined && isInShard(definition, this.surroundings.shard);
    const offer = this.offers.get(name);
    if (isOurs && offer?.definition.metadata.uid === definition.metadata.uid && offer) offer.definition = definition;
    else {
      this.roster.unfollow(name);
      if (isOurs) this.offers.set(name, new Offer(definition));
      else this.offers.delete(name);
      for (const [key] of this.roster.of(name)) this.instances.add(key);
    }
    if (isOurs && definition.spec.crd) this.crds ??= this.watchCrds();
    this.definitions.add(name);
    return name;
  }

  private watchCrds(): Reflector<KubeObject> {
    const { services, watchTimeoutMs: timeoutMs } = this.surroundings;
    const notice = (name: string, crd: KubeObject | undefined): void => {
      if (this.offers.get(name)?.crdGeneration !== crd?.metadata.generation) this.judgeAgain(name);
    };
    const ownerOf = (crd: KubeObject): string => annotationOf(crd, ANNOTATION.definition) ?? '';
    return new Reflector(
      services.clusters.local.client,
      CRDS,
      { timeoutMs, metadataOnly: true, labelSelector: LABEL.definition },
      {
        slim: (crd) => crd,
        listed: (crds) =>
          [...this.offers.keys()].forEach((name) =>
            notice(
              name,
              crds.find((crd) => ownerOf(crd) === name),
            ),
          ),
        changed: (crd, deleted) => notice(ownerOf(crd), deleted ? undefined : crd),
      },
    );
  }

  private judgeAgain(name: string): void {
    const offer = this.offers.get(name);
    if (offer !== undefined) offer.judged = undefined;
    this.definitions.add(name, RECOUNT_MS);
  }

  private onInstanceChange({ key, definition, before, after }: InstanceChange): void {
    if (after !== undefined) this.instances.add(key);
    const specOf = (instance: Instance | undefined): unknown => instance && [instance.spec];
    const mayCure = this.offers.get(definition)?.refusal?.reason === 'BreakingChange';
    if (mayCure && !isDeepStrictEqual(specOf(before), specOf(after))) this.judgeAgain(definition);
    else this.definitions.add(definition, RECOUNT_MS);
  }

  private async workOnDefinition(name: string): Promise<Requeue> {
    const offer = this.offers.get(name);
    if (offer === undefined) return {};
    // Loaded on first use, with the libraries for schemas and CEL.
    const { serveDefinition } = await import('./serve-definition.ts');
    return serveDefinition({
      client: this.surroundings.services.clusters.local.client,
      roster: this.roster,
      offer,
      learn: (definition) => this.known?.has(name) && this.learn(definition),
      wake: (key) => this.instances.add(key),
    });
  }

  private async workOnInstance(key: string, signal: AbortSignal): Promise<Requeue> {
    const { surroundings, roster } = this;
    const { serveInstance } = await import('./serve-instance.ts');
    const member = roster.get(key);
    if (member === undefined || this.known === undefined) return {};
    const offer = this.offers.get(member.definition);
    // A PredefinedApp with no definition is in no shard.
    if (offer === undefined && (this.known.has(member.definition) || surroundings.shard !== undefined)) return {};
    const { local: home } = surroundings.services.clusters;
    const isNew = !member.instance.metadata.finalizers?.includes(FINALIZER);
    const ticket = new Ticket(home.slots, member.instance.metadata.namespace, isNew ? 'deploy' : 'urgent');
    const client = home.client.with({ signal, admit: () => ticket.admit() });
    try {
      return await serveInstance({ surroundings, client, roster, key, member, offer });
    } catch (error) {
      // Someone has taken the agent's rights to the kind away.
      if (hasCode(error, 403)) this.judgeAgain(member.definition);
      throw error;
    } finally {
      ticket.release();
    }
  }

  private async guarded(key: string, work: Promise<Requeue>): Promise<Requeue> {
    try {
      return await work;
    } catch (error) {
      const isPassing =
        hasCode(error, 404, 409) || error instanceof UnreachableError || error instanceof NotLeaderError;
      this.surroundings.services.log[isPassing ? 'debug' : 'warn'](
        { object: key, cause: messageOf(error) },
        'cannot serve it yet',
      );
      return { retryWithinMs: RETRY_MS };
    }
  }
}
