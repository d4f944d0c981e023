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
    const marked = (file: FileOutput): FileOutput => (file.objects?.length ? { ...file, content: 'bundle' } : file);
    return appending(true, async (context) => (await runCnab({}, 'spec', context, [])).map(marked));
  }
  return paths.some(isTemplateName) ? appending(true, (context) => renderSource(context, root, paths)) : plain;
}

/** A bundle runs unasked only in an App that could deploy nothing else, and would fail as empty. */
async function isOnlyBundle({ app }: RenderRequest, workspace: Workspace, paths: readonly string[]): Promise<boolean> {
  const [root = '', ...others] = workspace.roots;
  const bundle = joinPath(root, BUNDLE_FILE);
  const candidates = paths.filter((path) => isManifestName(path) || isTemplateName(path));
  const isOfBundle = (path: string): boolean =>
    path === bundle || path === joinPath(root, RELOCATION_FILE) || isDefaultsFile(root, path);
  if (others.length > 0 || applyOptionsOf(app.spec).allowEmpty) return false;
  if (!candidates.includes(bundle) || !candidates.every(isOfBundle)) return false;
  return (await workspace.read(candidates)).every(({ path, bytes }) => {
    const has = (word: string): boolean => Buffer.from(bytes).includes(word);
    const mayBeManifest = has('apiVersion') && has('kind') && has('metadata');
    return !mayBeManifest && (path !== bundle || (has('"invocationImages"') && has('"schemaVersion"')));
  });
}

/** An inferred step leaves the objects of other sources alone. */
function appending(takesValues: boolean, render: (context: StepContext) => Promise<FileOutput[]>): Step {
  return { takesValues, run: async (context, previous) => [...previous, ...(await render(context))] };
}
