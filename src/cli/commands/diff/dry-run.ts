import { messageOf } from '../../../api/failure.ts';
import { ownerKey } from '../../../api/marks.ts';
import { recordOf, type DeployRecord } from '../../../api/record.ts';
import { applyOptionsOf } from '../../../api/spec/deploy.ts';
import { Clusters, kubeconfigIn, type TargetCluster } from '../../../app/services/clusters.ts';
import { PARALLEL_OBJECTS, type ApplyContext, type Reporter } from '../../../apply/context.ts';
import { Inventory } from '../../../apply/inventory.ts';
import { Tracker } from '../../../apply/live/tracker.ts';
import { accountUsername } from '../../../apply/rights.ts';
import { recordForTarget } from '../../../apply/scopes.ts';
import type { CloudIdentity } from '../../../cloud/identity.ts';
import { DEFAULT_LIMITS } from '../../../fetch/limits.ts';
import { HttpClient } from '../../../fetch/net/client.ts';
import { HostPolicy } from '../../../fetch/net/policy.ts';
import type { ClusterSession } from '../../cluster/target.ts';
import { proxyFromEnvironment } from '../../local/proxy.ts';
import { cloudIdentityOf } from './cloud-identity.ts';
import { impersonationProblem } from './impersonation.ts';
import type { ProposedApp } from './proposed-app.ts';
import { unrenderedSiblings } from './siblings.ts';

export type DryRunContext = ApplyContext & { cluster: TargetCluster; cloud: CloudIdentity };

const ignore = (): void => undefined;
const refuse = (): Promise<never> => Promise.reject(new Error('a diff writes nothing'));
export const SILENT: Reporter = {
  event: ignore,
  drift: ignore,
  kept: ignore,
  redact: String,
  timed: (_stage, work) => work(),
};

type Proposed = Pick<ProposedApp, 'app' | 'spec' | 'stored' | 'references'>;
/** Gives an apply context like the agent's, in which every write is a dry run. The note says if it has the user's rights. */
export type OpenDryRun = (proposed: Proposed) => Promise<{ context: DryRunContext; rightsNote: string | undefined }>;

export function withDryRun<T>(
  session: ClusterSession,
  proposed: ProposedApp,
  work: (context: DryRunContext, rightsNote: string | undefined) => Promise<T>,
): Promise<T> {
  return withDryRuns(session, async (open) => {
    const { context, rightsNote } = await open(proposed);
    return work(context, rightsNote);
  });
}

/** The contexts that `work` opens share their connections, and last until it ends. */
export async function withDryRuns<T>(session: ClusterSession, work: (open: OpenDryRun) => Promise<T>): Promise<T> {
  const settings = { hooks: {}, confined: false, concurrency: PARALLEL_OBJECTS, watchTimeoutMs: 0 };
  const [proxy, hosts] = [proxyFromEnvironment(), new HostPolicy()];
  const clusters = new Clusters({ ...settings, client: session.client, proxy, hosts });
  const http = new HttpClient(proxy, hosts, DEFAULT_LIMITS);
  const acquired: TargetCluster[] = [];
  try {
    return await work(async (proposed) => {
      const cloud = cloudIdentityOf(session.client, http, proposed);
      const cluster = targetOf(clusters, proposed, cloud);
      clusters.acquire(cluster);
      acquired.push(cluster);
      return dryRunIn(session, proposed, cluster, cloud);
    });
  } finally {
    for (const cluster of acquired) clusters.release(cluster);
    await http.close();
  }
}

async function dryRunIn(
  session: ClusterSession,
  { app, spec, stored }: Proposed,
  cluster: TargetCluster,
  cloud: CloudIdentity,
): ReturnType<OpenDryRun> {
  const { namespace, name } = app.metadata;
  const { signal } = new AbortController();
  await cluster.signIn?.(signal);
  const account = { namespace, name: spec.serviceAccountName ?? '' };
  const problem = spec.cluster ? undefined : await impersonationProblem(session.client, account);
  const user = spec.cluster || problem ? undefined : accountUsername(account);
  const record = recordForTarget(recordOf(stored ?? app), cluster.name);
  const update = (change: Partial<DeployRecord>): void => void Object.assign(record, change);
  const owner = { namespace, name, remote: spec.cluster !== undefined, origin: record.origin };
  const store = { record, savedScopes: new Set<string>(), update, flush: refuse };
  const context = {
    app,
    owner,
    cluster,
    cloud,
    client: cluster.client.with({ user, dryRun: true }),
    options: applyOptionsOf(spec),
    healthRules: [],
    syncPeriodMs: Infinity,
    store,
    inventory: new Inventory(store),
    tracker: new Tracker(ownerKey(owner), cluster.watches, ignore),
    siblings: unrenderedSiblings(session.client, stored),
    report: SILENT,
    signal,
    assertAppUnchanged: refuse,
  };
  const rightsNote = problem && `${problem}, so this was checked with your rights, which may differ from the App's`;
  return { context, rightsNote };
}

function targetOf(clusters: Clusters, { spec, references }: Proposed, identity: CloudIdentity): TargetCluster {
  if (spec.cluster === undefined) return clusters.local;
  const { kubeconfigSecretRef, provider, name: clusterName } = spec.cluster;
  const { name, key } = kubeconfigSecretRef;
  const secret = references('Secret', name);
  try {
    return clusters.remote(kubeconfigIn(secret, key), provider && { identity, provider, name: clusterName });
  } catch (error) {
    throw new Error(`the kubeconfig in the Secret ${name} cannot be used: ${messageOf(error)}`);
  }
}
