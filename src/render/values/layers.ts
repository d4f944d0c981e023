import type { SourceFile } from '../../api/files.ts';
import { referencesIn, type ReferenceKind, type References } from '../../api/references.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import { generatorIn, originsOf } from '../../api/spec/origins.ts';
import type { ValuesOrigin, ValuesRef } from '../../api/spec/values.ts';
import type { StepContext } from '../engine.ts';
import { invalidValues } from '../errors.ts';
import { cleanPath, decryptedName, joinPath } from '../paths.ts';
import { textOf } from '../source-file.ts';
import { downwardValue, missingDownwardValue } from './downward.ts';
import { nestedAt, type Layer } from './merge.ts';

const DEFAULTS = 'values.yaml';
const SCHEMA = 'values.schema.json';

export interface ValuesInput {
  /** Later layers override earlier ones. */
  layers: Layer[];
  schemas: SourceFile[];
}

export function isDefaultsFile(root: string, path: string): boolean {
  return path === joinPath(root, DEFAULTS) || path === joinPath(root, SCHEMA);
}

/** The files that `valuesFrom` names. They are not read as manifests. */
export function valuesFilesOf(spec: AppSpec): Set<string> {
  const paths = originsOf(spec).flatMap(({ path }) => (path === undefined ? [] : (cleanPath(path) ?? [])));
  return new Set([...paths, ...paths.map(decryptedName)]);
}

/** Collects the values of one step. A worker parses them. */
export async function valuesOf(
  context: StepContext,
  roots: readonly string[],
  stepOrigins: readonly ValuesOrigin[] | undefined,
  stepField: string,
): Promise<ValuesInput> {
  const { valuesFrom = [], values = {} } = context.request.app.spec;
  const atRoots = async (name: string): Promise<SourceFile[]> => {
    const files = await Promise.all(roots.map((root) => context.workspace.find(joinPath(root, name))));
    return files.filter((file) => file !== undefined);
  };
  const layers: Layer[] = (await atRoots(DEFAULTS)).map((file) => fileLayer(file, context));
  for (const [field, origins] of [[stepField, stepOrigins ?? []] as const, ['spec', valuesFrom] as const]) {
    for (const [index, origin] of origins.entries()) {
      layers.push(...(await layersOf(origin, `${field}.valuesFrom[${index}]`, context)));
    }
  }
  layers.push({ values }, ...(context.request.overrides ?? []));
  return { layers, schemas: await atRoots(SCHEMA) };
}

function fileLayer(file: SourceFile, { request, workspace }: StepContext): Layer {
  const { source } = workspace.locate(file.path) ?? {};
  const inline = request.app.spec.fetch[request.sources.findIndex(({ mount }) => mount === source?.mount)]?.inline;
  const isSecret = workspace.decrypted.has(file.path) || referencesIn(inline).some(({ kind }) => kind === 'Secret');
  return { file, isSecret };
}

async function layersOf(origin: ValuesOrigin, where: string, context: StepContext): Promise<Layer[]> {
  const { request, workspace } = context;
  const generator = generatorIn(origin, where);
  if (generator) {
    const generated = request.generated?.find(({ field }) => field === generator.field);
    if (generated === undefined) throw new Error(`${generator.field} was not looked up`);
    return [{ values: nestedAt(generated.targetPath, generated.value, generator.field) }];
  }
  if (origin.secretRef) return referencedLayers('Secret', origin.secretRef, where, request.references);
  if (origin.configMapRef) return referencedLayers('ConfigMap', origin.configMapRef, where, request.references);
  if (origin.path !== undefined) {
    const path = cleanPath(origin.path);
    const file = path === undefined ? undefined : await workspace.find(path);
    if (file !== undefined) return [fileLayer(file, context)];
    const hint = 'The path starts where the steps see the fetched files.';
    throw invalidValues('ValuesNotFound', where, `there is no file ${origin.path}`, hint);
  }
  return (origin.downwardAPI?.items ?? []).map((item, index) => {
    const value = downwardValue(item, request);
    if (value === undefined) throw missingDownwardValue(item, `${where}.downwardAPI.items[${index}]`);
    return { values: nestedAt(item.name, value, where) };
  });
}

function referencedLayers(kind: ReferenceKind, ref: ValuesRef, where: string, references: References): Layer[] {
  const { data } = references(kind, ref.name);
  const isSecret = kind === 'Secret';
  const keys = [...data.keys()].sort();
  return (ref.key === undefined ? keys : [ref.key]).map((key) => {
    const bytes = data.get(key);
    if (bytes === undefined) {
      const hint = `Its keys are: ${keys.join(', ') || 'none'}.`;
      throw invalidValues('ValuesNotFound', where, `${kind} ${ref.name} has no key ${key}`, hint);
    }
    // A copy, since a small Buffer shares its memory with unrelated ones.
    const file = { path: `${kind} ${ref.name}, key ${key}`, bytes: new Uint8Array(bytes) };
    if (ref.targetPath === undefined) return { file, isSecret };
    // The value must be text, but is not normalized, since it may be a password.
    textOf(file, 'values');
    return { values: nestedAt(ref.targetPath, bytes.toString(), where), isSecret };
  });
}
