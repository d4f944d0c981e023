import { textAt } from '../api/json.ts';
import { ANNOTATION, annotationOf } from '../api/marks.ts';
import { kindKeyOf, type KubeObject, type ObjectId } from '../api/object.ts';
import { hasMarkMeaning, marksMeaning, namesMeaning } from '../api/other-tools/read.ts';
import { isSharedCrd } from './chart-crds.ts';

export const NAMESPACE_KIND = 'Namespace';
export const CRD_KIND = 'CustomResourceDefinition.apiextensions.k8s.io';

const STORAGE_KINDS = new Set(['PersistentVolumeClaim', 'PersistentVolume']);

/** The names of the labels and annotations that can say "keep this", Towline's own and those of other deployers. */
export const KEEP_MARK_NAMES: readonly string[] = [ANNOTATION.prune, ANNOTATION.sharedCrd, ...namesMeaning('keep')];

export type Protection =
  | { verdict: 'none' }
  | { verdict: 'keep'; why: string }
  /** A Namespace or CRD takes its contents along, so it may be deleted only when it is empty. */
  | { verdict: 'unlessEmpty' };

export function keepMarkOn(object: KubeObject): Protection | undefined {
  if (isSharedCrd(object)) return { verdict: 'keep', why: "another App's chart has brought it too" };
  const { labels, annotations } = object.metadata;
  // Anything but "true", so that a typing error keeps the object.
  const own = [annotations?.[ANNOTATION.prune], labels?.[ANNOTATION.prune]].find((text = 'true') => text !== 'true');
  const [mark] = own === undefined ? marksMeaning(object, 'keep') : [{ name: ANNOTATION.prune, value: own }];
  return mark && { verdict: 'keep', why: `it is marked ${mark.name}: "${mark.value}"` };
}

export function protectionOf(object: KubeObject): Protection {
  const marked = keepMarkOn(object);
  if (marked !== undefined) return marked;
  if (annotationOf(object, ANNOTATION.prune) === 'true') return { verdict: 'none' };
  if (STORAGE_KINDS.has(kindKeyOf(object))) return { verdict: 'keep', why: 'it holds data' };
  if (!isContainer(object)) return { verdict: 'none' };
  const adopted = annotationOf(object, ANNOTATION.adopted) !== undefined;
  return adopted ? { verdict: 'keep', why: 'it existed before the App' } : { verdict: 'unlessEmpty' };
}

export function isContainer(object: KubeObject): boolean {
  return [NAMESPACE_KIND, CRD_KIND].includes(kindKeyOf(object));
}

export function contains(container: KubeObject, id: ObjectId): boolean {
  if (kindKeyOf(container) === NAMESPACE_KIND) return id.namespace === container.metadata.name;
  return id.group === textAt(container, 'spec', 'group') && id.kind === textAt(container, 'spec', 'names', 'kind');
}

const IMMUTABLE =
  /(is|are) immutable|immutable field|Forbidden: (pod )?updates|(may not|cannot|can not) (change|be changed)/i;
const QUOTED = /"(?:[^"\\]|\\.)*"/gs;
const FIELD_ERROR =
  /(?=(?:(?:Invalid|Required|Unsupported|Duplicate) value|Forbidden|Not found|Too long|Too many)(?:[:,\]]|$))/;

/** Whether the server's only complaint is that fields may not change. With any other, a new object would fail too. */
export function isImmutableFieldError(message: string): boolean {
  // Names and values are the user's own text, and may say anything.
  const parts = message.replace(QUOTED, '').split(FIELD_ERROR);
  const complaints = parts.filter((part) => FIELD_ERROR.test(part));
  return (complaints.length > 0 ? complaints : parts).every((complaint) => IMMUTABLE.test(complaint));
}

/** Why an object whose immutable field changed may not be recreated, or undefined if it may. */
export function replaceObstacle(manifest: KubeObject, live: KubeObject): string | undefined {
  const own = annotationOf(manifest, ANNOTATION.replace);
  if (own === undefined ? !hasMarkMeaning(manifest, 'replace') : own !== 'true') {
    return `To recreate it, annotate it with ${ANNOTATION.replace}: "true".`;
  }
  const protection = keepMarkOn(live) ?? protectionOf(manifest);
  if (protection.verdict === 'none') return undefined;
  const why = protection.verdict === 'keep' ? protection.why : 'that would delete what it holds';
  return `It is not recreated, because ${why}.`;
}
