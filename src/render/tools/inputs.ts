import type { SourceFile } from '../../api/files.ts';
import { isMap, type JsonMap } from '../../api/json.ts';
import type { StepContext } from '../engine.ts';
import { invalid, noFiles } from '../errors.ts';
import { kindAt, childOf, type Location, cleanPath, joinPath } from '../paths.ts';
import type { ValuesInput } from '../values/layers.ts';
import type { Workspace } from '../workspace.ts';
import { jsonAsYaml } from './objects.ts';

/** Parses a tool's configuration file, such as a kustomization. */
export async function parseConfig(context: StepContext, file: SourceFile): Promise<JsonMap[]> {
  const documents = await context.workers.run('documents', { files: [file] }, context);
  return documents.map(({ value, line }) => {
    if (isMap(value)) return value;
    throw invalid('InvalidYaml', `${file.path}:${line}`, 'this is not a map', 'Write key: value lines.');
  });
}

/** The merged values as JSON, or undefined if there are none. A tool with defaults of its own needs `keepNulls`. */
export async function valuesFileOf(
  context: StepContext,
  input: ValuesInput,
  keepNulls: boolean,
): Promise<string | undefined> {
  const isEmpty = input.layers.every((layer) => 'values' in layer && Object.keys(layer.values).length === 0);
  if (isEmpty && input.schemas.length === 0) return undefined;
  const json = await context.workers.run('values', { ...input, keepNulls }, context);
  return json === '{}' ? undefined : `${jsonAsYaml(json)}\n`;
}

/** The files at or below a path that a step names. Finding none is an error, or a typo would prune their objects. */
export async function filesAt(workspace: Workspace, written: string, where: string): Promise<string[]> {
  const start = cleanPath(written);
  const found: string[] = [];
  for (const root of start === undefined ? [] : workspace.roots) found.push(...(await workspace.list(root, start)));
  if (found.length === 0) throw noFiles(where, `there are no files at ${written || 'the root'}`, workspace.roots);
  return found;
}

/** Like `stepFolder`, but fails unless the folder holds the file. */
export async function requireStepFolder(
  workspace: Workspace,
  name: string,
  path: string | undefined,
  field: string,
): Promise<Location> {
  const folder = await stepFolder(workspace, [name], path, field);
  if (folder !== undefined && (await kindAt(childOf(folder, name))) === 'file') return folder;
  const cause = `there is no ${name} at ${path ?? 'the root'}`;
  throw noFiles(path === undefined ? field : `${field}.path`, cause, workspace.roots);
}

/** The folder at a step's `path`. With no path, the root of the one source that has a file of one of these names. */
export async function stepFolder(
  workspace: Workspace,
  names: readonly string[],
  path: string | undefined,
  field: string,
): Promise<Location | undefined> {
  const roots: string[] = [];
  for (const root of path === undefined ? workspace.roots : []) {
    const files = await Promise.all(names.map((name) => workspace.find(joinPath(root, name))));
    if (files.some(Boolean)) roots.push(root);
  }
  if (roots.length > 1) {
    const hint = `Set path to one of ${roots.join(', ')}.`;
    throw invalid('InvalidSpec', field, `several sources have a ${names[0]}`, hint);
  }
  const start = path === undefined ? roots[0] : cleanPath(path);
  return start === undefined ? undefined : workspace.locate(start);
}
