import { posix } from 'node:path';
import type { KustomizeSpec } from '../../api/spec/steps.ts';
import type { StepContext } from '../engine.ts';
import type { FileOutput } from '../manifests/output.ts';
import { readPlainFiles, refuseOtherEngines } from '../manifests/step.ts';
import { below, cleanPath, isKustomization } from '../paths.ts';
import { filesAt } from '../tools/inputs.ts';
import { withoutValuesFiles } from '../values/layers.ts';

/** Reads a folder that has no kustomization. As under Flux, a subfolder that has one is a base, and is not entered. */
export async function scanFolder(
  context: StepContext,
  { path, components = [] }: KustomizeSpec,
  field: string,
): Promise<{ files: FileOutput[]; bases: string[] }> {
  const ofComponents = components.flatMap((component) => cleanPath(posix.join(path ?? '', component)) ?? []);
  const all = await filesAt(context.workspace, path ?? '', path === undefined ? field : `${field}.path`);
  const paths = all.filter((file) => ofComponents.every((folder) => below(folder, file) === undefined));
  // A path that names a kustomization's file, in place of its folder, is refused below.
  const kustomizations = paths.filter((file) => isKustomization(file) && file !== cleanPath(path ?? ''));
  const folders = new Set(kustomizations.map((file) => posix.dirname(file)));
  const isInBase = (inner: string): boolean => {
    const parent = posix.dirname(inner);
    return parent !== '.' && (folders.has(parent) || isInBase(parent));
  };
  const loose = paths.filter((file) => !isInBase(file));
  refuseOtherEngines(loose);
  const files = await readPlainFiles(context, withoutValuesFiles(context, loose));
  return { files, bases: [...folders].filter((folder) => !isInBase(folder)) };
}
