import { Failure } from '../../api/failure.ts';
import { numberAt, textAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, PLAN_NAME, RUN_MARKS, withAnnotation } from '../../api/marks.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { foreignHookOf } from '../../api/other-tools/hooks.ts';
import { hasMarkMeaning, marksMeaning, wordsIn } from '../../api/other-tools/read.ts';
import { HELM_HOOK, HOOK_EVENTS } from '../../api/other-tools/table.ts';
import { compareText } from '../../api/wording.ts';
import { withValueAt } from '../fields/path.ts';
import { applyOrder } from '../plan/order.ts';

/** The kinds of hooks that take time to finish. */
export const RUNNABLE_KINDS = ['Job.batch', 'Pod'];
/** A Job must still be there when the agent next looks, or its result is unknown. */
const MIN_TTL_SECONDS = 3600;
/** Helm's rollback hooks never run, since an old migration must not meet newer data. Towline's own mark asks for it. */
const OWN_EVENTS = [...HOOK_EVENTS, 'post-rollback'];

function wordsOf(object: KubeObject, mark: string): string[] {
  return wordsIn(annotationOf(object, mark));
}

export function planRunName(plan: string): string {
  return `plan ${plan}`;
}

/** A request for a plan is `PLAN/ANY-NEW-TEXT`. */
export function planNameOf(request: string): string {
  return request.split('/')[0] ?? '';
}

/** The hook events and plans that run an object: none for a hook that never runs, and undefined if it is no hook. */
export function runsOf({ manifest, origin }: RenderedObject): string[] | undefined {
  const [own, plans] = [wordsOf(manifest, ANNOTATION.hook), wordsOf(manifest, ANNOTATION.plan)];
  const wrong = own.find((word) => !OWN_EVENTS.includes(word)) ?? plans.find((word) => !PLAN_NAME.test(word));
  if (wrong !== undefined) {
    const hint = `A hook is one of ${OWN_EVENTS.join(', ')}. A plan's name has lower-case letters, digits, dots and dashes.`;
    const where = `${describeObject(idOf(manifest))} (${origin})`;
    throw new Failure({
      stage: 'render',
      reason: 'InvalidHook',
      where,
      cause: `"${wrong}" is no hook or plan`,
      hint,
      terminal: true,
    });
  }
  if (own.length + plans.length > 0) return [...new Set([...own, ...plans.map(planRunName)])];
  const meanings = foreignHookOf(manifest)?.meanings;
  if (meanings === undefined || meanings.includes('sync hook')) return undefined;
  const events = HOOK_EVENTS.filter((event) => meanings.includes(event));
  return meanings.includes('on failure') ? [...events, 'failure'] : events;
}

export function hasHookMark(object: KubeObject): boolean {
  return RUN_MARKS.some((mark) => wordsOf(object, mark).length > 0);
}

export function isHelmHook(object: KubeObject): boolean {
  return HOOK_EVENTS.some((event) => marksMeaning(object, event).some(({ tool }) => tool === 'Helm'));
}

/** Argo CD's Sync hook is deployed among the other objects, in its wave. */
export function isSyncHook(object: KubeObject): boolean {
  return hasMarkMeaning(object, 'sync hook');
}

/** Such a Sync hook may have run as Helm's hook, and been deleted. Once its deploy has succeeded, it is not written. */
export function isHookOfBothTools(object: KubeObject): boolean {
  return runsToCompletion(object) && isSyncHook(object) && isHelmHook(object);
}

export function runsToCompletion(object: KubeObject): boolean {
  if (kindKeyOf(object) !== 'Pod') return kindKeyOf(object) === 'Job.batch';
  return (textAt(object, 'spec', 'restartPolicy') ?? 'Always') !== 'Always';
}

/** The manifest as one attempt at a run creates it. */
export function stampedForAttempt(manifest: KubeObject, attempt: string): KubeObject {
  const ttl = extendedTtlOf(manifest);
  const extended = ttl === undefined ? manifest : withValueAt(manifest, ['spec', 'ttlSecondsAfterFinished'], ttl);
  return withAnnotation(extended, ANNOTATION.run, attempt);
}

export function isOfAttempt(live: KubeObject, attempt: string): boolean {
  return annotationOf(live, ANNOTATION.run) === attempt;
}

/** The TTL that a hook or step is created with. */
function extendedTtlOf(manifest: KubeObject): number | undefined {
  const ttl = ttlOf(manifest);
  return ttl === undefined ? undefined : Math.max(ttl, MIN_TTL_SECONDS);
}

/** In seconds. */
export function ttlOf(manifest: KubeObject): number | undefined {
  return kindKeyOf(manifest) === 'Job.batch' ? numberAt(manifest, 'spec', 'ttlSecondsAfterFinished') : undefined;
}

export function hasDeletePolicy(result: 'succeeded' | 'failed', manifest: KubeObject): boolean {
  return hasMarkMeaning(manifest, result === 'failed' ? 'delete on failure' : 'delete on success');
}

/** Whether a failed hook stays until someone deletes it, which starts another attempt. */
export function staysAfterFailure(manifest: KubeObject): boolean {
  return !hasDeletePolicy('failed', manifest) && ttlOf(manifest) === undefined;
}

/** Groups of objects. Each must have finished before the next starts. */
export function runOrder<T extends { manifest: KubeObject }>(items: readonly T[]): T[][] {
  const byName = (a: T, b: T): number => compareText(a.manifest.metadata.name, b.manifest.metadata.name);
  return applyOrder(items.toSorted(byName)).flatMap((tiers) => {
    if (!tiers.flat().some(({ manifest }) => foreignHookOf(manifest)?.name === HELM_HOOK)) return tiers;
    // Helm runs the hooks of one weight one at a time, by name and only then by kind.
    return tiers
      .flat()
      .sort(byName)
      .map((item) => [item]);
  });
}
