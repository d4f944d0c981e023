import { posix } from 'node:path';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { CHART_FILE, isManifestName, KUSTOMIZATION_FILES, STACK_FILE } from '../paths.ts';
import type { FileOutput } from './output.ts';

/** Reads the files that are named like manifests. */
export function readPlainFiles(context: StepContext, paths: readonly string[]): Promise<FileOutput[]> {
  return readAsManifests(context, paths.filter(isManifestName));
}

export async function readAsManifests(context: StepContext, paths: readonly string[]): Promise<FileOutput[]> {
  return context.workers.run('manifests', { files: await context.workspace.read(paths) }, context);
}

/** Refuses a chart or a kustomization among plain manifests, since its files cannot be deployed as they are. */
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
