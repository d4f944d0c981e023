import { z } from 'zod';
import { isMap, textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { invalid } from '../errors.ts';
import { MAX_VALUES_LENGTH, MIB, tooLarge } from '../limits.ts';

const KEY = String.raw`(?:[^.[\]\\]|\\\.)+`;
const ITEM = String.raw`\[(?:\d+|[^=[\]]+=[^[\]]*)\]`;
/** What kustomize puts after the name of a generated ConfigMap or Secret. */
const HASH = /-[a-z0-9]{10}$/;

const fieldPath = (pattern: string, example: string): z.ZodString =>
  z
    .string()
    .max(512)
    .regex(new RegExp(`^(?:${pattern})$`), `must be written like ${example}`);

export const binding = z.strictObject({
  from: fieldPath(`spec(?:\\.${KEY})+|metadata\\.name(?:space)?`, 'spec.a.b, metadata.name or metadata.namespace'),
  kind: z.string().min(1).max(63),
  name: z.string().min(1).max(253),
  to: fieldPath(`${KEY}(?:\\.${KEY}|${ITEM})*`, 'spec.rules[0].host or spec.containers[name=web].image'),
  format: z.string().max(1024).regex(/%s/, 'must hold %s, which stands for the value').optional(),
});

export type Binding = z.output<typeof binding>;

/** Splits a field path into keys and bracketed list selectors. */
export function segmentsOf(path: string): string[] {
  return (path.match(new RegExp(`${ITEM}|${KEY}`, 'g')) ?? []).map((segment) => segment.replaceAll('\\.', '.'));
}

/**
 * Copies an instance's fields into rendered objects. No tool or template sees the fields, so they can only be data.
 * `prefix` is the name prefix that kustomize added.
 */
export function bind(
  objects: readonly KubeObject[],
  bindings: readonly Binding[],
  instance: unknown,
  { prefix, where }: { prefix: string; where: string },
): KubeObject[] {
  const bound = [...objects];
  let length = 0;
  for (const [index, entry] of bindings.entries()) {
    const refuse = (cause: string): never => {
      throw invalid('InvalidStack', `${where}.bindings[${index}]`, cause);
    };
    const [target, ...others] = targetsOf(objects, entry, prefix);
    if (target === undefined) return refuse(`the directory gives no ${entry.kind} ${entry.name}`);
    if (others.length > 0) refuse(`the directory gives more than one ${entry.kind} ${entry.name}`);
    const value = formatted(valueAt(instance, ...segmentsOf(entry.from)), entry.format);
    const lacks = (item: string): never =>
      refuse(`${entry.kind} ${entry.name} has no ${item} on the way to ${entry.to}`);
    // The path is followed even with no value, so that a wrong path fails before a tenant sets the field.
    const changed = withField(bound[target], segmentsOf(entry.to), value, lacks);
    if (value === undefined) continue;
    bound[target] = changed as KubeObject;
    length += JSON.stringify(value).length;
    if (length > MAX_VALUES_LENGTH)
      throw tooLarge(where, `the bound values add up to over ${MAX_VALUES_LENGTH / MIB} MiB`);
  }
  return bound;
}

/** The indexes of the objects that a binding names. */
function targetsOf(objects: readonly KubeObject[], { kind, name }: Binding, prefix: string): number[] {
  const named = (wanted: string, ending: RegExp): number[] =>
    objects.flatMap((object, index) =>
      object.kind === kind && object.metadata.name.replace(ending, '') === wanted ? [index] : [],
    );
  // kustomize gives some kinds no prefix.
  const candidates = [named(prefix + name, /$/), named(prefix + name, HASH), named(name, /$/)];
  return candidates.find((found) => found.length > 0) ?? [];
}

function formatted(value: unknown, format: string | undefined): unknown {
  if (value === undefined || format === undefined) return value;
  return format.replace('%s', () => (typeof value === 'string' ? value : JSON.stringify(value)));
}

/** Returns a copy with the field set. Missing maps are created, but a list item must exist. */
function withField(parent: unknown, path: readonly string[], value: unknown, lacks: (what: string) => never): unknown {
  const [segment, ...rest] = path;
  if (segment === undefined) return value;
  if (!segment.startsWith('[')) {
    const map = parent ?? {};
    if (!isMap(map)) return lacks(`map with the key ${segment}`);
    return { ...map, [segment]: withField(valueAt(map, segment), rest, value, lacks) };
  }
  const items: unknown[] = Array.isArray(parent) ? parent : [];
  const [key = '', wanted] = segment.slice(1, -1).split(/=(.*)/s);
  const fits = (item: unknown): boolean => (textAt(item, key) ?? JSON.stringify(valueAt(item, key))) === wanted;
  const index = wanted === undefined ? Number(key) : items.findIndex(fits);
  if (index < 0 || index >= items.length) return lacks(`list item ${segment}`);
  return items.with(index, withField(items[index], rest, value, lacks));
}
