// What the files in an Application's folders add to its sources.
import { messageOf } from '../../../../api/failure.ts';
import { isMap, mergeValues, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { CHART_FILE, joinPath, KUSTOMIZATION_FILES } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import type { Note } from '../field.ts';
import { sourceField } from './app.ts';
import { folderOf, sourcesOf, type Repository } from './repository.ts';

/** An override file cannot change these. */
const FIXED = ['repoURL', 'targetRevision', 'path', 'chart'];
const SKIP_MARKER = '+argocd:skip-file-rendering';

export interface Resolved {
  application: KubeObject;
  notes: Note[];
  /** For each source, true if it is a chart or a kustomization. */
  usesTool: boolean[];
  /** For each source, the files that Argo CD passes over for their marker. */
  skipped: string[][];
}

/** Applies `.argocd-source*.yaml`, and names the tool wherever an App would not infer the one that Argo CD does. */
export async function resolve(written: KubeObject, repository: Repository): Promise<Resolved> {
  const application = structuredClone(written);
  const resolved: Resolved = { application, notes: [], usesTool: [], skipped: [] };
  const sources = sourcesOf(application);
  const { files } = repository.checkout;
  const kinds: (string | undefined)[] = [];
  for (const [index, source] of sources.entries()) {
    const folder = folderOf(source, repository);
    if (folder === undefined) continue;
    const note = (text: string, pauses = false): unknown =>
      resolved.notes.push({ field: sourceField(application, index), text, pauses });
    const has = async (name: string): Promise<boolean> =>
      (await files.kindOf(joinPath(folder, name)).catch(() => undefined)) === 'file';
    for (const name of ['.argocd-source.yaml', `.argocd-source-${application.metadata.name}.yaml`]) {
      if (!(await has(name))) continue;
      try {
        const path = joinPath(folder, name);
        override(source, parseYamlDocuments(textOf({ path, bytes: await files.read(path) }), path)[0]?.value ?? {});
        note(`takes the settings that ${name} has today. The App does not read that file.`);
      } catch (error) {
        note(`has overrides in ${name} that cannot be read: ${messageOf(error)}`, true);
      }
    }
    const [isChart, isKustomization] = [
      await has(CHART_FILE),
      (await Promise.all(KUSTOMIZATION_FILES.map(has))).includes(true),
    ];
    if (source.plugin) continue;
    if (isChart && isKustomization && source.helm === undefined) source.kustomize ??= {};
    kinds[index] = isKustomization ? 'kustomize' : isChart ? 'helm' : undefined;
    resolved.usesTool[index] = isChart || isKustomization;
    if (isChart || isKustomization) continue;
    const all = await files.list(folder).catch(() => []);
    const read = all.filter((path) => valueAt(source, 'directory', 'recurse') === true || !path.includes('/'));
    if (read.some((path) => path.endsWith('.jsonnet'))) note('has Jsonnet files, which Towline does not render', true);
    if (
      read.some(
        (path) =>
          /(^|\/)\.(?!argocd-source).*\.(ya?ml|json)$/.test(path) &&
          /^apiVersion:/m.test(repository.texts.get(joinPath(folder, path)) ?? ''),
      )
    ) {
      note('has manifests in dot files or dot folders, which an App does not read', true);
    }
    resolved.skipped[index] = read.filter((path) =>
      repository.texts.get(joinPath(folder, path))?.includes(SKIP_MARKER),
    );
  }
  // Once one source has settings, each needs a step.
  if (sources.some(({ helm, kustomize, plugin }) => helm ?? kustomize ?? plugin)) {
    for (const [index, source] of sources.entries()) {
      const kind = kinds[index];
      if (kind !== undefined && (source.helm ?? source.kustomize) === undefined) source[kind] = {};
    }
  }
  return resolved;
}

function override(source: JsonMap, patch: unknown): void {
  if (!isMap(patch)) throw new Error('it is not a map');
  const merged = mergeValues(source, patch, false);
  for (const key of Object.keys(patch).filter((name) => !FIXED.includes(name))) {
    if (merged[key] === undefined) delete source[key];
    else source[key] = merged[key];
  }
}
