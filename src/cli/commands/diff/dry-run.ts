import type { AppName } from '../../../api/app.ts';
import { messageOf } from '../../../api/failure.ts';
import { ownerKey } from '../../../api/marks.ts';
import { recordOf, type DeployRecord } from '../../../api/record.ts';
import { applyOptionsOf } from '../../../api/spec/deploy.ts';
import { Clusters, type TargetCluster } from '../../../app/services/clusters.ts';
import { PARALLEL_OBJECTS, type ApplyContext, type Reporter } from '../../../apply/context.ts';
import { Inventory } from '../../../apply/inventory.ts';
import { Tracker } from '../../../apply/live/tracker.ts';
import { accountUsername } from '../../../apply/rights.ts';
import { recordForTarget } from '../../../apply/scopes.ts';
import { HostPolicy } from '../../../fetch/net/policy.ts';
import { isAllowed } from '../../../kube/access-review.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import { SERVICE_ACCOUNTS } from '../../../kube/resources.ts';
import type { ClusterSession } from '../../cluster/target.ts';
import type { ProposedApp } from './proposed-app.ts';
import { unrenderedSiblings } from './siblings.ts';

export type DryRunContext = ApplyContext & { cluster: TargetCluster };

const ignore = (): void => undefined;
const refuse = (): Promise<never> => Promise.reject(new Error('a diff writes nothing'));
const SILENT: Reporter = {
  event: ignore,
  drift: ignore,
  kept: ignore,
  redact: String,
  timed: (_stage, work) => work(),
};

/** Calls `work` with an apply context like the agent's, in which every write is a dry run. */
export async function withDryRun<T>(
  session: ClusterSession,
  proposed: ProposedApp,
  work: (context: DryRunContext, rightsNote: string | undefined) => Promise<T>,
): Promise<T> {
  const { app, spec, stored } = proposed;
  const { namespace, name } = app.metadata;
  const settings = { hooks: {}, confined: false, concurrency: PARALLEL_OBJECTS, watchTimeoutMs: 0 };
  const clusters = new Clusters({ ...settings, client: session.client, hosts: new HostPolicy() });
  const cluster = targetOf(clusters, proposed);
  clusters.acquire(cluster);
  try {
    const account = { namespace, name: spec.serviceAccountName ?? '' };
    const problem = spec.cluster ? undefined : await impersonationProblem(session, account);
    const user = spec.cluster || problem ? undefined : accountUsername(account);
    const record = recordForTarget(recordOf(stored ?? app), cluster.name);
    const update = (change: Partial<DeployRecord>): void => void Object.assign(record, change);
    const owner = { namespace, name, remote: spec.cluster !== undefined, origin: record.origin };
    const store = { record, savedScopes: new Set<string>(), update, flush: refuse };
    const context = {
      app,
      owner,
      cluster,
      client: cluster.client.with({ user, dryRun: true }),
      options: applyOptionsOf(spec),
      healthRules: [],
      syncPeriodMs: Infinity,
      store,
      inventory: new Inventory(store),
      tracker: new Tracker(ownerKey(owner), cluster.watches, ignore),
      siblings: unrenderedSiblings(session.client, stored),
      report: SILENT,
      signal: new AbortController().signal,
      assertAppUnchanged: refuse,
    };
    return await work(
      context,
      problem && `${problem}, so this was checked with your rights, which may differ from the App's`,
    );
  } finally {
    clusters.release(cluster);
  }
}

function targetOf(clusters: Clusters, { spec, references }: ProposedApp): TargetCluster {
  if (spec.cluster === undefined) return clusters.local;
  const { name, key } = spec.cluster.kubeconfigSecretRef;
  const kubeconfig = references('Secret', name).data.get(key);
  if (kubeconfig === undefined) throw new Error(`the Secret ${name} has no key ${key}`);
  try {
    return clusters.remote(new TextDecoder().decode(kubeconfig));
  } catch (error) {
    throw new Error(`the kubeconfig in the Secret ${name} cannot be used: ${messageOf(error)}`);
  }
}

async function impersonationProblem({ client }: ClusterSession, account: AppName): Promise<string | undefined> {
  if (!(await isAllowed(client, { verb: 'impersonate', group: '', resource: SERVICE_ACCOUNTS.plural, ...account }))) {
    return `you may not impersonate the account ${account.name}`;
  }
  const exists = await ignoreCodes([403], client.get(SERVICE_ACCOUNTS, account).then(Boolean));
  return exists === false ? `the account ${account.name} does not exist yet` : undefined;
}
