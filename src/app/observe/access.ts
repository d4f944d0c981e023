import { Failure, messageOf } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { referencesIn } from '../../api/references.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import { applyOptionsOf } from '../../api/spec/deploy.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { accountUsername } from '../../apply/rights.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { ClusterCache } from '../cache.ts';
import { isVersionNeeded } from '../migration.ts';
import type { Run } from '../run.ts';
import type { TargetCluster } from '../services/clusters.ts';
import type { LoadedReferences, ObjectReference } from '../services/referenced.ts';
import { SiblingsOfRun } from '../siblings/siblings.ts';
import { withRoom } from '../storage/quota.ts';

export interface Access {
  spec: AppSpec;
  context: ApplyContext;
  target: ClusterCache;
  /** The Secrets and ConfigMaps that the spec names. */
  loaded: LoadedReferences;
}

/** Connects to the App's cluster as the App's account or kubeconfig. A missing one is an error, never a fallback. */
export async function connect(run: Run): Promise<Access> {
  const { app, cache, services, signal, periodMs, writer } = run;
  const { namespace, name } = app.metadata;
  const spec = cache.specOf(app);
  const { healthRules } = services;
  // Without its rule, an object could fail a deploy, or let one pass.
  await untilAborted(healthRules.started, signal);
  const identity: ObjectReference = spec.cluster
    ? { kind: 'Secret', name: spec.cluster.kubeconfigSecretRef.name }
    : { kind: 'ServiceAccount', name: spec.serviceAccountName ?? '' };
  const wanted = [identity, ...referencesIn(spec)];
  const loaded = await services.referenced.load(cache.key, namespace, wanted, periodMs, signal);
  await run.redaction.addReferences(spec, loaded);

  const cluster = spec.cluster ? remoteCluster(run, spec.cluster, loaded) : localCluster(run, identity, loaded);
  const target = cache.enterCluster(cluster, app, writer);
  for (const known of [target.current?.release.redaction, target.earlierSecrets])
    if (known) run.redaction.include(known);
  if (spec.cluster && !target.store.record.origin) target.store.update({ origin: run.key.keyed(digestOf('origin')) });
  const user = spec.cluster ? undefined : accountUsername({ namespace, name: identity.name });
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
  return { spec, context, target, loaded };
}

/** The account must exist: the API server would let the agent impersonate a deleted one, with the rights still bound to it. */
function localCluster(
  { app, services }: Run,
  { kind, name }: ObjectReference,
  loaded: LoadedReferences,
): TargetCluster {
  if (loaded.find(kind, name) !== undefined) return services.clusters.local;
  throw new Failure({
    stage: 'access',
    reason: 'AccountNotFound',
    where: 'spec.serviceAccountName',
    cause: `there is no ServiceAccount ${name} in the namespace ${app.metadata.namespace}`,
    hint: 'Create it, and grant it the rights to what the App deploys.',
  });
}

function remoteCluster(
  run: Run,
  { kubeconfigSecretRef: { name, key } }: NonNullable<AppSpec['cluster']>,
  loaded: LoadedReferences,
): TargetCluster {
  const secret = loaded.find('Secret', name);
  const kubeconfig = secret?.data.get(key);
  let cause = secret === undefined ? `there is no Secret ${name}` : `the Secret ${name} has no key ${key}`;
  try {
    if (kubeconfig !== undefined) return run.services.clusters.remote(new TextDecoder().decode(kubeconfig));
  } catch (error) {
    cause = `the kubeconfig in the Secret ${name} cannot be used: ${messageOf(error)}`;
  }
  // The watches that use the withdrawn credentials must stop.
  run.cache.leaveCluster();
  throw new Failure({ stage: 'access', reason: 'InvalidKubeconfig', where: 'spec.cluster.kubeconfigSecretRef', cause });
}
