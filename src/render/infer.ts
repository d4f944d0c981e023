import type { StepContext, Step } from './engine.ts';
import type { FileOutput } from './manifests/output.ts';
import { readPlainFiles, refuseOtherEngines } from './manifests/step.ts';
import { renderSource } from './nunjucks/step.ts';
import { CHART_FILE, isTemplateName, joinPath, KUSTOMIZATION_FILES } from './paths.ts';
import type { RenderRequest } from './request.ts';
import { valuesFilesOf } from './values/layers.ts';
import type { Workspace } from './workspace.ts';

/** Chooses the engine for the source at `root` from its file names. */
export async function inferStep(request: RenderRequest, workspace: Workspace, root: string): Promise<Step> {
  const valuesFiles = valuesFilesOf(request.app.spec);
  const paths = (await workspace.list(root)).filter((path) => !valuesFiles.has(path));
  const has = (name: string): boolean => paths.includes(joinPath(root, name));
  const plain = appending(false, (context) => readPlainFiles(context, paths));
  if (request.onlyManifests) return plain;
  if (has(CHART_FILE)) {
    const { runHelm } = await import('./helm/step.ts');
    return appending(true, (context) => runHelm({ path: root }, 'spec', context, []));
  }
  if (KUSTOMIZATION_FILES.some(has)) {
    const { runKustomize } = await import('./kustomize/step.ts');
    return appending(false, (context) => runKustomize({ path: root }, 'spec', context, []));
  }
  refuseOtherEngines(paths);
  return paths.some(isTemplateName) ? appending(true, (context) => renderSource(context, root, paths)) : plain;
}

/** An inferred step leaves the objects of other sources alone. */
function appending(takesValues: boolean, render: (context: StepContext) => Promise<FileOutput[]>): Step {
  return { takesValues, run: async (context, previous) => [...previous, ...(await render(context))] };
}
