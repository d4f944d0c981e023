import type { FetchedSource, FileTree } from '../../../src/api/files.ts';
import type { Generated } from '../../../src/api/generated.ts';
import { generatorsOf } from '../../../src/api/spec/origins.ts';
import { DEFAULT_LIMITS } from '../../../src/fetch/limits.ts';
import { NodeTree } from '../../../src/fetch/tree/node-tree.ts';
import type { FolderNode, TreeNode } from '../../../src/fetch/tree/nodes.ts';
import type { FileChange } from '../../support/git-repository.ts';
import { HOUR, referencesTo, type Rig } from './rig.ts';

export type Files = Record<string, Exclude<FileChange, null>>;

/** Answers one `folders` or `files` entry, which stays open between calls. */
export async function generate(
  { fetcher }: Rig,
  kind: 'folders' | 'files',
  match: string[],
  repository: FetchedSource | undefined,
): Promise<Generated> {
  const generators = generatorsOf({ valuesFrom: [{ [kind]: { match, targetPath: 'found' } }] });
  const { signal } = new AbortController();
  const request = { generators, repository, clusterSecrets: [], references: referencesTo({}), signal };
  const [generated] = await fetcher.generate(request, { subscriber: 'app', periodMs: HOUR });
  return generated as Generated;
}

export function sourceOf(tree: FileTree): FetchedSource {
  return { revision: '', tree, root: '', mount: '' };
}

/** A source in memory. `opened` gets the path of each folder that is listed, and of each file that is read. */
export function inMemory(files: Files, opened: string[] = []): FetchedSource {
  const folders = new Map<string, Map<string, TreeNode>>();
  const folderAt = (path: string): FolderNode => ({
    kind: 'folder',
    child: async (name) => folders.get(path)?.get(name),
    children: async () => (opened.push(path), [...(folders.get(path) ?? [])]),
  });
  for (const [path, content] of Object.entries(files)) {
    const leaf: TreeNode =
      typeof content === 'object' && 'link' in content
        ? { kind: 'link', target: async () => content.link }
        : {
            kind: 'file',
            id: async () => String(content),
            read: async () => (opened.push(path), Buffer.from(content)),
          };
    const names = path.split('/');
    for (const [index, name] of names.entries()) {
      const [parent, own] = [names.slice(0, index).join('/'), names.slice(0, index + 1).join('/')];
      folders.set(parent, (folders.get(parent) ?? new Map()).set(name, own === path ? leaf : folderAt(own)));
    }
  }
  return sourceOf(new NodeTree(folderAt(''), DEFAULT_LIMITS));
}

export function emptyFiles(...paths: string[]): Files {
  return Object.fromEntries(paths.map((path) => [path, '']));
}
