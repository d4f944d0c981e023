import type { Failure } from '../../api/failure.ts';
import type { FileTree, FolderEntries } from '../../api/files.ts';
import { digestOf } from '../../api/json.ts';
import { mapInSlices, pauses } from '../../host/concurrency.ts';
import { describeBytes, type Limits } from '../limits.ts';
import { problem, hasReason } from '../problem.ts';
import { type FolderNode, type Summary, type TreeNode, joinPath, tooDeep, tooMany, type FileNode } from './nodes.ts';

interface Resolved {
  /** The real path, with all links resolved. */
  path: string;
  node: FileNode | FolderNode;
}

/** As on Linux. */
const MAX_LINKS = 40;
const BAD_LINK = 'InvalidLink';
const UNREADABLE = 'UnreadableFile';
/** LFS pointers are refused only for these files. A pointer for a picture in a chart does no harm. */
const DEPLOYABLE = /\.(ya?ml|json|njk|tpl|cue|env|properties|tgz)$/i;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(.*\r?\n)*?oid sha256:/;

export class NodeTree implements FileTree {
  constructor(
    private readonly top: FolderNode,
    private readonly limits: Limits,
  ) {}

  async kindOf(path: string): Promise<'file' | 'folder' | undefined> {
    return (await resolvePath(this.top, path))?.node.kind;
  }

  async read(path: string): Promise<Uint8Array> {
    const node = (await resolvePath(this.top, path))?.node;
    if (node?.kind !== 'file') throw problem('PathNotFound', 'there is no such file', 'Check the path.', path);
    const content = await node.read();
    if (content === undefined || content.length > this.limits.fileBytes) {
      const cause = `the file is larger than the limit of ${describeBytes(this.limits.fileBytes)}`;
      throw problem('LimitExceeded', cause, 'Split it, or move it out of the deployed folder.', path);
    }
    if (DEPLOYABLE.test(path) && content.length < 1024 && LFS_POINTER.test(Buffer.from(content).toString('latin1'))) {
      const hint = 'Towline does not fetch from Git LFS: commit the file itself.';
      throw problem('LfsPointer', 'this is a Git LFS pointer, not the file that it stands for', hint, path);
    }
    return content;
  }

  /**
   * A bad link fails the listing, because skipping a folder of manifests would prune its objects. Bad links among dot
   * files, where tools often keep them, are skipped.
   */
  async list(folder: string): Promise<string[]> {
    const start = await this.folderAt(folder);
    const files: string[] = [];
    let seen = 0;
    const pause = pauses();
    const visit = async ({ path, node }: Resolved, shown: string, above: readonly string[]): Promise<void> => {
      if (node.kind === 'file') return void files.push(shown);
      if (above.includes(path)) throw badLink(joinPath(folder, shown), 'the link is part of a loop');
      if (above.length > this.limits.depth) throw tooDeep(this.limits, path);
      for (const [name, child] of await node.children()) {
        if (++seen > this.limits.files) throw tooMany(this.limits, folder);
        await pause();
        const childPath = joinPath(path, name);
        const childShown = joinPath(shown, name);
        try {
          const isPlain = child.kind === 'file' || child.kind === 'folder';
          const found = isPlain ? { path: childPath, node: child } : await resolvePath(this.top, childPath);
          if (found) await visit(found, childShown, [...above, path]);
        } catch (error) {
          if (!isBadEntry(error) || !/(^|\/)\./.test(childShown)) throw error;
        }
      }
    };
    await visit(start, '', []);
    return files.sort();
  }

  async entries(folder: string): Promise<FolderEntries> {
    const { path, node } = await this.folderAt(folder);
    return {
      realPath: path,
      kinds: await mapInSlices(await node.children(), ([name, child]) => [name, kindOf(child)]),
    };
  }

