import { FIELD_MANAGER, ownerKey, provenOwnerOf, type Owner } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { markThatLeavesOut } from '../../api/other-tools/hooks.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { HEALTHY, progressing } from '../health/verdict.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import { disownPatchOf } from '../ownership.ts';
import type { Desired } from '../plan/desired.ts';
import { protectionOf } from '../protection.ts';
import type { ObjectTask } from './task.ts';

/** Checks on an object that is created elsewhere. It is never applied, and it is released if the App owned it. */
export async function findExternal({ context, planned, resource, tracked, mode }: ObjectTask): Promise<ObjectResult> {
  const read = context.client.get(resource, planned.manifest.metadata);
  const live = await (planned.external === 'awaited' ? read : ignoreCodes([403], read));
  tracked.saw(planned.external === 'leftOut' ? live : undefined);
  if (live !== undefined && mode !== 'none' && mustRelease(context.owner, planned, live)) {
    await context.client.patch(resource, live.metadata, disownPatchOf(live), { fieldManager: FIELD_MANAGER });
  }
  if (planned.external === 'leftOut') return { health: HEALTHY, applied: true, yielded: true };
  if (live !== undefined || planned.external === 'ignored') return { health: HEALTHY, applied: true };
  const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= Date.now()), Date.now(), context.syncPeriodMs);
  return { health: progressing('it is made elsewhere, and does not exist yet'), applied: false, recheckAt };
}

/** A live object that has the mark which leaves it out is kept by that mark, and so needs no write. */
export function mustRelease(owner: Owner, { external }: Desired, live: KubeObject): boolean {
  const isKept =
    external === 'leftOut' && markThatLeavesOut(live) !== undefined && protectionOf(live).verdict === 'keep';
  return provenOwnerOf(live) === ownerKey(owner) && !isKept;
}

/** For an object that counts for neither health nor drift. */
export function passOver({ tracked }: ObjectTask): ObjectResult {
  tracked.saw(undefined);
  return { health: HEALTHY, applied: true };
}
