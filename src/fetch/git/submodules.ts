import { setMaxListeners } from 'node:events';
import { locate, problem } from '../problem.ts';
import type { RemotePool } from '../shared/pool.ts';
import { digestTarget } from '../shared/remote.ts';
import { type FolderNode, type TreeNode, joinPath } from '../tree/nodes.ts';
import { parseGitmodules } from './gitmodules.ts';
import { repositoryAt, submoduleAccess, type GitAccess } from './remote.ts';

/** A repository that has submodules. */
interface Parent {
  access: GitAccess;
  /** The URLs of its submodules, by their path in the whole tree. */
  urls: ReadonlyMap<string, string>;
}

const MAX_GITMODULES_BYTES = 256 * 1024;

/** Presents the submodules of one commit as folders. Each is downloaded when it is first read. */
export class Submodules {
  private readonly loads = new Map<string, Promise<FolderNode>>();

  /** The submodules stay cached until `inUse` aborts. */
  constructor(
    private readonly remotes: RemotePool,
    private readonly periodMs: number | undefined,
    private readonly inUse: AbortSignal,
  ) {
    setMaxListeners(0, inUse);
  }

  /** Adds the submodules to `top`, the top-level folder of the repository at `path`. */
  async expand(top: FolderNode, access: GitAccess, path = ''): Promise<FolderNode> {
    const file = await top.child('.gitmodules');
    const content = file?.kind === 'file' ? await file.read() : new Uint8Array();
    if (content === undefined || content.length > MAX_GITMODULES_BYTES) {
      const cause = `the file is larger than the limit of ${MAX_GITMODULES_BYTES / 1024} KiB`;
      throw problem('LimitExceeded', cause, 'Remove submodules.', '.gitmodules');
    }
    const listed = [...parseGitmodules(new TextDecoder().decode(content))];
    const urls = new Map(listed.map(([inner, url]) => [joinPath(path, inner), url]));
    return this.withSubmodules(top, path, { access, urls });
  }

  /** A folder with no submodule below it is returned unchanged, and so keeps its cached summary. */
  private withSubmodules(folder: FolderNode, path: string, parent: Parent): FolderNode {
    if (![...parent.urls.keys()].some((other) => path === '' || other.startsWith(`${path}/`))) return folder;
    const childNode = (name: string, node: TreeNode): TreeNode => this.nodeAt(joinPath(path, name), node, parent);
    return {
      kind: 'folder',
      child: async (name) => {
        const node = await folder.child(name);
        return node && childNode(name, node);
      },
      children: async () => (await folder.children()).map(([name, node]) => [name, childNode(name, node)]),
    };
  }

  private nodeAt(path: string, node: TreeNode, parent: Parent): TreeNode {
    if (node.kind === 'folder') return this.withSubmodules(node, path, parent);
    const url = parent.urls.get(path);
    const commit = node.kind === 'unreadable' ? node.commit : undefined;
    if (url === undefined || commit === undefined) return node;
    const load = (): Promise<FolderNode> => {
      const loading =
        this.loads.get(path) ??
        this.load(path, url, commit, parent).catch((error: unknown) => {
          this.loads.delete(path);
          throw locate(error, `submodule ${path}`);
        });
      this.loads.set(path, loading);
      return loading;
    };
    return {
      kind: 'folder',
      child: async (name) => (await load()).child(name),
      children: async () => (await load()).children(),
    };
  }

  private async load(path: string, url: string, commit: string, parent: Parent): Promise<FolderNode> {
    const { submodules } = this.remotes.services.limits;
    if (this.loads.size >= submodules) {
      throw problem('LimitExceeded', `there are more than the limit of ${submodules} submodules`, 'Narrow subPath.');
    }
    const access = submoduleAccess(parent.access, url);
    const remote = repositoryAt(this.remotes, access);
    const user = { targetId: commit };
    remote.acquire(user);
    try {
      const { top } = await remote.store.checkout(digestTarget(commit), this.periodMs);
      const folder = await this.expand(top, access, path);
      if (this.inUse.aborted) remote.release(user);
      else this.inUse.addEventListener('abort', () => remote.release(user));
      return folder;
    } catch (error) {
      remote.release(user);
      throw error;
    }
  }
}
