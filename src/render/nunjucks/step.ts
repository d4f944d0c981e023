import type { NunjucksSpec } from '../../api/spec/steps.ts';
import type { ValuesOrigin } from '../../api/spec/values.ts';
import type { Engine, StepContext } from '../engine.ts';
import { noFiles } from '../errors.ts';
import { type FileOutput, byPath } from '../manifests/output.ts';
import { readAsManifests, readPlainFiles, refuseOtherEngines } from '../manifests/step.ts';
import { below, cleanPath, hasNameStartingWith, isManifestName, isTemplateName } from '../paths.ts';
import { releaseNameOf } from '../request.ts';
import { isDefaultsFile, valuesFilesOf, valuesOf } from '../values/layers.ts';
import type { NunjucksResult } from './task.ts';

interface Selection {
  /** The sources whose values.yaml and values.schema.json count. */
  roots: readonly string[];
  templates: string[];
  /** Sent to the worker in advance. The worker requests any other file that a template includes. */
  partials: string[];
}

/** Renders a source's `.njk` files. Its other files are plain manifests. */
export async function renderSource(context: StepContext, root: string, paths: string[]): Promise<FileOutput[]> {
  const partials = paths.filter((path) => isTemplateName(path) && isPartial(root, path));
  const templates = paths.filter((path) => isTemplateName(path) && !isPartial(root, path));
  const { files, used } = await renderTemplates(context, { roots: [root], templates, partials });
  const isIncluded = (path: string): boolean => isPartial(root, path) && used.includes(path);
  const plain = paths.filter((path) => !isDefaultsFile(root, path) && !isIncluded(path));
  return [...files, ...(await readPlainFiles(context, plain))].sort(byPath);
}

export const runNunjucks: Engine<NunjucksSpec> = async (spec, field, context, previous) => {
  const selection = await select(context, spec, field);
  const { files } = await renderTemplates(context, selection, spec.valuesFrom, field);
  return [...previous, ...files];
};

async function renderTemplates(
  context: StepContext,
  { roots, templates, partials }: Selection,
  valuesFrom: readonly ValuesOrigin[] = [],
  field = '',
): Promise<NunjucksResult> {
  const { request, workspace, workers } = context;
  const values = await valuesOf(context, roots, valuesFrom, field);
  const files = await workspace.read([...templates, ...partials]);
  // A decrypted file is not rendered as a template, since a password may contain {{.
  const decrypted = templates.filter((path) => workspace.decrypted.has(path) && !isTemplateName(path));
  const task = { files, roots: workspace.roots, app: releaseNameOf(request.app), ...values };
  const toRender = templates.filter((path) => !decrypted.includes(path));
  const result = await workers.run('nunjucks', { ...task, templates: toRender }, context);
  return { ...result, files: [...result.files, ...(await readAsManifests(context, decrypted))] };
}

async function select(context: StepContext, spec: NunjucksSpec, field: string): Promise<Selection> {
  const { paths = [], exclude = [] } = spec;
  const { workspace, workers, request } = context;
  const valuesFiles = valuesFilesOf(request.app.spec);
  const found: { root: string; path: string; named: boolean }[] = [];
  for (const [index, written] of (paths.length > 0 ? paths : ['']).entries()) {
    const [start, before] = [cleanPath(written), found.length];
    for (const root of start === undefined ? [] : workspace.roots) {
      for (const path of await workspace.list(root, start)) found.push({ root, path, named: path === start });
    }
    if (found.length > before || paths.length === 0) continue;
    throw noFiles(`${field}.paths[${index}]`, `there are no files at ${written}`, workspace.roots);
  }

  const all = [...new Set(found.map(({ path }) => path))];
  const patterns = exclude.map((pattern) => cleanPath(pattern) ?? pattern);
  const kept = new Set(patterns.length === 0 ? all : await workers.run('exclude', { paths: all, patterns }, context));
  refuseOtherEngines([...kept]);
  const [templates, partials] = [new Set<string>(), new Set<string>()];
  for (const { root, path, named } of found) {
    if (!kept.has(path) || valuesFiles.has(path) || isDefaultsFile(root, path)) continue;
    if (named) templates.add(path);
    else if (isTemplateName(path) || isManifestName(path)) (isPartial(root, path) ? partials : templates).add(path);
  }
  const roots = workspace.roots.filter((root) => found.some((file) => file.root === root));
  return { roots, templates: [...templates], partials: [...partials] };
}

function isPartial(root: string, path: string): boolean {
  return hasNameStartingWith('_', below(root, path) ?? path);
}
