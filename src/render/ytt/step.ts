import { posix } from 'node:path';
import type { YttSpec } from '../../api/spec/steps.ts';
import type { Engine, StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { withoutObjects, type FileOutput } from '../manifests/output.ts';
import { below, cleanPath } from '../paths.ts';
import { filesAt, valuesFileOf } from '../tools/inputs.ts';
import { runTool, objectsAsStream } from '../tools/objects.ts';
import type { Files } from '../tools/tool-folder.ts';
import { valuesFilesOf, valuesOf } from '../values/layers.ts';

const PREVIOUS = '-';

export const runYtt: Engine<YttSpec> = async (spec, field, context, previous) => {
  const paths = spec.paths?.length ? spec.paths : [previous.length > 0 ? PREVIOUS : ''];
  const folders: Files[] = [];
  for (const [index, path] of paths.entries()) {
    const where = spec.paths?.length ? `${field}.paths[${index}]` : field;
    folders.push(path === PREVIOUS ? previousAsFiles(previous, where) : await namedFiles(context, path, where));
  }
  if (spec.inline) folders.push(await inlineFiles(context, spec.inline, `${field}.inline`));

  const files: Files = new Map();
  const args = spec.ignoreUnknownComments ? ['--ignore-unknown-comments'] : [];
  for (const [index, folder] of folders.entries()) {
    for (const [path, content] of folder) files.set(`${index}/${path}`, content);
    if (folder.size > 0) args.push(`--file=${index}`);
  }
  // ytt finds its defaults among the files, under #@data/values.
  const values = await valuesFileOf(context, await valuesOf(context, [], spec.valuesFrom, field), true);
  if (values !== undefined) {
    files.set('values.yml', values);
    args.push('--data-values-file=values.yml');
  }
  const kept = paths.includes(PREVIOUS) ? withoutObjects(previous) : previous;
  return [...kept, ...(await runTool(context, 'ytt', files, { args, where: field }))];
};

function previousAsFiles(previous: readonly FileOutput[], where: string): Files {
  if (previous.length === 0) throw invalid('InvalidSpec', where, 'no step before this one gives objects');
  return new Map([['stdin.yml', objectsAsStream(previous)]]);
}

/** Names the files as ytt does: relative to a folder that was given, or by base name for a single file. */
async function namedFiles({ workspace, request }: StepContext, written: string, where: string): Promise<Files> {
  const valuesFiles = valuesFilesOf(request.app.spec);
  const start = cleanPath(written) ?? '';
  const paths = (await filesAt(workspace, written, where)).filter((path) => !valuesFiles.has(path));
  const inner = (path: string): string => below(start, path) || posix.basename(path);
  return new Map((await workspace.read(paths)).map(({ path, bytes }) => [inner(path), bytes]));
}

async function inlineFiles({ request }: StepContext, inline: YttSpec['inline'], where: string): Promise<Files> {
  const { tree } = await request.download({ inline }, where);
  return new Map(await Promise.all((await tree.list('')).map(async (path) => [path, await tree.read(path)] as const)));
}
