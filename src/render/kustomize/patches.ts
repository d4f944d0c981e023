import type { JsonMap } from '../../api/json.ts';
import type { KustomizeSpec } from '../../api/spec/steps.ts';
import { toYaml } from '../../api/yaml.ts';
import type { StepContext } from '../engine.ts';
import { CHART_FILE, joinPath } from '../paths.ts';
import { releaseNameOf } from '../request.ts';
import { valuesOf } from '../values/layers.ts';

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
  const rendered = await workers.run({ kind: 'nunjucks', ...task }, context);
  return rendered.files.flatMap(({ path, objects = [] }) => {
    const { target } = patches[templates.indexOf(path)] ?? {};
    return objects.map(({ json }) => ({ patch: toYaml(JSON.parse(json)), target }));
  });
}
