// A Job that cannot start does so whenever its cause is mended, even if its release has been given up long before.
import { Failure, messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { ApiError, hasCode } from '../../kube/errors.ts';
import type { Resource } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { hasEnded } from '../health/pods.ts';
import { jobProgress } from '../health/workloads.ts';
import { forgetFirstInstall } from '../installation/known.ts';
import type { ApplyRequest } from '../object/task.ts';
import { sendDelete } from '../removal/delete.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { stampPathsOf } from './change.ts';
import { hasHookMark, isOfAttempt, isSyncHook } from './marks.ts';
import { DEPLOY_SLOTS, isUnfinished, PLAN_SLOT, progressIn } from './progress.ts';
import { listRunnable, podsOf } from './running.ts';
import { mayDelete } from './step.ts';
import { isStuck } from './stuck.ts';

/** Deletes the stuck hooks and steps of earlier deploys and abandoned plans. Returns whether to look again. */
export async function deleteAbandoned(context: ApplyContext, { release, deploy }: ApplyRequest): Promise<boolean> {
  if (!context.store.record.hasAbandonedRun) return false;
  const plan = progressIn(context, PLAN_SLOT);
  const isWanted = (hook: KubeObject): boolean => {
    if (isOfRun(context, hook, DEPLOY_SLOTS)) return true;
    // A plan makes its step again from the current release.
    if (isUnfinished(plan) && isOfAttempt(hook, plan.attempt))
      return Date.parse(hook.metadata.creationTimestamp ?? '') > Date.parse(deploy.time);
    const deployed = release.plan.objects.get(objectKey(idOf(hook)))?.manifest;
    if (deployed === undefined) return false;
    return stampPathsOf(deployed).every((path) => stampAt(hook, path) === stampAt(deployed, path));
  };
  const isLeft = await deleteStuck(context, isWanted);
  if (!isLeft) context.store.update({ hasAbandonedRun: undefined });
  return isLeft;
}

/** Before the delete hooks run, which may take long, every other hook and step is given up. */
export async function deleteAbandonedAtTeardown(context: ApplyContext): Promise<void> {
  await deleteStuck(context, (hook) => isOfRun(context, hook, ['pre-delete', 'post-delete']));
}

function stampAt(hook: KubeObject, path: readonly unknown[]): string | undefined {
  return textAt(hook, ...path.map(String));
}

function isOfRun(context: ApplyContext, hook: KubeObject, slots: readonly string[]): boolean {
  return slots.flatMap((slot) => progressIn(context, slot) ?? []).some(({ attempt }) => isOfAttempt(hook, attempt));
}

/** Returns whether one that is not wanted is left unfinished. A refusal must not hold up a rollback. */
async function deleteStuck(context: ApplyContext, isWanted: (hook: KubeObject) => boolean): Promise<boolean> {
  const orRetry = (work: Promise<boolean>): Promise<boolean> =>
    work.catch((error: unknown) => {
      if (!(error instanceof ApiError || error instanceof Failure)) throw error;
      const message = `a hook or step that was given up may still start: ${messageOf(error)}`;
      if (!hasCode(error, 409)) context.report.event('Warning', 'HookNotDeleted', message);
      return true;
    });
  const isLeft = async (resource: Resource, { metadata }: KubeObject): Promise<boolean> => {
    const hook = await context.client.get(resource, metadata);
    if (hook === undefined || hook.metadata.deletionTimestamp !== undefined || isWanted(hook)) return false;
    if (hook.kind === 'Pod' ? hasEnded(hook) : jobProgress(hook).state !== 'Progressing') return false;
    if (!isStuck(hook, await podsOf(context, hook), Date.now())) return true;
    await deleteUnstarted(context, resource, hook);
    return false;
  };
  const deleteAll = async (): Promise<boolean> => {
    const left: boolean[] = [];
    for (const { object, resource } of await listRunnable(context)) {
      const isStep = hasHookMark(object) && annotationOf(object, ANNOTATION.run) !== undefined;
      if (isStep || isSyncHook(object)) left.push(await orRetry(isLeft(resource, object)));
    }
    return left.includes(true);
  };
  return orRetry(deleteAll());
}

/** Deletes a stuck Job or Pod, unless it has changed since it was read. Returns whether it has gone. */
export async function deleteUnstarted(context: ApplyContext, resource: Resource, hook: KubeObject): Promise<boolean> {
  const { store, report, owner } = context;
  const name = describeObject(idOf(hook));
  if (leftoversOf(owner, [hook], NOTHING_APPLIED).length === 0) return false;
  if (!mayDelete(hook)) {
    report.event('Warning', 'HookNotDeleted', `${name} was given up, but is marked to be kept, so it may still start`);
    return false;
  }
  const terminating = await sendDelete(context, resource, hook);
  report.event('Normal', 'HookDeleted', `deleted ${name}, which could not start, so that it does not run later`);
  // A Job with a TTL would otherwise be taken to have ended unseen.
  const jobs = Object.entries(store.record.jobs ?? {}).filter(([, { running }]) => running !== hook.metadata.uid);
  store.update({ jobs: jobs.length > 0 ? Object.fromEntries(jobs) : undefined });
  await forgetFirstInstall(context, hook);
  return terminating === undefined;
}
