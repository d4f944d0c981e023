import type { FileTree } from '../../../../api/files.ts';
import { digestOf, isMap, listAt, textAt, type JsonMap } from '../../../../api/json.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { below, cleanPath, joinPath, KUSTOMIZATION_FILES } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import { filesBelow } from '../checkout/files.ts';
import type { Checkout, NamedDraft, Render } from '../tool.ts';
import { moved, type Mount } from './artifact.ts';
import { ignoreRulesIn, ignoring, type IgnoreRule } from './ignore.ts';
import { newReading, UnknownVariable, type Variables } from './variables.ts';

/** A file of an artifact. `name` is relative to the folder that was listed, and `path` to the top of its source. */
export interface ArtifactFile {
  name: string;
  path: string;
  mount: Mount;
  isIgnored: boolean;
}

/** Reads the sources of one cluster. */
export class Files {
  private readonly rules = new Map<string, Promise<IgnoreRule[]>>();

  constructor(
    private readonly checkout: Checkout,
    private readonly variables: Variables,
  ) {}

  isOwn(source: JsonMap): boolean {
    return this.topOf(source) !== undefined;
  }

  /** The folder of the checkout that is the top of this source, if any is. */
  topOf(source: JsonMap): string | undefined {
    const { git, image } = this.readable(source) ?? {};
    const url = textAt(git ?? image, 'url') ?? '';
    return this.checkout.isOwn(url) ? '' : this.checkout.standIns.get(url);
  }

  async open(source: JsonMap): Promise<FileTree | undefined> {
    const readable = this.readable(source);
    return readable && this.checkout.open(readable);
  }

  async render(app: NamedDraft): Promise<Render> {
    const fetch = listAt(app.spec, 'fetch').map((source) => this.readable(source as JsonMap));
    if (fetch.includes(undefined)) return { state: 'unknown', why: 'its source has a variable of the cluster' };
    return this.checkout.render({ ...app, spec: { ...app.spec, fetch } });
  }

  /** The files that the mounts have in a folder, ignored ones too. Undefined if one of their sources cannot be had. */
  async list(mounts: readonly Mount[], folder: string): Promise<ArtifactFile[] | undefined> {
    const files = new Map<string, ArtifactFile>();
    for (const mount of mounts) {
      const [part] = moved([mount], folder, '');
      if (part === undefined) continue;
      const tree = await this.open(mount.source);
      if (tree === undefined) return undefined;
      if ((await tree.kindOf(part.from)) !== 'folder') continue;
      const isIgnoredPath = await this.ignoring(mount, tree);
      for (const inner of await namesIn(tree, part.from)) {
        const [name, path] = [joinPath(part.at, inner), joinPath(part.from, inner)];
        const isIgnored = isIgnoredPath(path) || mount.keeps?.(path) === false;
        if (!isIgnored || !files.has(name)) files.set(name, { name, path, mount, isIgnored });
      }
    }
    return [...files.values()];
  }

  async text({ mount, path }: Pick<ArtifactFile, 'mount' | 'path'>): Promise<string | undefined> {
    const tree = await this.open(mount.source);
    if ((await tree?.kindOf(path)) !== 'file' || tree === undefined) return undefined;
    return Buffer.from(await tree.read(path)).toString();
  }

  /** The files of the source that a Kustomization on the mount's folder reads. */
  async named(mount: Mount): Promise<string[]> {
    const tree = await this.open(mount.source);
    if (tree === undefined) return [];
    const isIgnored = await this.ignoring(mount, tree);
    return (await namedFiles(tree, mount.from, isIgnored)).filter((path) => !isIgnored(path));
  }

  /** The text of each file that a Kustomization on these folders reads. Those of the checkout keep their ciphertext. */
  async texts(folders: readonly Mount[]): Promise<string[]> {
    const texts: string[] = [];
    for (const mount of folders) {
      const top = this.topOf(mount.source);
      for (const path of await this.named(mount)) {
        const here = joinPath(top ?? '', path);
        texts.push(
          top !== undefined && (await this.checkout.files.kindOf(here)) === 'file'
            ? Buffer.from(await this.checkout.files.read(here)).toString()
            : ((await this.text({ mount, path })) ?? ''),
        );
      }
    }
    return texts;
  }

  private async ignoring({ source, ignore }: Mount, tree: FileTree): Promise<(path: string) => boolean> {
    const key = digestOf(source);
    const rules = this.rules.get(key) ?? ignoreRulesIn(tree);
    this.rules.set(key, rules);
    return ignoring(await rules, ignore);
  }

  /** The source with its variables filled in, or undefined if only the cluster has one of them. */
  readable(written: JsonMap): JsonMap | undefined {
    try {
      return this.variables.filled(written, newReading(true));
    } catch (error) {
      if (error instanceof UnknownVariable) return undefined;
      throw error;
    }
  }
}

/** A broken link matters only to a build that reads it. */
function namesIn(tree: FileTree, folder: string): Promise<string[]> {
  return tree
    .list(folder)
    .catch(async () => (await filesBelow(tree, folder)).flatMap((path) => below(folder, path) ?? []));
}

/** What Flux lists for a folder with no kustomization: its YAML files, and the outermost folders that have one. */
export function resourcesAmong(names: readonly string[]): string[] {
  const folders = new Set(
    names.flatMap((name) => {
      const slash = name.lastIndexOf('/');
      return slash > 0 && KUSTOMIZATION_FILES.includes(name.slice(slash + 1)) ? name.slice(0, slash) : [];
    }),
  );
  const resources = names.flatMap(
    (name) => foldersOf(name).find((folder) => folders.has(folder)) ?? (/\.ya?ml$/.test(name) ? name : []),
  );
  return [...new Set(resources)];
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

/** The files that a folder leads to, without a build: any text in a kustomization that is a file's path counts. */
export async function namedFiles(
  tree: FileTree,
  start: string,
  isIgnored?: (path: string) => boolean,
): Promise<string[]> {
  const files: string[] = [];
  const paths = new Set([start]);
  for (const path of paths) {
    const kind = await tree.kindOf(path).catch(() => undefined);
    if (kind === 'file') files.push(path);
    if (kind !== 'folder') continue;
    const references = await referencesIn(tree, path);
    const names =
      references ??
      (path === start
        ? resourcesAmong((await namesIn(tree, path)).filter((name) => !isIgnored?.(joinPath(path, name))))
        : []);
    for (const name of names) paths.add(cleanPath(joinPath(path, name)) ?? start);
  }
  return files;
}

async function referencesIn(tree: FileTree, folder: string): Promise<string[] | undefined> {
  const textsIn = (value: unknown, key: string): string[] => {
    if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, key));
    if (isMap(value)) return Object.entries(value).flatMap(([name, inner]) => textsIn(inner, name));
    const mayBePath = /^(resources|bases|components|path|files|envs|patches\w*)$/.test(key);
    return typeof value === 'string' && mayBePath && !value.includes('\n') ? [value.replace(/^[^=]*=/, '')] : [];
  };
  for (const name of KUSTOMIZATION_FILES) {
    const path = joinPath(folder, name);
    try {
      if ((await tree.kindOf(path)) !== 'file') continue;
      const documents = parseYamlDocuments(textOf({ path, bytes: await tree.read(path) }), path);
      return [name, ...documents.flatMap(({ value }) => textsIn(value, ''))];
    } catch {
      // The build says what is wrong with the file.
      return [];
    }
  }
  return undefined;
}

export function overlap(a: string, b: string): boolean {
  return (below(a, b) ?? below(b, a)) !== undefined;
}
