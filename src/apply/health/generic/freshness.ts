// Whether a custom object's status tells of its newest spec, and whether its controller is meant to act at all.
import { valueAt } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { conditionsIn, partsOf, type Condition } from './conditions.ts';

const PAUSE_FIELDS = ['paused', 'pause', 'suspend', 'suspended'];
/** Such as crossplane.io/paused and strimzi.io/pause-reconciliation. */
const PAUSE_ANNOTATION = /\/(paused|pause-reconciliation)$/;

/** A status whose fields are all empty, such as `conditions: []`, comes from the CRD's defaults or a first write. */
export function hasStatus({ status }: KubeObject): boolean {
  const isFilled = (value: unknown): boolean =>
    typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value !== '' && value !== 0;
  return Object.values(status ?? {}).some(isFilled);
}

export function isPaused(object: KubeObject): boolean {
  const annotations = Object.entries(object.metadata.annotations ?? {});
  return (
    PAUSE_FIELDS.some((field) => valueAt(object, 'spec', field) === true) ||
    annotations.some(([key, value]) => PAUSE_ANNOTATION.test(key) && value === 'true')
  );
}

/** Digits in a string count too. A hash in that place is either no number, or far above the generation. */
function generationIn(value: unknown): number | undefined {
  if (typeof value === 'string' && /^\d+$/.test(value)) return Number(value);
  return typeof value === 'number' ? value : undefined;
}

/** A controller that never sets a condition's generation may write 0. */
export function isOlder({ observedGeneration }: Condition, { metadata }: KubeObject): boolean {
  return (generationIn(observedGeneration) || Infinity) < (metadata.generation ?? 0);
}

/** Some controllers do not keep a generation in text up to date, so the catalogue's rules decide that themselves. */
export function isStale(object: KubeObject, { readsText }: { readsText: boolean }): boolean {
  const counts = (value: unknown): boolean =>
    (readsText || typeof value === 'number') && generationIn(value) !== undefined;
  const isDated = ({ observedGeneration }: Condition): boolean => counts(observedGeneration);
  const own = conditionsIn(object.status);
  const stalled = own.find(({ type, holds }) => type === 'Stalled' && holds);
  const summary = stalled ?? own.find(({ type }) => type === 'Ready') ?? own.find(({ type }) => type === 'Available');
  if (summary !== undefined && isDated(summary) && isOlder(summary, object)) return true;
  const observed = valueAt(object, 'status', 'observedGeneration');
  if (counts(observed)) return Number(observed) < (object.metadata.generation ?? -Infinity);
  const dated = [...own, ...partsOf(object).flatMap(({ conditions }) => conditions)].filter(isDated);
  return dated.length > 0 && dated.every((condition) => isOlder(condition, object));
}
