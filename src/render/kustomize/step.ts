import { listAt, type JsonMap } from '../../api/json.ts';
import type { KustomizeSpec } from '../../api/spec/steps.ts';
import type { Step, StepContext } from '../engine.ts';
import type { FileOutput } from '../manifests/output.ts';
import { readPlainFiles, refuseForeignFiles } from '../manifests/step.ts';
import { KUSTOMIZATION_FILES } from '../paths.ts';
import type { Place } from '../place.ts';
import { filesAt, stepFolder } from '../tools/inputs.ts';
import { objectsAsStream, readToolOutput, skippedIn } from '../tools/objects.ts';
import { isDefaultsFile } from '../values/layers.ts';
import { kustomizationFilesIn, readKustomization, type Kustomization } from './locate.ts';
import { renderPatches } from './patches.ts';
import { applySettings } from './settings.ts';
import { Stage } from './stage.ts';

/** For a source with a kustomization at its root, which leaves the objects of other sources alone. */
export function inferredKustomizeStep(root: string): Step {
  const step = kustomizeStep({ path: root }, 'spec', new Set());
  return { takesValues: false, run: async (context, previous) => [...previous, ...(await step.run(context, []))] };
}

/** The output of the step before joins the resources. With no kustomization, one is made up. */
export function kustomizeStep(
  spec: KustomizeSpec,
  field: string,
  valuesFiles: ReadonlySet<string>,
  amend?: (kustomization: JsonMap) => void,
): Step {
  return {
    takesValues: (spec.patches?.length ?? 0) > 0,
    async run(context, previous) {
      const own = await kustomizationOf(context, spec, field);
      const readsFiles = own === undefined && (spec.path !== undefined || previous.length === 0);
      const given = readsFiles ? [...previous, ...(await plainFiles(context, spec, field, valuesFiles))] : previous;
      const kustomization = own ?? { folder: anyFolder(context), where: field, content: {} };
      const { folder, where } = kustomization;
      const patches = await renderPatches(context, spec, field);

      const stage = new Stage(context);
      await stage.add(kustomization, (staged) => {
        const stream = objectsAsStream(given);
        const first = stream === '' && own !== undefined ? [] : [stage.beside(folder, 'input.yaml', stream)];
        if (first.length > 0) staged.resources = [...first, ...listAt(staged, 'resources')];
        if (patches.length > 0) staged.patches = [...listAt(staged, 'patches'), ...patches];
        applySettings(staged, spec);
        amend?.(staged);
      });
      const invocation = { args: ['build', `./${stage.pathOf(folder)}`], where, reword: stage.reword };
      const bytes = await context.tools.use('kustomize', stage.files, context.request, (job) => job.run(invocation));
      return [...skippedIn(given), ...(await readToolOutput(context, [{ path: where, bytes }]))];
    },
  };
}

async function kustomizationOf(
  context: StepContext,
  { path }: KustomizeSpec,
  field: string,
): Promise<Kustomization | undefined> {
  const folder = await stepFolder(context.workspace, KUSTOMIZATION_FILES, path, field);
  if (folder === undefined || (await kustomizationFilesIn(folder)).length === 0) return undefined;
  return readKustomization(context, folder, field);
}

async function plainFiles(
  context: StepContext,
  { path }: KustomizeSpec,
  field: string,
  valuesFiles: ReadonlySet<string>,
): Promise<FileOutput[]> {
  const { workspace } = context;
  const paths = await filesAt(workspace, path ?? '', path === undefined ? field : `${field}.path`);
  refuseForeignFiles(paths);
  const isValues = (file: string): boolean =>
    valuesFiles.has(file) || workspace.roots.some((root) => isDefaultsFile(root, file));
  return readPlainFiles(
    context,
    paths.filter((file) => !isValues(file)),
  );
}

/** A made-up kustomization refers to no file, so any folder will do. */
export function anyFolder({ request: { sources } }: StepContext): Place {
  const [source] = sources;
  if (source === undefined) throw new Error('an App has at least one source');
  return { source, path: source.root };
}
