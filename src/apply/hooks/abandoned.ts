// A Job that cannot start does so whenever its cause is mended, even if its release has been given up long before.
import { parseDuration } from '../../api/duration.ts';
import { Failure, messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, FIELD_MANAGER } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { ApiError, hasCode } from '../../kube/errors.ts';
import type { Resource } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { hasEnded } from '../health/pods.ts';
import type { ApplyRequest } from '../object/task.ts';
import type { Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { stampPathsOf } from './change.ts';
import { hasHookMark, isOfAttempt, isSyncHook } from './marks.ts';
import { DEPLOY_SLOTS, isUnfinished, PLAN_SLOT, progressIn } from './progress.ts';
import { givesWay, listRunnable, podsOf } from './running.ts';
import { isRunning, isSuspended, mayDelete } from './step.ts';

/** Is told of each Job or Pod that was deleted before it began. */
type OnDeleted = (context: ApplyContext, hook: KubeObject) => Promise<void>;

/** The hooks and steps that were given up, and have not ended. */
interface Abandoned {
  /** They were deleted or suspended, and their pods have yet to end. */
  stopping: Owned[];
  running: Owned[];
  /** A request was refused, so there may be others. */
  isIncomplete: boolean;
}

/**
 * Stops the stuck hooks and steps of earlier deploys and abandoned plans. Returns those that the deploy must wait for.
 * `hasAbandonedRun` stays in the record while any is left.
 */
export async function stopAbandoned(
  context: ApplyContext,
  { release, deploy }: ApplyRequest,
  onDeleted: OnDeleted,
): Promise<Owned[]> {
  const { store, options } = context;
  if (!store.record.hasAbandonedRun) return [];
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
  const { stopping, running, isIncomplete } = await stopStuck(context, isWanted, onDeleted);
  if (stopping.length + running.length === 0 && !isIncomplete) store.update({ hasAbandonedRun: undefined });
  if (deploy.kind === 'rollback' || deploy.phase === 'Deployed') return [];
  // A hook may have started since the gate found it stuck. As at the gate, it has until its deploy's timeout.
  const isInTime = ({ object }: Owned): boolean =>
    annotationOf(object, ANNOTATION.plan) === undefined &&
    Date.now() - parseDuration(options.timeout) <
      Math.min(store.record.deploys?.[1]?.timeoutFrom ?? 0, Date.parse(object.metadata.creationTimestamp ?? ''));
  return [...stopping, ...running.filter(isInTime)];
}

/** Before the delete hooks run, every other hook and step is given up. Returns those that are still stopping. */
export async function stopAbandonedAtTeardown(context: ApplyContext, onDeleted: OnDeleted): Promise<Owned[]> {
  const isWanted = (hook: KubeObject): boolean => isOfRun(context, hook, ['pre-delete', 'post-delete']);
  return (await stopStuck(context, isWanted, onDeleted)).stopping;
}

function stampAt(hook: KubeObject, path: readonly unknown[]): string | undefined {
  return textAt(hook, ...path.map(String));
}

function isOfRun(context: ApplyContext, hook: KubeObject, slots: readonly string[]): boolean {
  return slots.flatMap((slot) => progressIn(context, slot) ?? []).some(({ attempt }) => isOfAttempt(hook, attempt));
}

/** A refusal is only reported, since it must not hold up a rollback. */
async function stopStuck(
  context: ApplyContext,
  isWanted: (hook: KubeObject) => boolean,
  onDeleted: OnDeleted,
): Promise<Abandoned> {
  const left: Abandoned = { stopping: [], running: [], isIncomplete: false };
  const onRefusal = (error: unknown): void => {
    if (!(error instanceof ApiError || error instanceof Failure)) throw error;
    const message = `a hook or step that was given up may still start: ${messageOf(error)}`;
    context.report.event('Warning', 'HookNotDeleted', message);
    left.isIncomplete = true;
  };
  const stop = async (listed: Owned): Promise<void> => {
    const hook = await context.client.get(listed.resource, listed.object.metadata);
    if (hook === undefined || isWanted(hook)) return;
    const owned = { ...listed, object: hook };
    if (hook.metadata.deletionTimestamp !== undefined || isSuspended(hook)) {
      if (!(await podsOf(context, hook)).every(hasEnded)) left.stopping.push(owned);
    } else if (isRunning(hook)) {
      if (!(await givesWay(context, hook))) left.running.push(owned);
      else if (await stopUnstarted(context, listed.resource, hook, onDeleted)) left.stopping.push(owned);
    }
  };
  for (const listed of (await listRunnable(context).catch(onRefusal)) ?? []) {
    const isStep = hasHookMark(listed.object) && annotationOf(listed.object, ANNOTATION.run) !== undefined;
    if (isStep || isSyncHook(listed.object)) await stop(listed).catch(onRefusal);
  }
  return left;
}

/**
 * Deletes a stuck Job or Pod, or suspends a Job that is kept, unless it has changed since it was read. Returns whether
 * to look at it again.
 */
export async function stopUnstarted(
  context: ApplyContext,
  resource: Resource,
  hook: KubeObject,
  onDeleted: OnDeleted,
): Promise<boolean> {
  const { client, store, report, owner } = context;
  const { uid, resourceVersion } = hook.metadata;
  const name = describeObject(idOf(hook));
  if (leftoversOf(owner, [hook], NOTHING_APPLIED).length === 0) return false;
  // A Sync hook is a deployed object, and would count as healthy if it were suspended.
  if (!mayDelete(hook) && (hook.kind === 'Pod' || isSyncHook(hook))) {
    report.event('Warning', 'HookNotDeleted', `${name} was given up, but is marked to be kept, so it may still start`);
    return false;
  }
  await context.assertAppUnchanged();
  try {
    if (!mayDelete(hook)) {
      const patch = { metadata: { uid, resourceVersion }, spec: { suspend: true } };
      await client.patch(resource, hook.metadata, patch, { fieldManager: FIELD_MANAGER });
      report.event(
        'Normal',
        'HookSuspended',
        `suspended ${name}, which could not start, so that it does not run later`,
      );
      return true;
    }
    // The Job stays until its pods have gone, in case a container has started a moment ago.
    await client.delete(resource, hook.metadata, { uid, resourceVersion }, 'Foreground');
  } catch (error) {
    if (hasCode(error, 409)) return true;
    throw error;
  }
  report.event('Normal', 'HookDeleted', `deleted ${name}, which could not start, so that it does not run later`);
  // A Job with a TTL would otherwise be taken to have ended unseen.
  const jobs = Object.entries(store.record.jobs ?? {}).filter(([, { running }]) => running !== uid);
  store.update({ jobs: jobs.length > 0 ? Object.fromEntries(jobs) : undefined });
  await onDeleted(context, hook);
  return true;
}
