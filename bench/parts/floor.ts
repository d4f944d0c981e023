import { conditionOf } from '../../src/api/live-status.ts';
import type { Rig } from '../rig/rig.ts';
import { Tenant } from '../rig/tenant.ts';
import { secondsOf, inParallel } from '../rig/timing.ts';
import { DEPLOYMENTS, namesOf, workloadOf } from '../workload.ts';

/** Seconds for the fleet's objects with no agent: bare server-side apply, until the Deployments are Available. */
export async function floor(rig: Rig): Promise<number> {
  const tenant = await Tenant.create(rig, 'fleet');
  const deployments = tenant.informer(DEPLOYMENTS);
  const names = namesOf(rig.options.apps);
  const objects = names.flatMap((name) => workloadOf(name));
  return secondsOf(async () => {
    await inParallel(objects, ({ resource, object }) => {
      const metadata = { ...object.metadata, namespace: tenant.namespace };
      return rig.cluster.client.apply(resource, { ...object, metadata }, 'bench');
    });
    await deployments.until(names, (deployment) => conditionOf(deployment, 'Available')?.isTrue ?? false);
  });
}
