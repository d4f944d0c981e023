import type { SourceFile } from '../../api/files.ts';
import { readReference, referencesIn, type ReferenceKind, type References } from '../../api/references.ts';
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
const VARIABLE_NAME = /^\w+$/;

export interface ValuesInput {
  /** Later layers override earlier ones. */
  layers: Layer[];
  schemas: SourceFile[];
}

/** What the keys of a Secret or ConfigMap hold, if its entry names no `key`. */
type Keys = 'documents' | 'variables';

/** The paths of the files that give no values. */
export function withoutValuesFiles({ request, workspace }: StepContext, paths: readonly string[]): string[] {
  const valuesFiles = valuesFilesOf(request.app.spec);
  return paths.filter((path) => !valuesFiles.has(path) && !workspace.roots.some((root) => isDefaultsFile(root, path)));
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
  stepKeys: Keys = 'documents',
): Promise<ValuesInput> {
  const { valuesFrom = [], values = {} } = context.request.app.spec;
  const atRoots = async (name: string): Promise<SourceFile[]> => {
    const files = await Promise.all(roots.map((root) => context.workspace.find(joinPath(root, name))));
    return files.filter((file) => file !== undefined);
  };
  const layers: Layer[] = (await atRoots(DEFAULTS)).map((file) => fileLayer(file, context));
  const lists = [[stepField, stepOrigins ?? [], stepKeys] as const, ['spec', valuesFrom, 'documents'] as const];
  for (const [field, origins, keys] of lists) {
    for (const [index, origin] of origins.entries()) {
      layers.push(...(await layersOf(origin, `${field}.valuesFrom[${index}]`, keys, context)));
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

async function layersOf(origin: ValuesOrigin, where: string, keys: Keys, context: StepContext): Promise<Layer[]> {
  const { request, workspace } = context;
  const generator = generatorIn(origin, where);
  if (generator) {
    const generated = request.generated?.find(({ field }) => field === generator.field);
    if (generated === undefined) throw new Error(`${generator.field} was not looked up`);
    return [{ values: nestedAt(generated.targetPath, generated.value, generator.field) }];
  }
  if (origin.secretRef) return referencedLayers('Secret', origin.secretRef, where, keys, request.references);
  if (origin.configMapRef) return referencedLayers('ConfigMap', origin.configMapRef, where, keys, request.references);
  if (origin.path !== undefined) {
    const path = cleanPath(origin.path);
    const file = path === undefined ? undefined : await workspace.find(path);
    if (file !== undefined) return [fileLayer(file, context)];
    if (origin.optional && path !== undefined) return [];
    const hint = 'The path starts where the steps see the fetched files.';
    throw invalidValues('ValuesNotFound', where, `there is no file ${origin.path}`, hint);
  }
  return (origin.downwardAPI?.items ?? []).map((item, index) => {
    const value = downwardValue(item, request);
    if (value === undefined) throw missingDownwardValue(item, `${where}.downwardAPI.items[${index}]`);
    return { values: nestedAt(item.name, value, where) };
  });
}

function referencedLayers(
  kind: ReferenceKind,
  ref: ValuesRef,
  where: string,
  holding: Keys,
  references: References,
): Layer[] {
  const { data } = readReference(references, { kind, ...ref }) ?? {};
  if (data === undefined || (ref.optional && ref.key !== undefined && !data.has(ref.key))) return [];
  const isSecret = kind === 'Secret';
  const keys = [...data.keys()].sort();
  const areVariables = holding === 'variables' && ref.key === undefined;
  const chosen = ref.key === undefined ? keys.filter((key) => !areVariables || VARIABLE_NAME.test(key)) : [ref.key];
  const layers = chosen.map((key): Layer => {
    const bytes = data.get(key);
    if (bytes === undefined) {
      const hint = `Its keys are: ${keys.join(', ') || 'none'}.`;
      throw invalidValues('ValuesNotFound', where, `${kind} ${ref.name} has no key ${key}`, hint);
    }
    // A copy, since a small Buffer shares its memory with unrelated ones.
    const file = { path: `${kind} ${ref.name}, key ${key}`, bytes: new Uint8Array(bytes) };
    const targetPath = areVariables ? key : ref.targetPath;
    if (targetPath === undefined) return { file, isSecret };
    // The value must be text, but is not normalized, since it may be a password.
    textOf(file, 'values');
    return { values: nestedAt(targetPath, bytes.toString(), where), isSecret };
  });
  if (!areVariables) return layers;
  // Merging a layer for each of many keys would take quadratic time.
  const variables = layers.flatMap((layer) => ('values' in layer ? Object.entries(layer.values) : []));
  return [{ values: Object.fromEntries(variables), isSecret }];
}
