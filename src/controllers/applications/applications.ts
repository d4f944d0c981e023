import type { App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import { canonicalJson } from '../../api/json.ts';
import { ownerLabels } from '../../api/marks.ts';
import { kindKey, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { recordOf } from '../../api/record.ts';
import { phaseConditionOf } from '../../api/status.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { parseScope } from '../../apply/scopes.ts';
import { KeyedQueue, type Requeue } from '../../host/queue.ts';
import { hasCode } from '../../kube/errors.ts';
import { cacheKey, Informer } from '../../kube/informer.ts';
import type { Resource } from '../../kube/resources.ts';
import { isInShard, type Controller, type ControllerContext } from '../controller.ts';

const APPLICATIONS: Resource = {
  apiVersion: 'app.k8s.io/v1beta1',
  kind: 'Application',
  plural: 'applications',
  namespaced: true,
};
const PUBLISHED_LABEL = 'towline.dev/published';
const SETTLE_MS = 500;
/** How long to wait for a new App's first deploy, which may contain an Application of the same name. */
const FIRST_DEPLOY_MS = 15_000;
const RETRY_MS = 60_000;

/** Publishes an `app.k8s.io` Application for each App with a descriptor, wherever that kind is installed. */
export class Applications implements Controller {
  /** One for each namespace if the agent is confined, else one for the cluster. */
  private readonly informers = new Map<string | undefined, Informer>();
  private readonly queue = new KeyedQueue((key) => this.publish(key));

  constructor(private readonly context: ControllerContext) {
    // Watches even if no App has a descriptor, since one may have been removed while no agent ran.
    for (const app of context.services.apps.all()) if (isInShard(app, context.shard)) this.informerFor(app);
  }

  onAppChange({ key, before, after }: AppChange): void {
    if (after === undefined || !isInShard(after, this.context.shard)) return;
    if ((after.spec.descriptor ?? before?.spec.descriptor) === undefined) return;
    if (isServed(this.informerFor(after))) this.queue.add(key, SETTLE_MS);
  }

  async stop(): Promise<void> {
    await this.queue.stop();
    for (const informer of this.informers.values()) informer.stop();
  }

  private informerFor({ metadata }: App): Informer {
    const { services, confined, watchTimeoutMs: timeoutMs } = this.context;
    const namespace = confined ? metadata.namespace : undefined;
    const known = this.informers.get(namespace);
    if (known !== undefined) return known;
    const withDescriptor = (): App[] => [...services.apps.all()].filter(({ spec }) => spec.descriptor);
    const informer: Informer = new Informer(services.clusters.local.client, APPLICATIONS, {
      namespace,
      timeoutMs,
      labelSelector: PUBLISHED_LABEL,
      onChange: ({ key }) => this.queue.add(key, SETTLE_MS),
      onSynced: () => [...informer.values(), ...withDescriptor()].forEach((object) => this.queue.add(cacheKey(object))),
      onError: (error) => {
        if (!hasCode(error, 403, 404) || withDescriptor().length > 0) return;
        informer.stop();
        this.informers.delete(namespace);
      },
    });
    this.informers.set(namespace, informer);
    return informer;
  }

  private async publish(key: string): Promise<Requeue> {
    const { services, shard } = this.context;
    const app = services.apps.get(key);
    const published = app && isInShard(app, shard) ? this.informerFor(app) : undefined;
    if (app === undefined || published === undefined || !isServed(published)) return {};
    const { client, slots } = services.clusters.local;
    const live = published.get(key);
    const dueAt = Date.parse(app.metadata.creationTimestamp ?? '') + FIRST_DEPLOY_MS;
    if (live === undefined && app.status?.components === undefined && Date.now() < dueAt) return { dueAt };
    try {
      const wanted = applicationOf(app);
      const comparable = (object: KubeObject | undefined): string =>
        canonicalJson([object?.spec, object?.metadata.ownerReferences]);
      if (comparable(wanted) === comparable(live)) return {};
      await slots.run<unknown>(app.metadata.namespace, 'background', () => {
        if (wanted === undefined) return client.delete(APPLICATIONS, app.metadata, { uid: live?.metadata.uid });
        if (live === undefined) return client.create(APPLICATIONS, wanted);
        const metadata = { ...live.metadata, ownerReferences: wanted.metadata.ownerReferences };
        return client.update(APPLICATIONS, { ...live, metadata, spec: wanted.spec });
      });
      return {};
    } catch (error) {
      // Someone else's Application has that name, perhaps one that the App itself deploys.
      if (live === undefined && hasCode(error, 409)) return {};
      services.log.warn({ app: key, cause: messageOf(error) }, 'cannot publish the Application');
      return { retryWithinMs: RETRY_MS };
    }
  }
}

/** False while the Application CRD is missing, or its objects cannot be listed. */
function isServed({ hasSynced, failures }: Informer): boolean {
  return hasSynced && failures === 0;
}

/** The `app.k8s.io` Application for an App. It owns no objects, so deleting it deletes nothing else. */
function applicationOf(app: App): KubeObject | undefined {
  const { descriptor } = app.spec;
  const { namespace, name, uid = '', deletionTimestamp } = app.metadata;
  if (descriptor === undefined || deletionTimestamp !== undefined || deploysItsOwn(app)) return undefined;
  const scopes = (recordOf(app)?.scopes ?? []).map(parseScope);
  const kinds = new Map(scopes.map(({ group, kind }) => [kindKey({ group, kind }), { group, kind }]));
  const phases: Record<string, string> = { ReconcileSucceeded: 'Succeeded', ReconcileFailed: 'Failed' };
  return {
    apiVersion: APPLICATIONS.apiVersion,
    kind: 'Application',
    metadata: {
      namespace,
      name,
      labels: { [PUBLISHED_LABEL]: 'true' },
      ownerReferences: [{ apiVersion: app.apiVersion, kind: app.kind, name, uid, controller: true }],
    },
    spec: {
      descriptor,
      selector: { matchLabels: ownerLabels(app.metadata) },
      componentKinds: [...kinds.values()],
      assemblyPhase: phases[phaseConditionOf(app.status)?.type ?? ''] ?? 'Pending',
    },
  };
}

/** Some charts contain an Application named after the release, which ours would conflict with. */
function deploysItsOwn({ metadata, spec, status }: App): boolean {
  const components = spec.cluster === undefined ? (status?.components ?? []) : [];
  return components.some(
    (object) =>
      kindKeyOf(object) === 'Application.app.k8s.io' &&
      object.namespace === metadata.namespace &&
      object.name === metadata.name,
  );
}
