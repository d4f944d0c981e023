import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { kindKey, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { EVENTS, PODS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { hasEnded, isPodOf, podSelectorOf } from '../health/pods.ts';
import { readAsEither } from '../live/creation.ts';
import { listOwned, listOwnedAsAgent, type Owned } from '../removal/find.ts';
import { parseScope } from '../scopes.ts';
import { isSyncHook, RUNNABLE_KINDS } from './marks.ts';
import { DEPLOY_SLOTS, progressIn } from './progress.ts';
import { isRunning } from './step.ts';
import { isStuck, reportsObstacle } from './stuck.ts';

const MAX_PODS = 20;

/** A hook of the current deploy that is running. One that gives way does not count. */
export async function findRunningHook(context: ApplyContext): Promise<KubeObject | undefined> {
  const attempts = DEPLOY_SLOTS.flatMap((slot) => progressIn(context, slot)?.attempt ?? []);
  for (const { object, resource } of await listRunnable(context)) {
    if (!isSyncHook(object) && !attempts.includes(annotationOf(object, ANNOTATION.run) ?? '')) continue;
    const hook = await context.client.get(resource, object.metadata);
    if (hook !== undefined && isRunning(hook) && !(await givesWay(context, hook))) return hook;
  }
  return undefined;
}

/**
 * Whether a hook is stuck, and not merely pulling its image, which only Events tell. The kubelet starts a container
 * whose pod was deleted during the pull, and then kills it.
 */
export async function givesWay(context: ApplyContext, hook: KubeObject): Promise<boolean> {
  const pods = await podsOf(context, hook);
  if (!isStuck(hook, pods, Date.now())) return false;
  for (const { metadata } of pods.filter((pod) => !hasEnded(pod) && !reportsObstacle(pod))) {
    for (const reason of ['Pulling', 'Pulled']) {
      const fieldSelector = `involvedObject.uid=${metadata.uid ?? ''},reason=${reason}`;
      const options = { namespace: metadata.namespace, fieldSelector, metadataOnly: true };
      const events = await readAsEither(context, (client) => client.list(EVENTS, options));
      if (events?.length !== 0) return false;
    }
  }
  return true;
}

/** The App's Jobs and Pods, perhaps with only their metadata. */
export async function listRunnable(context: ApplyContext): Promise<Owned[]> {
  const scopes = context.inventory.scopes.filter((scope) => RUNNABLE_KINDS.includes(kindKey(parseScope(scope))));
  // An App that does not prune needs no right to list, so the agent's list of metadata is tried first.
  return (await listOwnedAsAgent(context, scopes)) ?? listOwned(context, scopes, 'hooks');
}

export async function podsOf({ client }: ApplyContext, hook: KubeObject): Promise<KubeObject[]> {
  const labelSelector = podSelectorOf(hook);
  if (labelSelector === undefined) return [hook];
  const options = { namespace: hook.metadata.namespace, labelSelector, pageSize: MAX_PODS };
  const pods = (await ignoreCodes([403], client.firstPage(PODS, options))) ?? [];
  return pods.filter((pod) => isPodOf(hook, pod));
}
