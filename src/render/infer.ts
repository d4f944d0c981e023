import type { Step } from './engine.ts';
import { manifestsStep, refuseOtherEngines } from './manifests/step.ts';
import { inferredNunjucksStep } from './nunjucks/step.ts';
import { CHART_FILE, isTemplateName, joinPath, KUSTOMIZATION_FILES } from './paths.ts';
import type { RenderRequest } from './request.ts';
import { valuesFilesOf } from './values/layers.ts';
import type { Workspace } from './workspace.ts';

/** Chooses the engine for the source at `root` from its file names. */
export async function inferStep(
  { app, onlyManifests }: RenderRequest,
  workspace: Workspace,
  root: string,
): Promise<Step> {
  const valuesFiles = valuesFilesOf(app.spec);
  const paths = (await workspace.list(root)).filter((path) => !valuesFiles.has(path));
  const has = (name: string): boolean => paths.includes(joinPath(root, name));
  if (onlyManifests) return manifestsStep(paths);
  if (has(CHART_FILE)) return (await import('./helm/step.ts')).helmStep({ path: root }, 'spec');
  if (KUSTOMIZATION_FILES.some(has)) return (await import('./kustomize/step.ts')).inferredKustomizeStep(root);
  refuseOtherEngines(paths);
  return paths.some(isTemplateName) ? inferredNunjucksStep(root, paths) : manifestsStep(paths);
}
