import { Failure } from '../../api/failure.ts';
import { numberAt, textAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, ARGO_HOOK, HELM_HOOK, PLAN_NAME, RUN_MARKS } from '../../api/marks.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { compareText } from '../../api/wording.ts';
import { withValueAt } from '../fields/path.ts';
import { applyOrder } from '../plan/order.ts';

const HOOK_EVENTS = ['pre-install', 'post-install', 'pre-upgrade', 'post-upgrade', 'pre-delete', 'post-delete'];
const ARGO_EVENTS: Readonly<Record<string, readonly string[]>> = {
  PreSync: ['pre-install', 'pre-upgrade'],
  PostSync: ['post-install', 'post-upgrade'],
  SyncFail: ['failure'],
  PreDelete: ['pre-delete'],
  PostDelete: ['post-delete'],
};
/** The kinds of hooks that take time to finish. */
export const RUNNABLE_KINDS = ['Job.batch', 'Pod'];
/** A Job must still be there when the agent next looks, or its result is unknown. */
const MIN_TTL_SECONDS = 3600;

function wordsOf(object: KubeObject, mark: string): string[] {
  return (annotationOf(object, mark) ?? '').split(/[\s,]+/).filter(Boolean);
}

export function planRunName(plan: string): string {
  return `plan ${plan}`;
}

/** A request for a plan is `PLAN/ANY-NEW-TEXT`. */
export function planNameOf(request: string): string {
  return request.split('/')[0] ?? '';
}

/** The hook events and plans that run an object: none for Argo CD's `Skip`, and undefined if the object is deployed. */
export function runsOf({ manifest, origin }: RenderedObject): string[] | undefined {
  const [own, plans] = [wordsOf(manifest, ANNOTATION.hook), wordsOf(manifest, ANNOTATION.plan)];
  const [helm, argo] = [wordsOf(manifest, HELM_HOOK), wordsOf(manifest, ARGO_HOOK)];
  const wrong = own.find((word) => !HOOK_EVENTS.includes(word)) ?? plans.find((word) => !PLAN_NAME.test(word));
  if (wrong !== undefined) {
    const hint = `A hook is one of ${HOOK_EVENTS.join(', ')}. A plan's name has lower-case letters, digits and dashes.`;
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
  // Helm 2's crd-install only asked for the order that CRDs have anyway.
  const helmEvents = helm.map((word) => word.toLowerCase()).filter((word) => word !== 'crd-install');
  if (helmEvents.length > 0) return HOOK_EVENTS.filter((event) => helmEvents.includes(event));
  if (argo.length === 0 || argo.includes('Sync')) return undefined;
  return [...new Set(argo.flatMap((word) => (Object.hasOwn(ARGO_EVENTS, word) ? (ARGO_EVENTS[word] ?? []) : [])))];
}

export function hasHookMark(object: KubeObject): boolean {
  return RUN_MARKS.some((mark) => wordsOf(object, mark).length > 0);
}

export function isHelmHook(object: KubeObject): boolean {
  return wordsOf(object, HELM_HOOK).some((word) => HOOK_EVENTS.includes(word.toLowerCase()));
}

/** Argo CD's Sync hook is deployed among the other objects, in its wave. */
export function isSyncHook(object: KubeObject): boolean {
  return wordsOf(object, ARGO_HOOK).includes('Sync');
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
export function extendedTtlOf(manifest: KubeObject): number | undefined {
  const ttl = ttlOf(manifest);
  return ttl === undefined ? undefined : Math.max(ttl, MIN_TTL_SECONDS);
}

export function withAnnotation(manifest: KubeObject, name: string, value: string): KubeObject {
  return {
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, [name]: value } },
  };
}

/** In seconds. */
export function ttlOf(manifest: KubeObject): number | undefined {
  return kindKeyOf(manifest) === 'Job.batch' ? numberAt(manifest, 'spec', 'ttlSecondsAfterFinished') : undefined;
}

export function hasDeletePolicy(result: 'succeeded' | 'failed', manifest: KubeObject): boolean {
  const policies = [HELM_HOOK, ARGO_HOOK].flatMap((mark) => wordsOf(manifest, `${mark}-delete-policy`));
  return policies.some((policy) => policy.toLowerCase().replace('-', '') === `hook${result}`);
}

/** Whether a failed hook stays until someone deletes it, which starts another attempt. */
export function staysAfterFailure(manifest: KubeObject): boolean {
  return !hasDeletePolicy('failed', manifest) && ttlOf(manifest) === undefined;
}

/** Groups of objects. Each must have finished before the next starts. */
export function runOrder<T extends { manifest: KubeObject }>(items: readonly T[]): T[][] {
  const byName = (a: T, b: T): number => compareText(a.manifest.metadata.name, b.manifest.metadata.name);
  const weighted = items.toSorted(byName).map((item) => ({ item, manifest: withWeightAsWave(item.manifest) }));
  return applyOrder(weighted).flatMap((wave) => {
    const tiers = wave.map((tier) => tier.map(({ item }) => item));
    if (!tiers.flat().some(({ manifest }) => isHelmHook(manifest))) return tiers;
    // Helm runs the hooks of one weight one at a time, by name and only then by kind.
    return tiers
      .flat()
      .sort(byName)
      .map((item) => [item]);
  });
}

/** Helm takes a weight that is no number as 0. */
function withWeightAsWave(manifest: KubeObject): KubeObject {
  const [weight = ''] = wordsOf(manifest, `${HELM_HOOK}-weight`);
  const usable = /^[-+]?\d{1,9}$/.test(weight) && annotationOf(manifest, ANNOTATION.wave) === undefined;
  return usable ? withAnnotation(manifest, ANNOTATION.wave, weight) : manifest;
}
