import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { cleanPath, joinPath, KUSTOMIZATION_FILES } from '../../../../render/paths.ts';
import { moved, pathIn } from './artifact.ts';
import { SpecReader, type Build, type Cluster, type Deployed } from './cluster.ts';
import { withoutCopiedSecrets } from './copied-secrets.ts';
import type { ArtifactFile } from './files.ts';
import { kustomizeOf } from './kustomization.ts';
import { layoutOf } from './layout.ts';
import { newReading, scopeOf } from './variables.ts';

/**
 * Builds a Kustomization as Flux would, with the step that its App gets. Throws a MissingSource, or unless `isLastTry`
 * an UnknownVariable, if another Kustomization must come first.
 */
export async function buildOf({ object }: Deployed, cluster: Cluster, isLastTry: boolean): Promise<Build> {
  const { name, namespace } = object.metadata;
  const reading = new SpecReader(object, cluster);
  const { spec, sources } = reading;
  const { mounts, merges } = sources.artifactOf(sources.open(spec.at('sourceRef'), namespace));
  if (!isLastTry)
    cluster.variables.filled(
      mounts.map(({ source }) => source),
      newReading(false),
    );
  if (merges.length > 0) spec.at('sourceRef').note('has files that are merged, which an App cannot do', true);

  const folder = pathIn(spec.at('path'));
  const files = await cluster.files.list(mounts, folder);
  const components: string[] = [];
  const mayBeMissing = spec.at('ignoreMissingComponents').flag();
  for (const entry of spec.at('components').items()) {
    const component = entry.requiredText();
    const found = mayBeMissing
      ? await cluster.files.list(mounts, cleanPath(joinPath(folder, component)) ?? '')
      : undefined;
    if (found?.length === 0) entry.note('is left out: its folder is missing. Add it to the App once it is there.');
    else components.push(component);
  }
  const layout = layoutOf(mounts, spec.at('path'), components, files);
  const kustomize = kustomizeOf(spec, layout, files && (await imagesOfKustomization(files, cluster)));
  const build = { reading, layout, kustomize, folders: moved(mounts, folder, ''), renames: new Map() };
  if (components.length === 0 && files?.every((file) => file.isIgnored || !/\.ya?ml$|Kustomization$/.test(file.name))) {
    return { ...build, objects: [] };
  }

  const render = await cluster.files.render({
    name,
    namespace,
    spec: { fetch: layout.fetch, template: [{ kustomize }] },
  });
  if (render.state !== 'rendered') {
    const text = 'could not be built, so any Kustomization or HelmRelease in it has no App';
    // A repository that is out of reach may be right. A folder of the checkout must not lose its HelmReleases.
    spec.at('path').note(`${text}: ${render.why}`, render.state === 'failed' || files !== undefined);
    return build;
  }
  const objects = await withoutCopiedSecrets(render.objects, () => cluster.files.texts(build.folders));
  const postBuild = spec.at('postBuild');
  const scope = scopeOf(valueAt(object, 'spec', 'postBuild'), namespace);
  const onDoubt = (variable: string): void =>
    postBuild.note(`changes the variable ${variable}, whose value only the cluster has. Check where it is used.`, true);
  return {
    ...build,
    objects: objects.map((one) => (scope ? cluster.variables.defer(one, scope, onDoubt) : one)),
  };
}

async function imagesOfKustomization(files: readonly ArtifactFile[], cluster: Cluster): Promise<string[]> {
  const file = files.find(({ name, isIgnored }) => KUSTOMIZATION_FILES.includes(name) && !isIgnored);
  const text = file && (await cluster.files.text(file));
  if (!file || !text?.includes('images')) return [];
  const [document] = parseYamlDocuments(text.replace(/^\uFEFF/, ''), file.path);
  return listAt(document?.value, 'images').flatMap((image) => textAt(image, 'name') ?? []);
}