  async digest(path: string): Promise<string> {
    const parts: string[] = [];
    const covered = new Set<string>();
    const pending = new Set([path]);
    const pause = pauses();
    for (const next of pending) {
      await pause();
      if (pending.size > this.limits.files) throw tooMany(this.limits, path);
      const found = await resolvePath(this.top, next).catch((error: unknown) => {
        if (isBadEntry(error)) return undefined;
        throw error;
      });
      parts.push(next === path ? '' : (found?.path ?? '/'));
      if (!found || covered.has(found.path)) continue;
      covered.add(found.path);
      const { id, links } = await this.summarize(found.node, found.path, { left: this.limits.files });
      parts.push(id);
      for (const link of links) pending.add(joinPath(found.path, link));
    }
    return digestOf(parts);
  }

  private async folderAt(folder: string): Promise<{ path: string; node: FolderNode }> {
    const found = await resolvePath(this.top, folder);
    if (found?.node.kind === 'folder') return { path: found.path, node: found.node };
    throw problem('PathNotFound', 'there is no such folder', 'Check the path.', folder);
  }

  private async summarize(node: TreeNode, path: string, budget: { left: number }): Promise<Summary> {
    if (budget.left-- < 0) throw tooMany(this.limits);
    if (node.kind === 'file') return { id: await node.id(), links: [] };
    if (node.kind !== 'folder') return { id: node.kind, links: [] };
    if (node.summary) return node.summary();
    const ids: string[] = [];
    const links: string[] = [];
    for (const [name, child] of await node.children()) {
      const below = await this.summarize(child, joinPath(path, name), budget);
      ids.push(`${name}/${below.id}`);
      links.push(...(child.kind === 'link' ? [name] : below.links.map((link) => `${name}/${link}`)));
    }
    return { id: digestOf(ids.sort()), links: links.sort() };
  }
}

function kindOf(node: TreeNode): FolderEntries['kinds'][number][1] {
  if (node.kind === 'unreadable') return node.commit === undefined ? 'other' : 'folder';
  return node.kind === 'link' ? 'other' : node.kind;
}

function badLink(path: string, cause: string): Failure {
  return problem(BAD_LINK, cause, 'Use a relative link to something within the source, or remove it.', path);
}

/** True if the error is about a bad link or an unreadable entry, and not about I/O. */
export function isBadEntry(error: unknown): error is Failure {
  return hasReason(error, BAD_LINK, UNREADABLE);
}

/** Resolves a path and its links without leaving `top`. Undefined if the path does not exist. */
async function resolvePath(top: FolderNode, path: string): Promise<Resolved | undefined> {
  const trail: { name: string; node: Resolved['node'] }[] = [];
  const pathTo = (...last: string[]): string => [...trail.map(({ name }) => name), ...last].join('/');
  const steps: { name: string; link?: { path: string; target: string } }[] = path.split('/').map((name) => ({ name }));
  let links = 0;

  for (let step = steps.shift(); step; step = steps.shift()) {
    const { name, link } = step;
    if (name === '' || name === '.') continue;
    if (name === '..') {
      if (trail.pop()) continue;
      if (link) throw badLink(link.path, `the link to ${JSON.stringify(link.target)} leaves the source`);
      throw problem('InvalidPath', 'the path leaves the source', 'Name something within it.', path);
    }
    const parent = trail.at(-1)?.node ?? top;
    const node = parent.kind === 'folder' ? await parent.child(name) : undefined;
    if (node === undefined) {
      if (link) throw badLink(link.path, `the link to ${JSON.stringify(link.target)} leads nowhere`);
      return undefined;
    }
    if (node.kind === 'unreadable') throw problem(UNREADABLE, node.cause, node.hint, pathTo(name));
    if (node.kind !== 'link') {
      trail.push({ name, node });
      continue;
    }
    const next = { path: pathTo(name), target: await node.target() };
    if (++links > MAX_LINKS) throw badLink(next.path, 'the link is part of a loop');
    if (next.target.length > 4096) throw badLink(next.path, "the link's target is longer than 4096 characters");
    if (next.target.startsWith('/')) {
      throw badLink(next.path, `the link to ${JSON.stringify(next.target)} leaves the source`);
    }
    steps.unshift(...next.target.split('/').map((part) => ({ name: part, link: next })));
  }
  return { path: pathTo(), node: trail.at(-1)?.node ?? top };
}
