import { listAt, type JsonMap } from '../../api/json.ts';
import { ANNOTATION, RUN_MARKS } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { StackInstanceSpec } from '../../api/spec/steps.ts';
import type { Engine, StepContext } from '../engine.ts';
import { inferStep } from '../infer.ts';
import { runKustomize } from '../kustomize/step.ts';
import { Output, withoutObjects, type FileOutput } from '../manifests/output.ts';
import { runNunjucks } from '../nunjucks/step.ts';
import { displayPath, childOf, STACK_FILE, subtreeOf, type Location } from '../paths.ts';
import { releaseNameOf } from '../request.ts';
import { valuesFileOf } from '../tools/inputs.ts';
import { valuesOf } from '../values/layers.ts';
import type { Layer } from '../values/merge.ts';
import { bind } from './bindings.ts';
import { invalidStack, readStack, type Directory } from './read.ts';

const INSTANCE_LABEL = 'app.kubernetes.io/instance';

/** Renders the directories that a stack lists for one of its CRDs, each by itself. */
export const runStackInstance: Engine<StackInstanceSpec> = async (spec, field, context, previous) => {
  const { folder, crds } = await readStack(context, spec.path, field);
  const listed = crds.find(({ key }) => key === spec.crd);
  if (listed === undefined) {
    const hint = `It lists ${crds.map(({ key }) => key).join(', ')}.`;
    throw invalidStack(`${field}.crd`, `${STACK_FILE} does not list ${spec.crd}`, hint);
  }
  const { layers } = await valuesOf(context, [], spec.valuesFrom, field);
  const output = new Output(previous);
  for (const directory of listed.directories) {
    const inner = directoryContext(context, folder, directory.directory, layers);
    const files = await renderDirectory(inner, directory);
    for (const file of await applyBindingsAndHooks(inner, directory, files)) output.add(file);
  }
  return output.files;
};

/** Makes the directory the only source. References may reach the rest of the stack, but nothing outside it. */
function directoryContext(context: StepContext, stack: Location, directory: string, layers: Layer[]): StepContext {
  const { tree, revision } = stack.source;
  const subtree = subtreeOf(tree, stack.path);
  const source = { revision, tree: subtree, root: directory, mount: displayPath(childOf(stack, directory)) };
  const { metadata, spec } = context.request.app;
  const app = { metadata, spec: { ...spec, values: undefined, valuesFrom: undefined, template: undefined } };
  const request = { ...context.request, app, sources: [source], overrides: layers };
  return { ...context, request, workspace: context.workspace.narrowedTo(source) };
}

async function renderDirectory(context: StepContext, directory: Directory): Promise<FileOutput[]> {
  const { request, workspace } = context;
  const { engine, prefixNames, where } = directory;
  const [path = ''] = workspace.roots;
  if (engine?.type === 'nunjucks') return runNunjucks({}, where, context, []);
  // A helm directory has a Chart.yaml, so inference finds it.
  if (engine?.type !== 'kustomize' && !prefixNames) return (await inferStep(request, workspace, path)).run(context, []);
  const { name } = releaseNameOf(request.app);
  const prefix = (staged: JsonMap): void => {
    staged.namePrefix = `${name}-${typeof staged.namePrefix === 'string' ? staged.namePrefix : ''}`;
    staged.labels = [...listAt(staged, 'labels'), { pairs: { [INSTANCE_LABEL]: name }, includeSelectors: true }];
  };
  return runKustomize({ path, amend: prefixNames ? prefix : undefined }, where, context, []);
}

/** Applies the bindings, and marks the objects of a `postUpdate` directory as hooks. */
async function applyBindingsAndHooks(
  context: StepContext,
  directory: Directory,
  files: FileOutput[],
): Promise<FileOutput[]> {
  const { bindings = [], afterUpdate, prefixNames, where } = directory;
  if (bindings.length === 0 && !afterUpdate) return files;
  const { objects } = await new Output(files).unpack();

  const metadata = releaseNameOf(context.request.app);
  const values = await valuesFileOf(context, { layers: context.request.overrides ?? [], schemas: [] }, false);
  const instance = { metadata, spec: JSON.parse(values ?? '{}') as JsonMap };
  const manifests = objects.map(({ manifest }) => (afterUpdate ? asHook(manifest) : manifest));
  const bound = bind(manifests, bindings, instance, { prefix: prefixNames ? `${metadata.name}-` : '', where });
  const documents = objects.map(({ origin }, index) => ({ value: bound[index], origin }));
  const output = new Output();
  output.addObjects(where, documents);
  return [...withoutObjects(files), ...output.files];
}

/** An object that already has a hook or plan annotation keeps it. */
function asHook(manifest: KubeObject): KubeObject {
  const { annotations = {} } = manifest.metadata;
  if (RUN_MARKS.some((mark) => annotations[mark])) return manifest;
  const metadata = { ...manifest.metadata, annotations: { ...annotations, [ANNOTATION.hook]: 'post-upgrade' } };
  return { ...manifest, metadata };
}
