import { AGENT_FIELD_MANAGER, ANNOTATION } from '../../api/marks.ts';
import { describeObject, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { describeShare, isSharedCrd, type Share } from '../chart-crds.ts';
import { checkHealth } from '../health/check.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { ObjectTask } from './task.ts';

/** Conflicts if the object has changed since `live`. No App's apply removes the mark, since it has another manager. */
export async function markAsShared({ context, resource, mode }: ObjectTask, live: KubeObject): Promise<KubeObject> {
  if (isSharedCrd(live) || mode === 'none') return live;
  const { uid, resourceVersion } = live.metadata;
  const metadata = { uid, resourceVersion, annotations: { [ANNOTATION.sharedCrd]: 'true' } };
  return context.client.patch(resource, live.metadata, { metadata }, { fieldManager: AGENT_FIELD_MANAGER });
}

/** No watch reports on another App's object, so this one is read again: soon until it is established, then once a period. */
export async function useShared(task: ObjectTask, found: KubeObject, share: Share): Promise<ObjectResult> {
  const { context, deploy, planned, tracked } = task;
  // An App that has handed the CRD over may have lost the right to write it since.
  const live = (await ignoreCodes(deploy.phase === 'Deployed' ? [403] : [], markAsShared(task, found))) ?? found;
  tracked.saw(live);
  if (deploy.phase !== 'Deployed' && tracked.applied?.digest !== planned.digest) {
    const message = `${describeObject(planned.id)}: ${describeShare(share)}`;
    context.report.event(share.isBehind ? 'Warning' : 'Normal', 'SharedCrd', message);
  }
  tracked.applied = { digest: planned.digest, deploy: deploy.number };
  const { health } = await checkHealth(task, live, deploy);
  if (health.state === 'Healthy') return { health, applied: true, yielded: true };
  const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= Date.now()), Date.now(), context.syncPeriodMs);
  return { health, applied: true, recheckAt };
}
