import { AGENT_FIELD_MANAGER, ANNOTATION, annotationOf, FIELD_MANAGER } from '../../api/marks.ts';
import { describeObject, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { describeShare, isSharedCrd, type Share } from '../chart-crds.ts';
import { checkHealth } from '../health/check.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { ObjectTask } from './task.ts';

/** No App's apply removes this mark, since it has another field manager. */
export function markAsShared(task: ObjectTask, live: KubeObject): Promise<KubeObject> {
  return withMark(task, live, ANNOTATION.sharedCrd, AGENT_FIELD_MANAGER);
}

/** Lets the other Apps extend a CRD that Towline 0.1 wrote, without the mark that says where its owner has it from. */
export async function markAsOfChart(task: ObjectTask, live: KubeObject): Promise<KubeObject> {
  return task.planned.isChartCrd && isSharedCrd(live) ? withMark(task, live, ANNOTATION.chartCrd, FIELD_MANAGER) : live;
}

/** No watch reports on another App's object, so this one is read once a period, and sooner while a deploy may need it to change. */
export async function useShared(task: ObjectTask, found: KubeObject, share: Share): Promise<ObjectResult> {
  const { context, deploy, planned, tracked } = task;
  // An App that has handed the CRD over may have lost the right to write it since.
  const live = (await ignoreCodes(deploy.phase === 'Deployed' ? [403] : [], markAsShared(task, found))) ?? found;
  if (deploy.phase !== 'Deployed' && tracked.applied?.digest !== planned.digest) {
    const message = `${describeObject(planned.id)}: ${describeShare(share)}`;
    context.report.event(share.isBehind ? 'Warning' : 'Normal', 'SharedCrd', message);
  }
  tracked.applied = { digest: planned.digest, deploy: deploy.number };
  const { health } = await checkHealth(task, live, deploy);
  const yielded = health.state === 'Healthy';
  if (yielded && !(share.isBehind && deploy.phase !== 'Deployed')) return { health, applied: true, yielded };
  const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= Date.now()), Date.now(), context.syncPeriodMs);
  return { health, applied: true, yielded, recheckAt };
}

/** Conflicts if the object has changed since `live`. */
async function withMark(task: ObjectTask, live: KubeObject, name: string, fieldManager: string): Promise<KubeObject> {
  if (annotationOf(live, name) !== undefined || task.mode === 'none') return live;
  const { uid, resourceVersion } = live.metadata;
  const metadata = { uid, resourceVersion, annotations: { [name]: 'true' } };
  const marked = await task.context.client.patch(task.resource, live.metadata, { metadata }, { fieldManager });
  task.tracked.saw(marked);
  return marked;
}
