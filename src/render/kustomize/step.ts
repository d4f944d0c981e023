import { posix } from 'node:path';
import type { SourceFile } from '../../api/files.ts';
import { listAt, type JsonMap } from '../../api/json.ts';
import type { KustomizeSpec, Overlay } from '../../api/spec/steps.ts';
import type { Engine, StepContext } from '../engine.ts';
import { withoutObjects, type FileOutput } from '../manifests/output.ts';
import { displayPath, KUSTOMIZATION_FILES, type Location } from '../paths.ts';
import { stepFolder } from '../tools/inputs.ts';
import { runTool, objectsAsStream } from '../tools/objects.ts';
import { BuildFolder } from './build-folder.ts';
import { noteSecretsOf } from './charts/base.ts';
import { kustomizationFilesIn, namespaceOf, readKustomization, type Kustomization } from './locate.ts';
import { isRemote } from './remote.ts';
import { scanFolder } from './scan.ts';
import { renderPatches, applySettings } from './settings.ts';

const MAX_IGNORED_BYTES = 100;

type Amend = (kustomization: JsonMap) => void;

/** The objects of the steps before join the resources. With no kustomization, an empty one is used. */
export const runKustomize: Engine<KustomizeSpec & { amend?: Amend }> = async (spec, field, context, previous) => {
  const folder = await stepFolder(context.workspace, KUSTOMIZATION_FILES, spec.path, field);
  const hasOwn = folder !== undefined && (await kustomizationFilesIn(folder)).length > 0;
  const own = hasOwn ? await readKustomization(context, folder, field) : undefined;
  const readsFiles = !hasOwn && (spec.path !== undefined || previous.length === 0);
  const { files = [], bases = [] } = readsFiles ? await scanFolder(context, spec, field) : {};
  const input = [...previous, ...files];
  const patches = await renderPatches(context, spec, field);
  const { request } = context;
  const seen = spec.clientOnly ? { ...request, cluster: undefined, openCluster: undefined } : request;
  return build({ ...context, request: seen }, { own, folder, bases, spec, field, input }, (staged) => {
    if (patches.length > 0) staged.patches = [...listAt(staged, 'patches'), ...patches];
    applySettings(staged, spec);
    spec.amend?.(staged);
  });
};

/** Applies `spec.overlays`. A tenant may have written them, so they are not templates and see no values or files. */
export const runOverlays: Engine<readonly Overlay[]> = (patches, field, context, input) =>
  build(context, { field, input }, (staged) => (staged.patches = patches));

interface Build {
  own?: Kustomization;
  /** The folder that the step names. Without one, the paths of components start where the step's own `path` would. */
  folder?: Location;
  /** More bases, by their paths in the workspace. */
  bases?: readonly string[];
  spec?: KustomizeSpec;
  field: string;
  input: readonly FileOutput[];
}

async function build(context: StepContext, options: Build, amend: Amend): Promise<FileOutput[]> {
  const { own, folder: named, bases = [], spec = {}, field, input } = options;
  const [mount = ''] = context.workspace.roots;
  const folder = named ?? context.workspace.locate(mount);
  if (folder === undefined) throw new Error('an App has at least one source');
  const resources = bases.map((base) => `./${posix.relative(`/${displayPath(folder)}`, `/${base}`)}`);
  const kustomization = own ?? { folder, where: field, content: { resources } };
  const { where } = kustomization;
  const buildFolder = new BuildFolder(context, spec.repositories);
  const { files, resources: manifests, charts, rewritePaths } = buildFolder;
  const namespace = spec.namespace ?? namespaceOf(kustomization);
  const top = await buildFolder.add(kustomization, namespace, async (staged, copy) => {
    const stream = objectsAsStream(input);
    if (stream !== '' || own === undefined) {
      staged.resources = [buildFolder.addGenerated(copy, 'input.yaml', stream), ...listAt(staged, 'resources')];
    }
    for (const [index, path] of (spec.components ?? []).entries()) {
      const isFromTop = named === undefined && !isRemote(path) && !path.startsWith('/');
      const reference = isFromTop ? posix.join(posix.relative(`/${mount}`, '/'), path) : path;
      const added = await buildFolder.base(reference, { ...copy, where: `${field}.components[${index}]` });
      staged.components = [...listAt(staged, 'components'), added];
    }
    // Renders are compared by the position of their objects, and sorting would move one that has a random name.
    if (charts.some(({ callsRandom }) => callsRandom)) staged.sortOptions = { order: 'fifo' };
    amend(staged);
  });
  await context.workers.run('lookalikes', { files: manifests }, context);
  const built = await runTool(context, 'kustomize', files, {
    args: ['build', `./${top.path}`],
    where,
    rewritePaths: (message) => withoutGeneratorValues(rewritePaths(message)),
  }).catch(async (error: unknown) => {
    await noteSecretsOf(context, charts);
    throw error;
  });
  const dropped = charts.flatMap((chart) => chart.dropped);
  return [...withoutObjects(input), ...manifests.map(asReadByKustomize), ...dropped, ...built];
}

/** kustomize quotes all of a generator's literals if one is wrong, or the bad line of its env file. They may be secret. */
function withoutGeneratorValues(message: string): string {
  return message
    .replace(/literal sources \[.*/s, "one of a generator's literals is not key=value")
    .replace(/line \[\d[^]*/, 'a line is not UTF-8');
}

/** kustomize refuses a resource that is no object, but for these. */
function asReadByKustomize({ path, bytes }: SourceFile): FileOutput {
  const isIgnored =
    bytes.length < MAX_IGNORED_BYTES && /^\s*(\{\s*\}|\[\s*\]|null)\s*$/.test(Buffer.from(bytes).toString());
  return isIgnored ? { path, content: 'other' } : { path, objects: [], content: 'objects' };
}
