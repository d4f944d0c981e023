import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { cleanPath, joinPath, KUSTOMIZATION_FILES } from '../../../../render/paths.ts';
import { unlessEmpty } from '../draft.ts';
import { Field } from '../field.ts';
import { moved, pathIn } from './artifact.ts';
import { SpecReader, type Build, type Cluster, type Deployed } from './cluster.ts';
import { withoutCopiedSecrets } from './copied-secrets.ts';
import { overlap, resourcesAmong, type ArtifactFile } from './files.ts';
import { isFluxObject } from './kinds.ts';
import { kustomizeOf } from './kustomization.ts';
import { layoutOf } from './layout.ts';
import { newReading, scopeOf } from './variables.ts';

/** With no quotes, these mean one thing to kustomize, and another to kubectl and among an App's plain manifests. */
const AMBIGUOUS_SCALAR = /(^|[:,-] |[[{]) *(y|n|yes|no|on|off|\d{4}-\d\d-\d\d) *($|[:,\]}#])/im;

/**
 * Builds a Kustomization as Flux would, with the step that its App gets. Throws a MissingSource, or unless `isLastTry`
 * an UnknownVariable, if another Kustomization must come first.
 */
export async function buildOf({ object, notes }: Deployed, cluster: Cluster, isLastTry: boolean): Promise<Build> {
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
  for (const { source, from } of moved(mounts, folder, '')) {
    const top = await cluster.standIns.guess(cluster.files.readable(source), from);
    const text = `cannot be reached, and was taken for ${top ? `the folder ${top}` : 'the checkout'}. Check that it holds those files.`;
    if (top !== undefined) notes.push({ field: 'spec.sourceRef', text, pauses: true });
  }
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
  const layout = layoutOf(mounts, spec.at('path'), components, files, await hasAmbiguousScalars(files ?? [], cluster));
  const kustomize = kustomizeOf(spec, layout, files && (await imagesOfKustomization(files, cluster)));
  // With several sources, a reference such as ../base leads to another of them.
  const neighbours = layout.fetch.length > 1 ? mounts.filter(({ at }) => !overlap(at, folder)) : [];
  const parts = components.flatMap((component) => moved(mounts, cleanPath(joinPath(folder, component)) ?? folder, ''));
  const folders = [...moved(mounts, folder, ''), ...parts, ...neighbours];
  const build = { reading, layout, kustomize, folders, renames: new Map() };
  if (components.length === 0 && files?.every((file) => file.isIgnored || !/\.ya?ml$|Kustomization$/.test(file.name))) {
    return { ...build, objects: [] };
  }

  const render = await cluster.files.render({
    name,
    namespace,
    spec: { fetch: layout.fetch, template: [{ kustomize }] },
  });
  // Flux builds a kustomization that lists nothing.
  if (render.state === 'failed' && /kustomize: kustomization\.yaml is empty/.test(render.why))
    return { ...build, objects: [] };
  if (render.state !== 'rendered') {
    const text = 'could not be built, so any Kustomization or HelmRelease in it has no App';
    const isOwn = files === undefined && mounts.some(({ source }) => cluster.files.isOwn(source));
    const hint = cluster.checkout.remotes.length > 0 ? 'Check out that ref' : 'Name its URL with --repo';
    // A repository that is out of reach may be right. A folder of the checkout must not lose its HelmReleases.
    spec
      .at('path')
      .note(
        `${text}: ${render.why}${isOwn ? `. ${hint}, to read it from the checkout.` : ''}`,
        render.state === 'failed' || files !== undefined,
      );
    return build;
  }
  let built = render.objects;
  // A patch makes kustomize drop a key with no value, but not one with `null`, and an App's plain manifests have only
  // that. To a chart the two differ, so the values come from a build in which kustomize reads the files itself.
  const hasNulls = built.some((one) => isFluxObject(one) && JSON.stringify(one.spec ?? {}).includes(':null'));
  if (hasNulls && (kustomize.patches !== undefined || components.length > 0)) {
    const listed = layoutOf(mounts, new Field(folder, []), components, files, true);
    const step = { ...kustomize, path: listed.path, components: unlessEmpty(listed.components) };
    const exact = await cluster.files.render({
      name,
      namespace,
      spec: { fetch: listed.fetch, template: [{ kustomize: step }] },
    });
    if (exact.state === 'rendered') built = exact.objects;
  }
  const objects = await withoutCopiedSecrets(built, () => cluster.files.texts(build.folders));

  const scope = scopeOf(valueAt(object, 'spec', 'postBuild'), namespace);
  const onDoubt = (text: string): void => void notes.push({ field: 'spec.postBuild', text, pauses: true });
  return {
    ...build,
    written: objects,
    objects: objects.map((one) => (scope ? cluster.variables.defer(one, scope, onDoubt) : one)),
  };
}

async function hasAmbiguousScalars(files: readonly ArtifactFile[], cluster: Cluster): Promise<boolean> {
  const kept = files.filter(({ isIgnored }) => !isIgnored);
  if (kept.some(({ name }) => KUSTOMIZATION_FILES.includes(name))) return false;
  const loose = new Set(resourcesAmong(kept.map(({ name }) => name)));
  for (const file of kept.filter(({ name }) => loose.has(name))) {
    if (AMBIGUOUS_SCALAR.test((await cluster.files.text(file)) ?? '')) return true;
  }
  return false;
}

async function imagesOfKustomization(files: readonly ArtifactFile[], cluster: Cluster): Promise<string[]> {
  const file = files.find(({ name, isIgnored }) => KUSTOMIZATION_FILES.includes(name) && !isIgnored);
  const text = file && (await cluster.files.text(file));
  if (!file || !text?.includes('images')) return [];
  const [document] = parseYamlDocuments(text.replace(/^\uFEFF/, ''), file.path);
  return listAt(document?.value, 'images').flatMap((image) => textAt(image, 'name') ?? []);
}
