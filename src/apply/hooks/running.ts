import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { kindKey, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { cannotStart, podSelectorOf } from '../health/pods.ts';
import { listOwned, listOwnedAsAgent } from '../removal/find.ts';
import { parseScope } from '../scopes.ts';
import { isSyncHook, RUNNABLE_KINDS } from './marks.ts';
import { DEPLOY_SLOTS, progressIn } from './progress.ts';
import { isRunning } from './step.ts';

const MAX_PODS = 20;

/** A hook of the current deploy that is running. One whose pods report that they cannot start does not count. */
export async function findRunningHook(context: ApplyContext): Promise<KubeObject | undefined> {
  const attempts = DEPLOY_SLOTS.flatMap((slot) => progressIn(context, slot)?.attempt ?? []);
  const scopes = context.inventory.scopes.filter((scope) => RUNNABLE_KINDS.includes(kindKey(parseScope(scope))));
  // An App that does not prune needs no right to list, so the agent's list of metadata is tried first.
  const owned = (await listOwnedAsAgent(context, scopes)) ?? (await listOwned(context, scopes, 'hooks'));
  for (const { object, resource } of owned) {
    if (!isSyncHook(object) && !attempts.includes(annotationOf(object, ANNOTATION.run) ?? '')) continue;
    const hook = await context.client.get(resource, object.metadata);
    if (hook !== undefined && isRunning(hook) && !(await podsOf(context, hook)).some(cannotStart)) return hook;
  }
  return undefined;
}

export async function podsOf({ client }: ApplyContext, hook: KubeObject): Promise<KubeObject[]> {
  const labelSelector = podSelectorOf(hook);
  if (labelSelector === undefined) return [hook];
  const options = { namespace: hook.metadata.namespace, labelSelector, pageSize: MAX_PODS };
  return (await ignoreCodes([403], client.firstPage(PODS, options))) ?? [];
}
