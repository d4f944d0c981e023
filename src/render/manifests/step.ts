import { posix } from 'node:path';
import type { Step, StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { CHART_FILE, isManifestName, KUSTOMIZATION_FILES, STACK_FILE } from '../paths.ts';
import type { SourceFile } from '../source-file.ts';
import type { FileOutput } from './output.ts';
import { readManifests } from './read.ts';

const MAX_MAIN_THREAD_BYTES = 64 * 1024;

export function manifestsStep(paths: readonly string[]): Step {
  return {
    takesValues: false,
    run: async (context, previous) => [...previous, ...(await readPlainFiles(context, paths))],
  };
}

/** Reads the files that are named like manifests. */
export function readPlainFiles(context: StepContext, paths: readonly string[]): Promise<FileOutput[]> {
  return readAsManifests(context, paths.filter(isManifestName));
}

export async function readAsManifests(context: StepContext, paths: readonly string[]): Promise<FileOutput[]> {
  const files = await context.workspace.read(paths);
  if (isQuickToParse(files)) return readManifests(files);
  return context.workers.run({ kind: 'manifests', files }, context);
}

/**
 * Refuses a chart or a kustomization among plain manifests, since its files are not meant to be deployed as they are.
 */
export function refuseOtherEngines(paths: readonly string[]): void {
  for (const path of paths) {
    const name = posix.basename(path);
    if (name !== CHART_FILE && !KUSTOMIZATION_FILES.includes(name)) continue;
    const [what, step] = name === CHART_FILE ? ['a Helm chart', 'helmTemplate'] : ['a kustomization', 'kustomize'];
    const hint = paths.some((other) => posix.basename(other) === STACK_FILE)
      ? 'For a stack, add the step template: [{stack: {}}], or give towline render --engine stack.'
      : `Make its folder the subPath or the path of a ${step} step, or leave it out.`;
    throw invalid('UnsupportedEngine', path, `this is ${what}, among files that are read as manifests`, hint);
  }
}

/** Whether the files can be parsed on the main thread. Only YAML aliases can make a small file slow. */
export function isQuickToParse(files: readonly SourceFile[]): boolean {
  const mayHaveAlias = ({ bytes }: SourceFile): boolean =>
    bytes.includes('&'.charCodeAt(0)) && bytes.includes('*'.charCodeAt(0));
  const size = files.reduce((sum, { bytes }) => sum + bytes.length, 0);
  return size <= MAX_MAIN_THREAD_BYTES && !files.some(mayHaveAlias);
}
