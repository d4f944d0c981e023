import { Failure, messageOf } from '../api/failure.ts';
import { FINALIZER } from '../api/marks.ts';
import { recordOf } from '../api/record.ts';
import type { AppSpec } from '../api/spec/app.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import type { ApplyContext } from '../apply/context.ts';
import { accountUsername } from '../apply/rights.ts';
import { recordForTarget } from '../apply/scopes.ts';
import type { Run } from './run.ts';
import type { TargetCluster } from './services/clusters.ts';
import type { Loaded, Wanted } from './services/referenced.ts';
import type { Presence } from './session.ts';

export interface Access {
  context: ApplyContext;
  presence: Presence;
  loaded: Loaded;
}

/** Gets hold of the App's cluster as the App's identity, and reads `inputs`. No identity is an error, never a fallback. */
export async function gainAccess(run: Run, spec: AppSpec, inputs: readonly Wanted[]): Promise<Access> {
  const { app, session, services, signal, periodMs, edits } = run;
  const { namespace, name } = app.metadata;
  const identity: Wanted = spec.cluster
    ? { kind: 'Secret', name: spec.cluster.kubeconfigSecretRef.name }
    : { kind: 'ServiceAccount', name: spec.serviceAccountName ?? '' };
  const loaded = await services.referenced.load(session.key, namespace, [identity, ...inputs], periodMs, signal);
  run.redaction.addReferences(spec, loaded);

  const cluster = spec.cluster ? remoteCluster(run, spec.cluster, loaded) : homeCluster(run, identity, loaded);
  const presence = session.presenceIn(cluster, app);
  const stored = recordOf(app);
  presence.inventory.open(recordForTarget(stored, cluster.name), {
    stored: app.metadata.finalizers?.includes(FINALIZER) ? stored : undefined,
    save: (record) => edits.saveRecord(record),
  });
  const user = spec.cluster ? undefined : accountUsername({ namespace, name: identity.name });
  const context: ApplyContext = {
    app,
    owner: { namespace, name, remote: spec.cluster !== undefined },
    cluster,
    client: cluster.client.with({ user, signal, admit: run.admit }),
    options: applyOptionsOf(spec),
    syncPeriodMs: periodMs,
    inventory: presence.inventory,
    tracker: presence.tracker,
    report: run,
    signal,
    confirm: () => edits.confirm(),
  };
  return { context, presence, loaded };
}

/** The API server lets the agent impersonate an account that does not exist, with whatever is still bound to its name. */
function homeCluster({ app, services }: Run, { kind, name }: Wanted, loaded: Loaded): TargetCluster {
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
  loaded: Loaded,
): TargetCluster {
  const secret = loaded.find('Secret', name);
  const kubeconfig = secret?.data.get(key);
  let cause = secret === undefined ? `there is no Secret ${name}` : `the Secret ${name} has no key ${key}`;
  try {
    if (kubeconfig !== undefined) return run.services.clusters.remote(new TextDecoder().decode(kubeconfig));
  } catch (error) {
    cause = `the kubeconfig in the Secret ${name} cannot be used: ${messageOf(error)}`;
  }
  // Credentials that were withdrawn must not go on watching.
  run.session.leaveCluster();
  throw new Failure({ stage: 'access', reason: 'InvalidKubeconfig', where: 'spec.cluster.kubeconfigSecretRef', cause });
}
