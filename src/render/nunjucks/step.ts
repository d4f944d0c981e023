import type { NunjucksSpec } from '../../api/spec/steps.ts';
import type { ValuesOrigin } from '../../api/spec/values.ts';
import type { Step, StepContext } from '../engine.ts';
import { readAsManifests, readPlainFiles, refuseForeignFiles } from '../manifests/step.ts';
import { below, cleanPath, hasNameStartingWith, isManifestName, isTemplateName } from '../paths.ts';
import { noFiles } from '../problem.ts';
import { releaseNameOf } from '../request.ts';
import { isDefaultsFile, valuesOf } from '../values/layers.ts';
import type { NunjucksResult } from '../worker/protocol.ts';

interface Selection {
  /** The sources whose values.yaml and values.schema.json count. */
  roots: readonly string[];
  templates: string[];
  /** Sent along, which saves asking for each. Any other file can be included as well. */
  partials: string[];
}

/** For a source with `.njk` files. Its other files stay plain manifests. */
export function inferredNunjucksStep(root: string, paths: readonly string[]): Step {
  return {
    takesValues: true,
    async run(context, previous) {
      const selection = { roots: [root], ...splitPartials(root, paths.filter(isTemplateName)) };
      const { files, used } = await renderTemplates(context, selection);
      const isIncluded = (path: string): boolean => isPartial(root, path) && used.includes(path);
      const plain = paths.filter((path) => !isDefaultsFile(root, path) && !isIncluded(path));
      const all = [...files, ...(await readPlainFiles(context, plain))];
      return [...previous, ...all.sort((a, b) => (a.path < b.path ? -1 : 1))];
    },
  };
}

/** `field` is the step's place in the App. */
export function nunjucksStep(spec: NunjucksSpec, field: string, valuesFiles: ReadonlySet<string>): Step {
  return {
    takesValues: true,
    async run(context, previous) {
      const selection = await select(context, spec, field, valuesFiles);
      const { files } = await renderTemplates(context, selection, spec.valuesFrom, field);
      return [...previous, ...files];
    },
  };
}

async function renderTemplates(
  context: StepContext,
  { roots, templates, partials }: Selection,
  valuesFrom: readonly ValuesOrigin[] = [],
  field = '',
): Promise<NunjucksResult> {
  const { request, workspace, workers } = context;
  const values = await valuesOf(context, roots, valuesFrom, field);
  const files = await workspace.read([...templates, ...partials]);
  // A password may hold {{, and is still data.
  const decrypted = templates.filter((path) => workspace.decrypted.has(path) && !isTemplateName(path));
  const task = { files, roots: workspace.roots, app: releaseNameOf(request.app), ...values };
  const open = templates.filter((path) => !decrypted.includes(path));
  const result = await workers.run({ kind: 'nunjucks', ...task, templates: open }, context);
  return { ...result, files: [...result.files, ...(await readAsManifests(context, decrypted))] };
}

async function select(
  context: StepContext,
  { paths = [], exclude = [] }: NunjucksSpec,
  field: string,
  valuesFiles: ReadonlySet<string>,
): Promise<Selection> {
  const { workspace } = context;
  const found: { root: string; path: string; named: boolean }[] = [];
  for (const [index, written] of (paths.length > 0 ? paths : ['']).entries()) {
    const [start, before] = [cleanPath(written), found.length];
    for (const root of start === undefined ? [] : workspace.roots) {
      for (const path of await workspace.list(root, start)) found.push({ root, path, named: path === start });
    }
    if (found.length > before || paths.length === 0) continue;
    throw noFiles(`${field}.paths[${index}]`, `there are no files at ${written}`, workspace.roots);
  }

  const kept = new Set(await withoutExcluded(context, [...new Set(found.map(({ path }) => path))], exclude));
  refuseForeignFiles([...kept]);
  const [templates, partials] = [new Set<string>(), new Set<string>()];
  for (const { root, path, named } of found) {
    if (!kept.has(path) || valuesFiles.has(path) || isDefaultsFile(root, path)) continue;
    if (named) templates.add(path);
    else if (isTemplateName(path) || isManifestName(path)) (isPartial(root, path) ? partials : templates).add(path);
  }
  const roots = workspace.roots.filter((root) => found.some((file) => file.root === root));
  return { roots, templates: [...templates], partials: [...partials] };
}

async function withoutExcluded(context: StepContext, paths: string[], exclude: readonly string[]): Promise<string[]> {
  if (exclude.length === 0) return paths;
  const patterns = exclude.map((pattern) => cleanPath(pattern) ?? pattern);
  return context.workers.run({ kind: 'exclude', files: [], paths, patterns }, context);
}

function splitPartials(root: string, paths: readonly string[]): Omit<Selection, 'roots'> {
  return {
    templates: paths.filter((path) => !isPartial(root, path)),
    partials: paths.filter((path) => isPartial(root, path)),
  };
}

function isPartial(root: string, path: string): boolean {
  return hasNameStartingWith('_', below(root, path) ?? path);
}
