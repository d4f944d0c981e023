// What the files in an Application's folders add to its sources.
import { posix } from 'node:path';
import { messageOf } from '../../../../api/failure.ts';
import type { FileTree } from '../../../../api/files.ts';
import { isMap, mergeValues, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { CHART_FILE, cleanPath, joinPath, KUSTOMIZATION_FILES } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import type { Note } from '../field.ts';
import { sourceField } from './app.ts';
import { sourcesOf, type Repository } from './repository.ts';
import { refOf } from './sources.ts';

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
  const kinds: (string | undefined)[] = [];
  for (const [index, source] of sources.entries()) {
    const path = textAt(source, 'path');
    const files = path === undefined ? undefined : await treeOf(source, repository);
    if (path === undefined || files === undefined) continue;
    const folder = posix.join('/', path).replace(/^\/|\/$/g, '');
    const textIn = async (name: string): Promise<string> =>
      textOf({ path: joinPath(folder, name), bytes: await files.read(joinPath(folder, name)) });
    const note = (text: string, pauses = false): unknown =>
      resolved.notes.push({ field: sourceField(application, index), text, pauses });
    const has = async (name: string): Promise<boolean> =>
      (await files.kindOf(joinPath(folder, name)).catch(() => undefined)) === 'file';
    for (const name of ['.argocd-source.yaml', `.argocd-source-${application.metadata.name}.yaml`]) {
      if (!(await has(name))) continue;
      try {
        override(source, parseYamlDocuments(await textIn(name), joinPath(folder, name))[0]?.value ?? {});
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
    const read = all.filter((name) => valueAt(source, 'directory', 'recurse') === true || !name.includes('/'));
    if (read.some((name) => name.endsWith('.jsonnet'))) note('has Jsonnet files, which Towline does not render', true);
    const [skipped, hidden]: [string[], string[]] = [[], []];
    for (const name of read.filter((one) => /\.(ya?ml|json)$/.test(one))) {
      // The render reports a file that cannot be read.
      const text = await textIn(name).catch(() => '');
      if (text.includes(SKIP_MARKER)) skipped.push(name);
      else if (/(^|\/)\.(?!argocd-source)/.test(name) && /^apiVersion:|"apiVersion":/m.test(text)) hidden.push(name);
    }
    if (hidden.length > 0)
      note(`has manifests in dot files or dot folders, such as ${hidden[0]}, which an App does not read`, true);
    resolved.skipped[index] = skipped;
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

/** The repository of a git source, at its revision. The working tree stands in for one of the checkout's that cannot be had. */
export async function treeOf(source: JsonMap, { checkout }: Repository): Promise<FileTree | undefined> {
  const url = textAt(source, 'repoURL') ?? '';
  if (source.chart !== undefined || url.startsWith('oci://')) return undefined;
  const subPath = cleanPath((textAt(source, 'path') ?? '').replace(/^\/+/, '')) || undefined;
  const tree = await checkout.open({ git: { url, ...refOf(textAt(source, 'targetRevision') || undefined), subPath } });
  return tree ?? (checkout.isOwn(url) ? checkout.files : undefined);
}

function override(source: JsonMap, patch: unknown): void {
  if (!isMap(patch)) throw new Error('it is not a map');
  const merged = mergeValues(source, patch, false);
  for (const key of Object.keys(patch).filter((name) => !FIXED.includes(name))) {
    if (merged[key] === undefined) delete source[key];
    else source[key] = merged[key];
  }
}
