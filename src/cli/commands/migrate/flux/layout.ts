// Chooses the sources with which an App builds the folder of a Kustomization.
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { JsonMap } from '../../../../api/json.ts';
import { toYaml } from '../../../../api/yaml.ts';
import {
  below,
  cleanPath,
  hasNameStartingWith,
  isManifestName,
  joinPath,
  KUSTOMIZATION_FILES,
} from '../../../../render/paths.ts';
import { isDefaultsFile } from '../../../../render/values/layers.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';
import { moved, pathIn, type Mount } from './artifact.ts';
import { foldersOf, overlap, resourcesAmong, type ArtifactFile } from './files.ts';

const MAX_EXCLUDED = 64;
/** Where the steps see a written kustomization, and the files that it lists. */
const [LIST, LISTED] = ['kustomization', 'files'];

export interface Layout {
  fetch: JsonMap[];
  /** The `path` and the `components` of the kustomize step. */
  path: string;
  components: string[];
}

/** An entry of `fetch` for one folder or file of a source. */
export function fetchOf({ source, from }: Pick<Mount, 'source' | 'from'>, path?: string): JsonMap {
  const [kind = ''] = Object.keys(source);
  return { path, [kind]: { ...(source[kind] as JsonMap), subPath: from || undefined } };
}

/** `files` are those in the folder at `pathField`, if they are known. With `needsList`, kustomize must read them itself. */
export function layoutOf(
  mounts: readonly Mount[],
  pathField: Field,
  components: string[],
  files: readonly ArtifactFile[] | undefined,
  needsList = false,
): Layout {
  const folder = pathIn(pathField);
  const kept = files?.filter(({ isIgnored }) => !isIgnored);
  const kustomization = kept?.find(({ name }) => KUSTOMIZATION_FILES.includes(name));
  const around = mounts.findLast(({ at }) => below(at, folder) !== undefined);
  const used = mounts.filter(
    (mount) =>
      kept?.some((file) => file.mount === mount) ?? (mount === around || below(folder, mount.at) !== undefined),
  );
  const first = kustomization?.mount ?? used[0] ?? around;
  if (first === undefined || files?.length === 0) throw new Error(`its source has no folder ${folder || '.'}`);

  const place = (top: string): Mount[] => {
    const placed: Mount[] = [];
    // The other folders of an artifact are there for references such as ../base.
    for (const mount of new Set([first, ...used, ...mounts])) {
      const [part = mount] = mount === first || used.includes(mount) ? moved([mount], top, top) : [];
      if (!placed.some(({ at }) => overlap(at, part.at))) placed.push(part);
      else if (used.includes(mount))
        pathField.note('mixes the files of several sources, and the App has only one', true);
    }
    return placed;
  };
  const holdsFolder = below(first.at, folder) !== undefined;
  const resources = resourcesAmong(kept?.map(({ name }) => name) ?? []);
  const isWhole = files === undefined || kustomization !== undefined;
  const exclude = isWhole
    ? []
    : holdsFolder && used.length <= 1 && !needsList
      ? excludedAmong(files, resources)
      : undefined;
  if (exclude !== undefined) {
    if (!isWhole && exclude.some((pattern) => pattern !== '*.json')) {
      pathField.note("has files that Flux ignores. The App's exclude lists them: add any that you ignore later.");
    }
    const placed = place(folder);
    const isAlone = folder === '' || mounts.every((mount) => isInPlace(mount, first)) || placed.length === 1;
    const [main, ...others] = placed.map((mount) => fetchOf(mount, isAlone ? undefined : mount.at));
    const fetch = [{ ...main, exclude: unlessEmpty(exclude) }, ...(isAlone ? [] : others)];
    return { fetch, path: isAlone ? '.' : folder, components };
  }
  // No file can appear beside the folders that an artifact is made of.
  if (!used.every(({ at }) => resources.includes(below(folder, at) ?? '')))
    pathField.note("has no kustomization, so the App's own lists its files. Add new ones there.");
  const paths = components.map((component) => cleanPath(joinPath(folder, component)) ?? '');
  const top = [folder, ...foldersOf(folder).toReversed()].find((one) =>
    paths.every((path) => below(one, path) !== undefined),
  );
  const list = toYaml({ resources: resources.map((name) => posix.join('..', LISTED, folder, name)) });
  return {
    fetch: [
      ...place(top ?? '').map((mount) => fetchOf(mount, joinPath(LISTED, mount.at))),
      { path: LIST, inline: { paths: { 'kustomization.yaml': list } } },
    ],
    path: LIST,
    components: paths.map((path) => posix.join('..', LISTED, path)),
  };
}

/** Whether two mounts are as far apart in the artifact as in their source, so that one source serves for both. */
function isInPlace(a: Mount, b: Mount): boolean {
  const between = (x: string, y: string): string => posix.relative(`/${x}`, `/${y}`);
  return isDeepStrictEqual(a.source, b.source) && between(a.at, b.at) === between(a.from, b.from);
}

/** The patterns with which an App reads the same files of a folder as Flux. Undefined if there are none. */
function excludedAmong(files: readonly ArtifactFile[], resources: readonly string[]): string[] | undefined {
  if (resources.some((name) => hasNameStartingWith('.', name) || isDefaultsFile('', name))) return undefined;
  const listed = new Set(resources);
  const needed = new Set(files.flatMap(({ name, isIgnored }) => (isIgnored ? [] : foldersOf(name))));
  const patterns = new Set<string>();
  for (const { name } of files) {
    const isRead = (isManifestName(name) || name.endsWith('/Kustomization')) && !hasNameStartingWith('.', name);
    if (!isRead || [...foldersOf(name), name].some((path) => listed.has(path))) continue;
    if (/[*?]/.test(name) || KUSTOMIZATION_FILES.includes(name)) return undefined;
    patterns.add(foldersOf(name).find((one) => !needed.has(one)) ?? (name.endsWith('.json') ? '*.json' : name));
  }
  return patterns.size > MAX_EXCLUDED ? undefined : [...patterns];
}
