import { messageOf } from '../../../../api/failure.ts';
import type { FileTree } from '../../../../api/files.ts';
import { textAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { DEFAULT_LIMITS } from '../../../../fetch/limits.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { joinPath } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import type { FoundObject } from '../tool.ts';

const PARALLEL_READS = 16;
const OLD_TOOLS_GROUP = /^apiVersion:\s*["']?[\w.]*(toolkit\.fluxcd\.io|argoproj\.io|k14s\.io|carvel\.dev)\//m;
const TEMPLATE_FOLDER = /(^|\/)templates\//;

/** A view of the tree without these files and folders. */
export function without(tree: FileTree, paths: ReadonlySet<string>): FileTree {
  if (paths.size === 0) return tree;
  const isShown = (path: string): boolean =>
    !path.split('/').some((_, index, names) => paths.has(names.slice(0, index + 1).join('/')));
  const entries = tree.entries?.bind(tree);
  return {
    kindOf: async (path) => (isShown(path) ? tree.kindOf(path) : undefined),
    list: async (folder) => (await tree.list(folder)).filter((file) => isShown(joinPath(folder, file))),
    read: (path) => tree.read(path),
    digest: (path) => tree.digest(path),
    entries:
      entries &&
      (async (folder) => {
        const { realPath, kinds } = await entries(folder);
        return { realPath, kinds: kinds.filter(([name]) => isShown(joinPath(folder, name))) };
      }),
  };
}

/** `problems` are the files that may hold an old tool's objects, and cannot be read. */
export async function objectsBelow(
  tree: FileTree,
  folder: string,
): Promise<{ found: FoundObject[]; problems: string[] }> {
  const problems: string[] = [];
  const paths = (await filesBelow(tree, folder)).filter((path) => /\.ya?ml$/i.test(path));
  const found = await mapLimited(paths, PARALLEL_READS, async (path) => {
    let text: string | undefined;
    try {
      text = textOf({ path, bytes: await tree.read(path) });
      if (!text.includes('apiVersion')) return [];
      const values = parseYamlDocuments(text, path).map(({ value }) => value);
      return values.filter(isNamedObject).map((object) => ({ object, path }));
    } catch (error) {
      if ((text === undefined || OLD_TOOLS_GROUP.test(text)) && !TEMPLATE_FOLDER.test(path)) {
        problems.push(messageOf(error));
      }
      return [];
    }
  });
  return { found: found.flat(), problems: problems.sort() };
}

/** Links are passed over: what one leads to is found under its own path, and a broken one must not end the search. */
export async function filesBelow(tree: FileTree, folder: string): Promise<string[]> {
  const files: string[] = [];
  const folders = [folder];
  for (const current of folders) {
    for (const [name, kind] of (await tree.entries?.(current))?.kinds ?? []) {
      if (kind !== 'other') (kind === 'file' ? files : folders).push(joinPath(current, name));
    }
    if (files.length + folders.length > DEFAULT_LIMITS.files) {
      throw new Error(`there are more than ${DEFAULT_LIMITS.files} files. Name the folder that holds the clusters`);
    }
  }
  return files.sort();
}

function isNamedObject(value: unknown): value is KubeObject {
  return [textAt(value, 'apiVersion'), textAt(value, 'kind'), textAt(value, 'metadata', 'name')].every(Boolean);
}
