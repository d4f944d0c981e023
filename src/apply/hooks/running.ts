import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { kindKey, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { isPodOf, podSelectorOf } from '../health/pods.ts';
import { listOwned, listOwnedAsAgent, type Owned } from '../removal/find.ts';
import { parseScope } from '../scopes.ts';
import { isSyncHook, RUNNABLE_KINDS } from './marks.ts';
import { DEPLOY_SLOTS, progressIn } from './progress.ts';
import { isRunning } from './step.ts';
import { isStuck } from './stuck.ts';

const MAX_PODS = 20;

/** A hook of the current deploy that is running. One that is stuck does not count. */
export async function findRunningHook(context: ApplyContext): Promise<KubeObject | undefined> {
  const attempts = DEPLOY_SLOTS.flatMap((slot) => progressIn(context, slot)?.attempt ?? []);
  for (const { object, resource } of await listRunnable(context)) {
    if (!isSyncHook(object) && !attempts.includes(annotationOf(object, ANNOTATION.run) ?? '')) continue;
    const hook = await context.client.get(resource, object.metadata);
    if (hook !== undefined && isRunning(hook) && !isStuck(hook, await podsOf(context, hook), Date.now())) return hook;
  }
  return undefined;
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
