import { locate, problem } from '../problem.ts';
import type { Origins } from '../shared/origins.ts';
import { type FolderNode, type TreeNode, joinPath } from '../tree/nodes.ts';
import { type GitAccess, repositoryAt, submoduleAccess } from './address.ts';
import { parseGitmodules } from './gitmodules.ts';
import { commitTarget } from './refs.ts';

/** One repository within the whole tree. */
interface Parent {
  access: GitAccess;
  /** Of its submodules, by their path in the whole tree. */
  urls: ReadonlyMap<string, string>;
}

const MAX_GITMODULES_BYTES = 256 * 1024;

/** Shows the submodules of one commit as folders. Each is downloaded when something first looks into it. */
export class Submodules {
  private readonly loads = new Map<string, Promise<FolderNode>>();
  private readonly releases: (() => void)[] = [];

  /** The submodules stay cached until `held` aborts. */
  constructor(
    private readonly origins: Origins,
    private readonly periodMs: number | undefined,
    private readonly held: AbortSignal,
  ) {
    held.addEventListener('abort', () => this.release());
  }

  /** `top` is the top of a repository that lies at `path`. */
  async within(top: FolderNode, access: GitAccess, path = ''): Promise<FolderNode> {
    const file = await top.child('.gitmodules');
    const content = file?.kind === 'file' ? await file.read() : new Uint8Array();
    if (content === undefined || content.length > MAX_GITMODULES_BYTES) {
      const cause = `the file is larger than the limit of ${MAX_GITMODULES_BYTES / 1024} KiB`;
      throw problem('LimitExceeded', cause, 'Remove submodules.', '.gitmodules');
    }
    const listed = [...parseGitmodules(new TextDecoder().decode(content))];
    return this.graft(top, path, { access, urls: new Map(listed.map(([inner, url]) => [joinPath(path, inner), url])) });
  }

  /** A folder with no submodule below it stays as it is, and keeps its quick summary. */
  private graft(folder: FolderNode, path: string, parent: Parent): FolderNode {
    if (![...parent.urls.keys()].some((other) => path === '' || other.startsWith(`${path}/`))) return folder;
    const shown = (name: string, node: TreeNode): TreeNode => this.nodeAt(joinPath(path, name), node, parent);
    return {
      kind: 'folder',
      child: async (name) => {
        const node = await folder.child(name);
        return node && shown(name, node);
      },
      children: async () => (await folder.children()).map(([name, node]) => [name, shown(name, node)]),
    };
  }

  private nodeAt(path: string, node: TreeNode, parent: Parent): TreeNode {
    if (node.kind === 'folder') return this.graft(node, path, parent);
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
    const { submodules } = this.origins.services.limits;
    if (this.loads.size >= submodules) {
      throw problem('LimitExceeded', `there are more than the limit of ${submodules} submodules`, 'Narrow subPath.');
    }
    const access = submoduleAccess(parent.access, url);
    const origin = repositoryAt(this.origins, access);
    const user = { at: commit };
    origin.join(user);
    this.releases.push(() => origin.leave(user));
    try {
      return await this.within((await origin.store.checkout(commitTarget(commit), this.periodMs)).top, access, path);
    } catch (error) {
      origin.leave(user);
      throw error;
    } finally {
      if (this.held.aborted) this.release();
    }
  }

  private release(): void {
    for (const release of this.releases.splice(0)) release();
  }
}
