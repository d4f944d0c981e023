import { setTimeout as delay } from 'node:timers/promises';
import { textAt } from '../api/json.ts';
import { LABEL } from '../api/marks.ts';
import type { KubeObject } from '../api/object.ts';
import { ago } from '../api/wording.ts';
import { mapLimited } from '../host/concurrency.ts';
import { SYSTEM_NAMESPACE } from '../host/manifests.ts';
import { suggest } from '../host/suggest.ts';
import type { KubeClient } from '../kube/client.ts';
import { ignoreCodes } from '../kube/errors.ts';
import { named } from '../kube/lists.ts';
import { LEASES } from '../kube/resources.ts';
import { isApp } from './kinds.ts';
import { PARALLEL_LISTS } from './reader.ts';

/** A standby takes over within 15 s. */
const OVERDUE_MS = 30_000;
/** A leader renews its Lease every 2.5 s. */
const RENEWAL_MS = 3500;
const DEADLINE_MS = 10_000;

/** The shard of each App, which is '' for those without one. */
export function shardsOf(apps: readonly KubeObject[]): string[] {
  return [...new Set(apps.map(({ metadata }) => metadata.labels?.[LABEL.shard] ?? ''))];
}

/**
 * A warning for each shard that no agent leads, since its Apps keep their last status for ever. There is none where
 * that cannot be known: the user may not read the Lease, or the agent runs without one.
 */
export async function agentWarnings(client: KubeClient, shards: readonly string[]): Promise<string[]> {
  const bounded = client.with({ signal: AbortSignal.timeout(DEADLINE_MS) });
  const warnings = await mapLimited(shards, PARALLEL_LISTS, (shard) => warningFor(bounded, shard).catch(() => []));
  return warnings.flat();
}

/** Only Apps are considered, since an instance does not say which shard deploys it. */
export async function warnOfAgents(client: KubeClient, objects: readonly KubeObject[]): Promise<void> {
  for (const warning of await agentWarnings(client, shardsOf(objects.filter(isApp)))) client.warn(warning);
}

async function warningFor(client: KubeClient, shard: string): Promise<string[]> {
  const name = shard === '' ? 'towline' : `towline-${shard}`;
  const lease = await newestLease(client, name);
  const renewed = renewalOf(lease);
  if (lease === undefined || !(Date.now() - Date.parse(renewed) > OVERDUE_MS)) return [];
  // The clocks may differ, so only a Lease that stands still counts.
  await delay(RENEWAL_MS);
  if (renewalOf(await newestLease(client, name)) !== renewed) return [];
  const { namespace = '' } = lease.metadata;
  const subject = shard === '' ? 'No agent is running' : `No agent is running for the shard ${shard}`;
  return [
    `${subject}: the Lease ${namespace}/${name} was last renewed ${ago(renewed, Date.now())}. ` +
      `Statuses date from then, and nothing is deployed. See: ${suggest('kubectl', 'get', 'pods', '-n', namespace)}`,
  ];
}

async function newestLease(client: KubeClient, name: string): Promise<KubeObject | undefined> {
  const usual = await client.get(LEASES, { namespace: SYSTEM_NAMESPACE, name });
  if (usual !== undefined && Date.now() - Date.parse(renewalOf(usual)) <= OVERDUE_MS) return usual;
  // The agent may have been installed in another namespace.
  const all = (await ignoreCodes([403], client.list(LEASES, named({ name })))) ?? [];
  return all.sort((a, b) => renewalOf(b).localeCompare(renewalOf(a)))[0] ?? usual;
}

function renewalOf(lease: KubeObject | undefined): string {
  return textAt(lease, 'spec', 'renewTime') ?? '';
}
