import type { SourceFile } from '../../api/files.ts';
import type { JsonMap } from '../../api/json.ts';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { parseConfig } from '../tools/inputs.ts';
import { fieldsOf } from './fields.ts';
import { isInline, locate, readKustomization, type Referrer } from './locate.ts';

const BUILT_IN =
  /^(ConfigMapGenerator|SecretGenerator|IAMPolicyGenerator|HelmChartInflationGenerator|[A-Za-z0-9]+Transformer)$/;
const MAX_FOLDERS = 100;

/**
 * Loads the plugin configurations that an entry of `generators`, `transformers` or `validators` names. A folder may
 * only list configurations, since one that patched them could add paths that were never checked.
 */
export async function pluginsAt(
  context: StepContext,
  entry: string,
  from: Referrer,
  budget = { folders: MAX_FOLDERS },
): Promise<JsonMap[]> {
  if (isInline(entry)) return builtInPlugins(context, { path: from.where, bytes: new TextEncoder().encode(entry) });
  const { location, kind } = await locate(context, entry, from, 'any');
  if (kind === 'file') return builtInPlugins(context, await context.workspace.readAt(location));
  const kustomization = await readKustomization(context, location, from.where);
  const { content, where } = kustomization;
  if (budget.folders-- === 0) throw invalid('TooLarge', where, `plugins come from more than ${MAX_FOLDERS} folders`);
  const plugins: JsonMap[] = [];
  for (const { name, value } of fieldsOf(content, where)) {
    if (['apiVersion', 'kind', 'metadata'].includes(name)) continue;
    if (name !== 'resources' || !Array.isArray(value)) {
      const hint = 'Leave only a list of resources in it.';
      throw invalid('InvalidKustomization', where, `${name} is not supported in a folder of plugin settings`, hint);
    }
    for (const inner of value) plugins.push(...(await pluginsAt(context, String(inner), kustomization, budget)));
  }
  return plugins;
}

async function builtInPlugins(context: StepContext, file: SourceFile): Promise<JsonMap[]> {
  const plugins = await parseConfig(context, file);
  const other = plugins.find(({ apiVersion, kind }) => apiVersion !== 'builtin' || !BUILT_IN.test(String(kind)));
  if (other === undefined) return plugins;
  const hint = "Only kustomize's built-in generators and transformers run. For SOPS, put a sops step first.";
  throw invalid('PluginRefused', file.path, `the plugin ${String(other.kind)} would run code`, hint);
}
