// Of a Job that its TTL has removed, only the entry in its App's record can move to a sibling. The sibling copies that
// entry, and until then the App keeps it.
import { ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { JOBS } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { fateOf, type Fate } from '../removal/fate.ts';
import { scopeKey } from '../scopes.ts';
import type { ObjectTask } from './task.ts';

/** Copies what a sibling has recorded of the same manifest, so that the Job does not run again. */
export function inheritJobRecord({ context: { siblings, store }, planned, deploy, mode }: ObjectTask): void {
  const { key, digest, unkeyedDigest, manifest } = planned;
  if (kindKeyOf(manifest) !== 'Job.batch' || deploy.phase === 'Deployed' || mode === 'none') return;
  if (store.record.jobs?.[key]?.digest === digest) return;
  const theirs = siblings.recordsOfJob(key).find((record) => record.hasDigest(unkeyedDigest));
  if (theirs) store.update({ jobs: { ...store.record.jobs, [key]: { ...theirs.job, digest, isOutdated: undefined } } });
}

/** The recorded Jobs that a sibling may take and has not recorded yet, but for those that `isIgnored` selects. */
export async function jobsYetToMove(context: ApplyContext, isIgnored: (key: string) => boolean): Promise<Fate[]> {
  const { client, owner, siblings, store } = context;
  const jobs = Object.entries(store.record.jobs ?? {}).flatMap(([key, { attempt }]): KubeObject[] => {
    if (attempt !== undefined || isIgnored(key) || siblings.recordsOfJob(key).length > 0) return [];
    const [, namespace, name = ''] = key.split('/');
    return [{ apiVersion: JOBS.apiVersion, kind: JOBS.kind, metadata: { namespace, name } }];
  });
  const interests = await siblings.interestsIn(jobs);
  const waiting = jobs
    .map((object, index) =>
      fateOf({ object, resource: JOBS, scope: scopeKey(idOf(object)) }, undefined, interests[index]),
    )
    .filter(({ action }) => action === 'wait');
  // A sibling records no Job that it deploys without a TTL.
  const unmoved = await mapLimited(waiting, PARALLEL_OBJECTS, async (fate) => {
    const live = await ignoreCodes([403], client.get(JOBS, fate.object.metadata));
    return live === undefined || provenOwnerOf(live) === ownerKey(owner) ? [fate] : [];
  });
  return unmoved.flat();
}
