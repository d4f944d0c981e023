import { Failure } from '../../api/failure.ts';
import { isMap, numberAt, valueAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, ARGO_HOOK, HELM_HOOK, PLAN_NAME, RUN_MARKS } from '../../api/marks.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { withValueAt } from '../fields/path.ts';
import { applyOrder } from '../plan/order.ts';

const MOMENTS = ['pre-install', 'post-install', 'pre-upgrade', 'post-upgrade', 'pre-delete', 'post-delete'];
const ARGO_MOMENTS: Readonly<Record<string, readonly string[]>> = {
  PreSync: ['pre-install', 'pre-upgrade'],
  PostSync: ['post-install', 'post-upgrade'],
  SyncFail: ['failure'],
  PreDelete: ['pre-delete'],
  PostDelete: ['post-delete'],
};
/** A Job must still be there when the agent next looks, or its result is unknown. */
const MIN_TTL_SECONDS = 3600;

function wordsOf(object: KubeObject, mark: string): string[] {
  return (annotationOf(object, mark) ?? '').split(/[\s,]+/).filter(Boolean);
}

export function planRunName(plan: string): string {
  return `plan ${plan}`;
}

/** The moments and plans at which an object runs, if it is not deployed. It may be none, as for Argo CD's `Skip`. */
export function runsOf({ manifest, origin }: RenderedObject): string[] | undefined {
  const [own, plans] = [wordsOf(manifest, ANNOTATION.hook), wordsOf(manifest, ANNOTATION.plan)];
  const [helm, argo] = [wordsOf(manifest, HELM_HOOK), wordsOf(manifest, ARGO_HOOK)];
  const wrong = own.find((word) => !MOMENTS.includes(word)) ?? plans.find((word) => !PLAN_NAME.test(word));
  if (wrong !== undefined) {
    const hint = `A hook is one of ${MOMENTS.join(', ')}. A plan's name has lower-case letters, digits and dashes.`;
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
  const helmMoments = helm.map((word) => word.toLowerCase()).filter((word) => word !== 'crd-install');
  if (helmMoments.length > 0) return MOMENTS.filter((moment) => helmMoments.includes(moment));
  if (argo.length === 0 || argo.includes('Sync')) return undefined;
  return [...new Set(argo.flatMap((word) => (Object.hasOwn(ARGO_MOMENTS, word) ? (ARGO_MOMENTS[word] ?? []) : [])))];
}

export function hasHookMark(object: KubeObject): boolean {
  return RUN_MARKS.some((mark) => wordsOf(object, mark).length > 0);
}

/** Argo CD's Sync hook runs among the deployed objects, in its wave. A Job does so again for each change. */
export function stampedForChange(manifest: KubeObject, change: string): KubeObject {
  if (kindKeyOf(manifest) !== 'Job.batch' || !wordsOf(manifest, ARGO_HOOK).includes('Sync')) return manifest;
  const path = ['spec', 'template', 'metadata'];
  const metadata = valueAt(manifest, ...path);
  const annotations = valueAt(metadata, 'annotations');
  const stamped = {
    ...(isMap(metadata) && metadata),
    annotations: { ...(isMap(annotations) && annotations), [ANNOTATION.run]: change },
  };
  return withAnnotation(withValueAt(manifest, path, stamped), ANNOTATION.replace, 'true');
}

/** The manifest as one attempt at a run creates it. */
export function stampedForAttempt(manifest: KubeObject, attempt: string): KubeObject {
  const ttl = lastingTtlOf(manifest);
  const lasting = ttl === undefined ? manifest : withValueAt(manifest, ['spec', 'ttlSecondsAfterFinished'], ttl);
  return withAnnotation(lasting, ANNOTATION.run, attempt);
}

export function isOfAttempt(live: KubeObject, attempt: string): boolean {
  return annotationOf(live, ANNOTATION.run) === attempt;
}

/** The TTL that a step is made with. */
export function lastingTtlOf(manifest: KubeObject): number | undefined {
  const ttl = ttlOf(manifest);
  return ttl === undefined ? undefined : Math.max(ttl, MIN_TTL_SECONDS);
}

function withAnnotation(manifest: KubeObject, name: string, value: string): KubeObject {
  return {
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, [name]: value } },
  };
}

/** In seconds. */
export function ttlOf(manifest: KubeObject): number | undefined {
  return kindKeyOf(manifest) === 'Job.batch' ? numberAt(manifest, 'spec', 'ttlSecondsAfterFinished') : undefined;
}

export function isDeletedOnce(result: 'succeeded' | 'failed', manifest: KubeObject): boolean {
  const policies = [HELM_HOOK, ARGO_HOOK].flatMap((mark) => wordsOf(manifest, `${mark}-delete-policy`));
  return policies.some((policy) => policy.toLowerCase().replace('-', '') === `hook${result}`);
}

/** Whether a failed object stays until a person deletes it, which then asks for another attempt. */
export function outlastsFailure(manifest: KubeObject): boolean {
  return !isDeletedOnce('failed', manifest) && ttlOf(manifest) === undefined;
}

/** Groups of objects. Each must have finished before the next starts. */
export function runOrder<T extends { manifest: KubeObject }>(items: readonly T[]): T[][] {
  const weighted = items
    .toSorted((a, b) => (a.manifest.metadata.name < b.manifest.metadata.name ? -1 : 1))
    .map((item) => ({ item, manifest: withWeightAsWave(item.manifest) }));
  // Helm runs one hook at a time, and charts rely on the order of their names.
  return applyOrder(weighted)
    .flat()
    .map((tier) => tier.map(({ item }) => item))
    .flatMap((tier) =>
      tier.some(({ manifest }) => annotationOf(manifest, HELM_HOOK)) ? tier.map((item) => [item]) : [tier],
    );
}

/** Helm takes a weight that is no number as 0. */
function withWeightAsWave(manifest: KubeObject): KubeObject {
  const [weight = ''] = wordsOf(manifest, `${HELM_HOOK}-weight`);
  const usable = /^[-+]?\d{1,9}$/.test(weight) && annotationOf(manifest, ANNOTATION.wave) === undefined;
  return usable ? withAnnotation(manifest, ANNOTATION.wave, weight) : manifest;
}
