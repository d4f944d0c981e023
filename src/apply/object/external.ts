import { FIELD_MANAGER, ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { unless } from '../../kube/errors.ts';
import { HEALTHY, progressing } from '../health/verdict.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { Finding } from '../live/tracked.ts';
import { releasePatchOf } from '../ownership.ts';
import type { Step } from './step.ts';

/** The manifest only names an object that is made elsewhere. It is never written, and let go if the App owned it. */
export async function findExternal({ pass, planned, resource, tracked, mode }: Step): Promise<Finding> {
  const read = pass.client.get(resource, planned.manifest.metadata);
  const live = await (planned.external === 'awaited' ? read : unless([403], read));
  tracked.saw(undefined);
  if (live !== undefined && mode !== 'none' && provenOwnerOf(live) === ownerKey(pass.owner)) {
    await pass.client.patch(resource, live.metadata, releasePatchOf(live), { fieldManager: FIELD_MANAGER });
  }
  if (live !== undefined || planned.external === 'ignored') return { health: HEALTHY, applied: true };
  const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= Date.now()), Date.now(), pass.syncPeriodMs);
  return { health: progressing('it is made elsewhere, and does not exist yet'), applied: false, recheckAt };
}
