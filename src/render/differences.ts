import { digestOf, valueAt, type JsonMap } from '../api/json.ts';
import type { KubeObject, RenderedObject } from '../api/object.ts';
import { someOf } from '../api/wording.ts';
import { mapInSlices } from '../host/concurrency.ts';

const MAX_FIELDS_SHOWN = 3;

/** A field of the object at `index`. The path is empty where one render lacks the object. */
export interface Difference {
  index: number;
  path: string[];
  /** The field is not random, but holds the checksum that a Helm release had in place of the rendered one. */
  isCarried?: true;
}

interface Compared {
  objects: readonly RenderedObject[];
  varying?: readonly Difference[];
  templateDigest?: string;
}

export async function differences(
  first: readonly RenderedObject[],
  second: readonly RenderedObject[],
): Promise<Difference[]> {
  const ofEach = await mapInSlices(first.length >= second.length ? first : second, (_, index) =>
    differingPaths(first[index]?.manifest, second[index]?.manifest).map((path) => ({ index, path })),
  );
  return ofEach.flat();
}

/** One short digest for each varying field: of its value in the render with stubs, or else of the render's key. */
export function templateDigestOf(varying: readonly Difference[], inputs: Compared | string): string {
  const valueOf = (field: Difference): unknown => (typeof inputs === 'string' ? inputs : valueOfField(inputs, field));
  return varying.map((field) => digestOf([valueOf(field)]).slice(0, 12)).join();
}

export function valueOfField({ objects }: Compared, { index, path }: Difference): unknown {
  return valueAt(objects[index]?.manifest, ...path);
}

/**
 * Whether two renders differ only in random fields that were made from the same inputs. Store `varying` even when it is
 * empty: a `before` without it comes from Towline 0.1, which kept no digests, so every random field of `after` passes.
 */
export async function isSameRender(before: Compared, after: Compared): Promise<boolean> {
  const [old, fresh] = [digestsByField(before), digestsByField(after)];
  for (const field of before.varying ?? []) {
    if (field.isCarried) fresh.set(fieldKey(field), templateDigestOf([field], after));
  }
  return (await differences(before.objects, after.objects))
    .map(fieldKey)
    .every((key) => fresh.has(key) && (before.varying === undefined || old.get(key) === fresh.get(key)));
}

/** The manifests, with an empty string in each varying field. */
export function withoutVarying({ objects, varying = [] }: Compared): KubeObject[] {
  const manifests = objects.map(({ manifest }) => manifest);
  // Only the maps and lists on the way to a varying field are copied, each once.
  const copies = new Set<unknown>([manifests]);
  const blanked = (value: unknown, [key, ...rest]: readonly string[]): unknown => {
    if (key === undefined) return '';
    const copy = (
      copies.has(value) ? value : Array.isArray(value) ? value.slice() : { ...(value as JsonMap) }
    ) as JsonMap;
    copies.add(copy);
    copy[key] = blanked(copy[key], rest);
    return copy;
  };
  for (const { index, path } of varying) {
    if (path.length > 0 && valueAt(manifests[index], ...path) !== undefined)
      blanked(manifests, [String(index), ...path]);
  }
  return manifests;
}

/** Undefined if the render can be repeated. */
export function describeVarying({ objects, varying = [] }: Compared): string | undefined {
  const random = varying.filter(({ isCarried }) => !isCarried);
  if (random.length === 0) return undefined;
  const fields = random.map(({ index, path }) => {
    const { kind = 'an object', metadata } = objects[index]?.manifest ?? {};
    return [kind, metadata?.name, path.join('.')].filter(Boolean).join(' ');
  });
  return (
    `two renders of the same inputs differ in ${someOf(fields, MAX_FIELDS_SHOWN)}, ` +
    'so each new release changes these. Set them through values, or keep them with lookup.'
  );
}

/** What each varying field was made from, by `fieldKey`. */
export function digestsByField({ varying = [], templateDigest = '' }: Compared): Map<string, string> {
  const digests = templateDigest.split(',');
  return new Map(varying.map((field, position) => [fieldKey(field), digests[position] ?? '']));
}

export function fieldKey({ index, path }: Difference): string {
  return JSON.stringify([index, path]);
}

/** The paths of the fields in which two values differ. */
export function differingPaths(first: unknown, second: unknown): string[][] {
  const paths: string[][] = [];
  const path: string[] = [];
  const compare = (a: unknown, b: unknown): void => {
    if (a === b) return;
    if (!(a instanceof Object && b instanceof Object) || Array.isArray(a) !== Array.isArray(b))
      return void paths.push([...path]);
    for (const key of [...Object.keys(a), ...Object.keys(b).filter((key) => !Object.hasOwn(a, key))]) {
      path.push(key);
      compare(valueAt(a, key), valueAt(b, key));
      path.pop();
    }
  };
  compare(first, second);
  return paths;
}
