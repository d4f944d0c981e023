import { z } from 'zod';
import type { Failure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { isMap, textAt } from '../../api/json.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { invalid } from '../errors.ts';
import { textOf } from '../source-file.ts';

export const BUILT_IN_ACTIONS = ['install', 'upgrade', 'uninstall'] as const;

const MAX_ACTIONS = 64;
const MAX_INPUTS = 500;
/** CNAB Core 1.0 to 1.2, with their drafts. Porter leaves out the v. */
const SCHEMA_VERSION = /^v?1(\.[0-2](\.\d+)?)?(-(WD|CR))?$/;

/** Go writes an empty map, list or text as null or as "". */
const optional = <S extends z.ZodType>(schema: S): z.ZodType<z.output<S> | undefined> =>
  z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional());
const mapOf = <S extends z.ZodType>(schema: S, most = Infinity): z.ZodType<Map<string, z.output<S>>> =>
  z.preprocess(
    (value) => (isMap(value) ? new Map(Object.entries(value)) : (value ?? new Map())),
    z.map(z.string(), schema, 'must be an object').refine(({ size }) => size <= most, `has over ${most} entries`),
  );

const name = z.string().regex(/^[^\p{C}\p{Zl}\p{Zp}]{1,253}$/u, 'must be 1 to 253 graphic characters');
const destination = z.object({ env: optional(z.string()), path: optional(z.string()) });
const input = z.object({ applyTo: optional(z.array(z.string())), required: optional(z.boolean()) });
const definition = z.string(
  'must name one of the definitions. A type on the parameter is a draft from before CNAB 1.0',
);
const invocationImage = z.object({
  image: z.string(),
  imageType: optional(z.string()),
  contentDigest: optional(z.string()),
  labels: mapOf(z.string()),
});
const action = z.object({ modifies: optional(z.boolean()), stateless: optional(z.boolean()) });

/** The fields that a runtime acts on. All others are ignored, and reach the invocation image in its bundle.json. */
const bundle = z.object({
  name,
  version: name,
  invocationImages: z.array(invocationImage).min(1),
  actions: mapOf(action, MAX_ACTIONS),
  parameters: mapOf(input.extend({ definition, destination }), MAX_INPUTS),
  credentials: mapOf(input.extend(destination.shape), MAX_INPUTS),
  definitions: mapOf(z.union([z.boolean(), z.record(z.string(), z.unknown())], 'must be a JSON Schema')),
  requiredExtensions: optional(z.array(z.string())),
  custom: mapOf(z.unknown()),
});

export type Bundle = z.output<typeof bundle> & { path: string; text: string };
export type Destination = z.output<typeof destination>;
/** What parameters and credentials have in common. */
export type Input = z.output<typeof input>;

export function parseBundle(file: SourceFile): Bundle {
  const { path } = file;
  const value = parseJson(file);
  const version = textAt(value, 'schemaVersion');
  if (version === undefined) throw invalidBundle(file, 'schemaVersion is missing');
  if (!SCHEMA_VERSION.test(version)) {
    throw unsupported(file, `the schemaVersion ${quoted(version)}`, 'Towline runs bundles of CNAB 1.0 to 1.2.');
  }
  const { data, error } = bundle.safeParse(value, {
    error: (issue) => (issue.input === undefined ? 'is missing' : undefined),
  });
  const [issue] = error?.issues ?? [];
  if (data === undefined) throw invalidBundle(file, `${z.core.toDotPath(issue?.path ?? [])}: ${issue?.message}`);
  for (const custom of data.actions.keys()) {
    if (BUILT_IN_ACTIONS.some((builtIn) => builtIn === custom) || !name.safeParse(custom).success) {
      throw invalidBundle(file, `${quoted(custom)} cannot be the name of a custom action`);
    }
  }
  return { ...data, path, text: textOf(file) };
}

export function parseJson(file: SourceFile): unknown {
  const text = textOf(file);
  // JSON is YAML, and the YAML parser limits the depth and names the line of a mistake.
  parseYamlDocuments(text, file.path, { laterKeyWins: true });
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the file, which may have been decrypted.
    throw invalidBundle(file, 'is not JSON');
  }
}

export function appliesTo({ applyTo }: Input, action: string): boolean {
  return !applyTo?.length || applyTo.includes(action);
}

/** A name from a bundle, for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 200));
}

export function invalidBundle({ path }: { path: string }, cause: string): Failure {
  return invalid('InvalidBundle', path, cause, 'Correct the bundle, or ask its authors to.');
}

export function unsupported({ path }: { path: string }, what: string, hint: string): Failure {
  return invalid('UnsupportedBundle', path, `the bundle requires ${what}, which Towline does not support`, hint);
}
