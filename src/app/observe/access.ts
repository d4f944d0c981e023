import { Failure, messageOf } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { referencesIn } from '../../api/references.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import { applyOptionsOf } from '../../api/spec/deploy.ts';
import { generatorsOf } from '../../api/spec/origins.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { accountUsername } from '../../apply/rights.ts';
import type { CloudIdentity } from '../../cloud/identity.ts';
import { accountNotFound, type Account } from '../../cloud/service-account.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { ClusterCache } from '../cache.ts';
import { isVersionNeeded } from '../migration.ts';
import type { Run } from '../run.ts';
import type { ClusterSecrets } from '../services/cluster-secrets.ts';
import { kubeconfigIn, type TargetCluster } from '../services/clusters.ts';
import { CLUSTER_SECRETS, type LoadedReferences, type ObjectReference } from '../services/referenced.ts';
import { SiblingsOfRun } from '../siblings/siblings.ts';
import { withRoom } from '../storage/quota.ts';

export interface Access {
  spec: AppSpec;
  context: ApplyContext;
  target: ClusterCache;
  /** The Secrets and ConfigMaps that the spec names. */
  loaded: LoadedReferences;
  cloud: CloudIdentity;
  /** See `GeneratorInputs`. */
  clusterSecrets: ClusterSecrets;
}

/** Connects to the App's cluster as the App's account or kubeconfig. A missing one is an error, never a fallback. */
export async function connect(run: Run): Promise<Access> {
  const { app, cache, services, signal, periodMs, writer } = run;
  const { namespace, name } = app.metadata;
  const spec = cache.specOf(app);
  const { healthRules } = services;
  // Without its rule, an object could fail a deploy, or let one pass.
  await untilAborted(healthRules.started, signal);
  const { serviceAccountName: accountName } = spec;
  const wanted: ObjectReference[] = referencesIn(spec);
  if (accountName !== undefined) wanted.unshift({ kind: 'ServiceAccount', name: accountName });
  if (generatorsOf(spec).some(({ kind }) => kind === 'clusters')) wanted.push(CLUSTER_SECRETS);
  const loaded = await services.referenced.load(cache.key, namespace, wanted, periodMs, signal);
  await run.redaction.addReferences(spec, loaded);
  const account = loaded.find('ServiceAccount', accountName ?? '')?.account;
  const cloud = services.clouds.identityOf(namespace, accountName, account);
  // Polling must not go on as an account that was deleted or has changed, even if this run gets no further.
  if (cache.polledAs !== cloud.id) services.sources.unsubscribe(cache.key);
  cache.polledAs = cloud.id;

  const cluster = spec.cluster ? remoteCluster(run, spec.cluster, loaded, cloud) : localCluster(run, account);
  const target = cache.enterCluster(cluster, app, writer);
  for (const known of [target.current?.release.redaction, target.earlierSecrets])
    if (known) run.redaction.include(known);
  if (cluster.signIn) await run.redaction.addToken(await cluster.signIn(signal));
  if (spec.cluster && !target.store.record.origin) target.store.update({ origin: run.key.keyed(digestOf('origin')) });
  const user = spec.cluster ? undefined : accountUsername({ namespace, name: accountName ?? '' });
  const context: ApplyContext = {
    app,
    owner: { namespace, name, remote: spec.cluster !== undefined, origin: target.store.record.origin },
    cluster,
    client: cluster.client.with({ user, signal, admit: run.admit }),
    options: applyOptionsOf(spec),
    healthRules: healthRules.rules,
    reportBrokenRule: (rule, kind) =>
      healthRules.reportBroken(rule, `it cannot judge a ${kind} of the App ${cache.key}, whose status says why`),
    syncPeriodMs: periodMs,
    store: target.store,
    inventory: target.inventory,
    tracker: target.tracker,
    siblings: new SiblingsOfRun(run, target),
    report: run,
    signal,
    assertAppUnchanged: () => writer.assertUnchanged(),
  };
  if (spec.cluster === undefined) {
    context.withRoom = (id, create) => withRoom(run, target.store, { namespace: id.namespace, isNeeded: true }, create);
    context.isVersionNeeded = (id) => isVersionNeeded(services.apps.all(), id);
  }
  return { spec, context, target, loaded, cloud, clusterSecrets: loaded.clusterSecrets ?? [] };
}

/** The account must exist: the API server would let the agent impersonate a deleted one, with the rights still bound to it. */
function localCluster({ app, services }: Run, account: Account | undefined): TargetCluster {
  if (account !== undefined) return services.clusters.local;
  const named = { namespace: app.metadata.namespace, name: app.spec.serviceAccountName ?? '' };
  throw accountNotFound(named, 'Create it, and grant it the rights to what the App deploys.');
}

function remoteCluster(
  run: Run,
  { kubeconfigSecretRef: { name, key }, provider, name: clusterName }: NonNullable<AppSpec['cluster']>,
  loaded: LoadedReferences,
  identity: CloudIdentity,
): TargetCluster {
  const secret = loaded.find('Secret', name);
  let cause = `there is no Secret ${name}`;
  const login = provider && { identity, provider, name: clusterName };
  try {
    if (secret !== undefined) return run.services.clusters.remote(kubeconfigIn(secret, key), login);
  } catch (error) {
    cause = `the kubeconfig in the Secret ${name} cannot be used: ${messageOf(error)}`;
  }
  // The watches that use the withdrawn credentials must stop.
  run.cache.leaveCluster();
  throw new Failure({ stage: 'access', reason: 'InvalidKubeconfig', where: 'spec.cluster.kubeconfigSecretRef', cause });
}
