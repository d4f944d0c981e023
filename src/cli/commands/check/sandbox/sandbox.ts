import type { App } from '../../../../api/app.ts';
import { ownerKey, type Owner } from '../../../../api/marks.ts';
import { idOf, objectKey } from '../../../../api/object.ts';
import type { DeployRecord } from '../../../../api/record.ts';
import type { ApplyOptions } from '../../../../api/spec/deploy.ts';
import type { ApplyContext } from '../../../../apply/context.ts';
import { Inventory } from '../../../../apply/inventory.ts';
import { Tracker } from '../../../../apply/live/tracker.ts';
import { Watches } from '../../../../apply/live/watches.ts';
import { recordForTarget } from '../../../../apply/scopes.ts';
import { installManifests } from '../../../../host/manifests.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { Discovery, type ApiResources } from '../../../../kube/discovery.ts';
import { install } from '../../../../kube/install.ts';
import { CLUSTER_ROLES, CRDS } from '../../../../kube/resources.ts';
import { SILENT } from '../../diff/dry-run.ts';
import { unrenderedSiblings } from '../../diff/siblings.ts';
import { Settler } from './settle.ts';

/** How many requests the sandbox's API server gets at once. */
export const PARALLEL_REQUESTS = 16;

const ROLES = { ...CLUSTER_ROLES, kind: 'Role', plural: 'roles', namespaced: true };

/** One throwaway control plane. */
export interface Sandbox {
  /** A cluster admin's, whom no admission policy of the checkout judges. */
  client: KubeClient;
  discovery: Discovery;
  settler: Settler;
  /** The keys of the roles that every cluster has. */
  builtInRoles: ReadonlySet<string>;
  /** What it serves while it is empty. */
  builtInApis: ApiResources;
  signal: AbortSignal;
}

/** Gives an empty control plane Towline's kinds, but no agent. */
export async function sandboxOn(admin: KubeClient, signal: AbortSignal): Promise<Sandbox> {
  const client = admin.with({ signal });
  const discovery = new Discovery(client);
  const builtInApis = await discovery.apis();
  const roles = await Promise.all([CLUSTER_ROLES, ROLES].map((kind) => client.list(kind, { metadataOnly: true })));
  const settler = new Settler(client, discovery, signal);
  const crds = installManifests().filter(({ kind }) => kind === CRDS.kind);
  await Promise.all(crds.map((crd) => install(client, [crd])));
  for (const crd of crds) settler.wrote(crd);
  await settler.settle();
  const builtInRoles = new Set(roles.flat().map((role) => objectKey(idOf(role))));
  return { client, discovery, settler, builtInRoles, builtInApis, signal };
}

interface Identity {
  app: App;
  owner: Owner;
  options: ApplyOptions;
  user: string;
}

/** An apply context like the agent's, whose record stays in memory. */
export function contextOf({ client, discovery, signal }: Sandbox, { user, ...identity }: Identity): ApplyContext {
  const done = (): Promise<void> => Promise.resolve();
  const record = recordForTarget(undefined, 'sandbox');
  const update = (change: Partial<DeployRecord>): void => void Object.assign(record, change);
  const store = { record, savedScopes: new Set<string>(), update, flush: done };
  const watches = new Watches({ client, isLocal: true, timeoutMs: 0 }, false);
  return {
    ...identity,
    cluster: { client, discovery, watches, subject: () => Promise.resolve({ username: user, groups: [] }) },
    client: client.with({ user }),
    healthRules: [],
    syncPeriodMs: Infinity,
    store,
    inventory: new Inventory(store),
    tracker: new Tracker(ownerKey(identity.owner), watches, () => undefined),
    siblings: unrenderedSiblings(client, undefined),
    report: SILENT,
    signal,
    assertAppUnchanged: done,
  };
}
