import type { FileTree } from '../../api/files.ts';
import { listAt, type JsonMap } from '../../api/json.ts';
import { ANNOTATION, RUN_MARKS } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { StackInstanceSpec } from '../../api/spec/steps.ts';
import type { Step, StepContext } from '../engine.ts';
import { inferStep } from '../infer.ts';
import { kustomizeStep } from '../kustomize/step.ts';
import { Output, type FileOutput } from '../manifests/output.ts';
import { nunjucksStep } from '../nunjucks/step.ts';
import { joinPath, STACK_FILE } from '../paths.ts';
import { nameOf, within, type Place } from '../place.ts';
import { releaseNameOf } from '../request.ts';
import { valuesFileOf } from '../tools/inputs.ts';
import { skippedIn } from '../tools/objects.ts';
import { valuesOf } from '../values/layers.ts';
import type { Layer } from '../values/merge.ts';
import { bind } from './bindings.ts';
import { invalidStack, readStack, type Directory } from './read.ts';

const INSTANCE_LABEL = 'app.kubernetes.io/instance';
const NO_FILES: ReadonlySet<string> = new Set();

/** Renders the directories that a stack lists for one of its CRDs. None sees the objects of another. */
export function stackInstanceStep(spec: StackInstanceSpec, field: string): Step {
  return {
    takesValues: true,
    async run(context, previous) {
      const { folder, crds } = await readStack(context, spec.path, field);
      const listed = crds.find(({ key }) => key === spec.crd);
      if (listed === undefined) {
        const hint = `It lists ${crds.map(({ key }) => key).join(', ')}.`;
        throw invalidStack(`${field}.crd`, `${STACK_FILE} does not list ${spec.crd}`, hint);
      }
      const { layers } = await valuesOf(context, [], spec.valuesFrom, field);
      const output = new Output();
      for (const directory of listed.directories) {
        const inner = contextWithin(context, folder, directory, layers);
        const files = await (await engineFor(inner, directory)).run(inner, []);
        for (const file of await finished(inner, directory, files)) output.add(file);
      }
      return [...previous, ...output.files];
    },
  };
}

/** The directory becomes the one source. It can reach the rest of the stack, and nothing that a package would lack. */
function contextWithin(context: StepContext, stack: Place, { directory }: Directory, layers: Layer[]): StepContext {
  const { tree, revision } = stack.source;
  const subtree: FileTree = {
    kindOf: (path) => tree.kindOf(joinPath(stack.path, path)),
    list: (path) => tree.list(joinPath(stack.path, path)),
    read: (path) => tree.read(joinPath(stack.path, path)),
    digest: (path) => tree.digest(joinPath(stack.path, path)),
  };
  const source = { revision, tree: subtree, root: directory, mount: nameOf(within(stack, directory)) };
  const { metadata, spec } = context.request.app;
  const app = { metadata, spec: { ...spec, values: undefined, valuesFrom: undefined } };
  const request = { ...context.request, app, sources: [source], overrides: layers };
  return { ...context, request, workspace: context.workspace.narrowedTo(source) };
}

async function engineFor({ request, workspace }: StepContext, directory: Directory): Promise<Step> {
  const { engine, prefixNames, where } = directory;
  const [path = ''] = workspace.roots;
  if (engine?.type === 'nunjucks') return nunjucksStep({}, where, NO_FILES);
  // A directory for helm has a Chart.yaml, and so needs no case of its own.
  if (engine?.type !== 'kustomize' && !prefixNames) return inferStep(request, workspace, path, NO_FILES);
  const { name } = releaseNameOf(request.app);
  return kustomizeStep({ path }, where, NO_FILES, (staged) => {
    if (!prefixNames) return;
    staged.namePrefix = `${name}-${typeof staged.namePrefix === 'string' ? staged.namePrefix : ''}`;
    staged.labels = [...listAt(staged, 'labels'), { pairs: { [INSTANCE_LABEL]: name }, includeSelectors: true }];
  });
}

/** With the instance's fields bound, and marked to run if that is what the directory is for. */
async function finished(context: StepContext, directory: Directory, files: FileOutput[]): Promise<FileOutput[]> {
  const { bindings = [], afterUpdate, prefixNames, where } = directory;
  if (bindings.length === 0 && !afterUpdate) return files;
  const given = new Output();
  for (const file of files) given.add(file);
  const { objects } = await given.unpack();

  const metadata = releaseNameOf(context.request.app);
  const values = await valuesFileOf(context, { layers: context.request.overrides ?? [], schemas: [] }, false);
  const instance = { metadata, spec: JSON.parse(values ?? '{}') as JsonMap };
  const manifests = objects.map(({ manifest }) => (afterUpdate ? asHook(manifest) : manifest));
  const bound = bind(manifests, bindings, instance, { prefix: prefixNames ? `${metadata.name}-` : '', where });
  const output = new Output();
  output.addObjects(
    where,
    objects.map(({ origin }, index) => ({ value: bound[index], origin })),
  );
  return [...skippedIn(files), ...output.files];
}

/** An object that says itself when it runs is left to that. */
function asHook(manifest: KubeObject): KubeObject {
  const { annotations = {} } = manifest.metadata;
  if (RUN_MARKS.some((mark) => annotations[mark])) return manifest;
  const metadata = { ...manifest.metadata, annotations: { ...annotations, [ANNOTATION.hook]: 'post-upgrade' } };
  return { ...manifest, metadata };
}
