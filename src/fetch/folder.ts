import { createHash } from 'node:crypto';
import type { Dirent, Stats } from 'node:fs';
import { lstat, readFile, readdir, readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../api/failure.ts';
import type { FileTree } from '../api/files.ts';
import { textAt } from '../api/json.ts';
import { CheckoutTree, ignoredIn } from './checkout-tree.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';
import { problem } from './problem.ts';
import { joinPath, type FolderNode, type TreeNode } from './tree/nodes.ts';

/** A folder on disk without `.git`, under the same rules for links and sizes as a commit. */
export function folderTree(dir: string, limits: Limits = DEFAULT_LIMITS): FileTree {
  return new CheckoutTree(dir, folderNode(dir, limits), limits);
}

/**
 * Like `folderTree`, without the files that git ignores, which no commit would hold. It lists each folder once.
 * `replaced` gives other nodes for some paths.
 */
export async function workingTree(dir: string, replaced: ReadonlyMap<string, TreeNode> = new Map()): Promise<FileTree> {
  const top = without(await ignoredIn(dir), replaced, folderNode(dir, DEFAULT_LIMITS), '');
  return new CheckoutTree(dir, top, DEFAULT_LIMITS);
}

function without(
  paths: ReadonlySet<string>,
  replaced: ReadonlyMap<string, TreeNode>,
  folder: FolderNode,
  at: string,
): FolderNode {
  const read = async (): Promise<Map<string, TreeNode>> => {
    const kept = (await folder.children()).filter(([name]) => !paths.has(joinPath(at, name)));
    return new Map(
      kept.map(([name, node]) => {
        const path = joinPath(at, name);
        return [name, replaced.get(path) ?? (node.kind === 'folder' ? without(paths, replaced, node, path) : node)];
      }),
    );
  };
  let entries: ReturnType<typeof read> | undefined;
  return {
    kind: 'folder',
    child: async (name) => (await (entries ??= read())).get(name),
    children: async () => [...(await (entries ??= read()))],
  };
}

function folderNode(dir: string, limits: Limits): FolderNode {
  return {
    kind: 'folder',
    async child(name) {
      if (name === '.git') return undefined;
      const path = join(dir, name);
      const stats = await lstat(path).catch((error: unknown) =>
        textAt(error, 'code') === 'ENOENT' ? undefined : cannotRead(error),
      );
      return stats && nodeOf(path, stats, limits);
    },
    async children() {
      const entries = await readdir(dir, { withFileTypes: true }).catch(cannotRead);
      return entries
        .filter(({ name }) => name !== '.git')
        .map((entry) => [entry.name, nodeOf(join(dir, entry.name), entry, limits)]);
    },
  };
}

function nodeOf(path: string, entry: Dirent | Stats, limits: Limits): TreeNode {
  if (entry.isDirectory()) return folderNode(path, limits);
  if (entry.isSymbolicLink()) return { kind: 'link', target: () => readlink(path).catch(cannotRead) };
  if (!entry.isFile())
    return { kind: 'unreadable', cause: 'this is no regular file', hint: 'Move it out of the folder.' };
  const read = async (): Promise<Uint8Array | undefined> => {
    const { size } = await stat(path).catch(cannotRead);
    return size > limits.fileBytes ? undefined : readFile(path).catch(cannotRead);
  };
  const id = async (): Promise<string> => {
    const content = await read();
    return content ? createHash('sha256').update(content).digest('hex') : 'too large';
  };
  return { kind: 'file', read, id };
}

function cannotRead(error: unknown): never {
  throw problem('ReadFailed', messageOf(error), 'Check the path and its permissions.');
}
