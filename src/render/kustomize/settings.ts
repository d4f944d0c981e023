import { isMap, listAt, textAt, type JsonMap } from '../../api/json.ts';
import type { KustomizeSpec } from '../../api/spec/steps.ts';
import { toYaml } from '../../api/yaml.ts';
import type { StepContext } from '../engine.ts';
import { CHART_FILE, joinPath } from '../paths.ts';
import { releaseNameOf } from '../request.ts';
import { valuesOf } from '../values/layers.ts';

/** Writes a step's settings into the kustomization itself, where its replacements and generators see them. */
export function applySettings(kustomization: JsonMap, spec: KustomizeSpec): void {
  const { images = [], replicas = [], labels = [], commonAnnotations } = spec;
  const own = (field: string): readonly unknown[] => listAt(kustomization, field);
  for (const field of ['namespace', 'namePrefix', 'nameSuffix'] as const) {
    if (spec[field] !== undefined) kustomization[field] = spec[field];
  }
  const merged = images.map((image) => mergedImage(own('images'), image));
  if (images.length > 0) kustomization.images = replaceByName(own('images'), merged);
  if (replicas.length > 0) kustomization.replicas = replaceByName(own('replicas'), replicas);
  if (labels.length > 0) kustomization.labels = [...own('labels'), ...labels];
  if (commonAnnotations !== undefined) {
    const before = kustomization.commonAnnotations;
    kustomization.commonAnnotations = { ...(isMap(before) && before), ...commonAnnotations };
  }
}

function replaceByName(own: readonly unknown[], added: readonly { name: string }[]): unknown[] {
  return [...own.filter((entry) => !added.some(({ name }) => name === textAt(entry, 'name'))), ...added];
}

/** Merges into an existing entry for the image. A second entry would not match once the first has renamed it. */
function mergedImage(own: readonly unknown[], image: NonNullable<KustomizeSpec['images']>[number]): { name: string } {
  const before = own.find((entry) => textAt(entry, 'name') === image.name);
  const setsVersion = (image.newTag ?? image.digest) !== undefined;
  return { ...(setsVersion ? { newName: textAt(before, 'newName') } : isMap(before) && before), ...image };
}

/** Renders the step's patches as nunjucks templates. A patch that renders to nothing is left out. */
export async function renderPatches(context: StepContext, spec: KustomizeSpec, field: string): Promise<JsonMap[]> {
  const { patches = [], valuesFrom } = spec;
  if (patches.length === 0) return [];
  const { workspace, workers, request } = context;
  const { roots } = workspace;
  const { layers, schemas: all } = await valuesOf(context, roots, valuesFrom, field);
  // A chart's schema is for helm to check.
  const charts = await Promise.all(roots.map((root) => workspace.find(joinPath(root, CHART_FILE))));
  const schemas = all.filter(({ path }) => !charts.some((chart) => chart?.path === path.replace(/[^/]*$/, CHART_FILE)));

  const templates = patches.map((_, index) => `${field}.patches[${index}]`);
  const files = patches.map(({ patch }, at) => ({ path: templates[at] ?? '', bytes: new TextEncoder().encode(patch) }));
  const task = { files, templates, roots, layers, schemas, app: releaseNameOf(request.app), patches: true };
  const rendered = await workers.run('nunjucks', task, context);
  return rendered.files.flatMap(({ path, objects = [] }) => {
    const { target } = patches[templates.indexOf(path)] ?? {};
    return objects.map(({ json }) => ({ patch: toYaml(JSON.parse(json)), target }));
  });
}
