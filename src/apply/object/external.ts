import { FIELD_MANAGER, ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { HEALTHY, progressing } from '../health/verdict.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import { disownPatchOf } from '../ownership.ts';
import type { ObjectTask } from './task.ts';

/** Checks on an object that is created elsewhere. It is never applied, and it is released if the App owned it. */
export async function findExternal({ context, planned, resource, tracked, mode }: ObjectTask): Promise<ObjectResult> {
  const read = context.client.get(resource, planned.manifest.metadata);
  const live = await (planned.external === 'awaited' ? read : ignoreCodes([403], read));
  tracked.saw(undefined);
  if (live !== undefined && mode !== 'none' && provenOwnerOf(live) === ownerKey(context.owner)) {
    await context.client.patch(resource, live.metadata, disownPatchOf(live), { fieldManager: FIELD_MANAGER });
  }
  if (live !== undefined || planned.external === 'ignored') return { health: HEALTHY, applied: true };
  const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= Date.now()), Date.now(), context.syncPeriodMs);
  return { health: progressing('it is made elsewhere, and does not exist yet'), applied: false, recheckAt };
}
