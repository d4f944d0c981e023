import { BUNDLE_FILE, RELOCATION_FILE } from '../api/files.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import type { StepContext, Step } from './engine.ts';
import type { FileOutput } from './manifests/output.ts';
import { readPlainFiles, refuseOtherEngines } from './manifests/step.ts';
import { renderSource } from './nunjucks/step.ts';
import { CHART_FILE, isManifestName, isTemplateName, joinPath, KUSTOMIZATION_FILES } from './paths.ts';
import type { RenderRequest } from './request.ts';
import { isDefaultsFile, valuesFilesOf } from './values/layers.ts';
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
  if (await isOnlyBundle(request, workspace, paths)) {
    const { runCnab } = await import('./cnab/step.ts');
    // The bundle counts as a manifest, so that the render fails if another file ever has it skipped.
    const asManifest = (file: FileOutput): FileOutput =>
      file.objects?.length ? { ...file, content: 'objects' } : file;
    return appending(true, async (context) => (await runCnab({}, 'spec', context, [])).map(asManifest));
  }
  return paths.some(isTemplateName) ? appending(true, (context) => renderSource(context, root, paths)) : plain;
}

/** A bundle runs unasked only in an App that could deploy nothing else, and would fail as empty. */
async function isOnlyBundle({ app }: RenderRequest, workspace: Workspace, paths: readonly string[]): Promise<boolean> {
  const [root = '', ...others] = workspace.roots;
  const own = [BUNDLE_FILE, RELOCATION_FILE].map((name) => joinPath(root, name));
  const mayGiveObjects = (path: string): boolean =>
    (isManifestName(path) || isTemplateName(path)) && !own.includes(path) && !isDefaultsFile(root, path);
  if (others.length > 0 || applyOptionsOf(app.spec).allowEmpty || paths.some(mayGiveObjects)) return false;
  const file = await workspace.find(joinPath(root, BUNDLE_FILE));
  const has = (field: string): boolean => file !== undefined && Buffer.from(file.bytes).includes(`"${field}"`);
  return has('invocationImages') && has('schemaVersion') && !(has('apiVersion') && has('kind') && has('metadata'));
}

/** An inferred step leaves the objects of other sources alone. */
function appending(takesValues: boolean, render: (context: StepContext) => Promise<FileOutput[]>): Step {
  return { takesValues, run: async (context, previous) => [...previous, ...(await render(context))] };
}
