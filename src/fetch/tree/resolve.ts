import type { Failure } from '../../api/failure.ts';
import { hasReason, problem } from '../problem.ts';
import type { FileNode, FolderNode } from './nodes.ts';

export interface Resolved {
  /** The real path, with all links resolved. */
  path: string;
  node: FileNode | FolderNode;
}

/** As on Linux. */
const MAX_LINKS = 40;
const BAD_LINK = 'InvalidLink';
const UNREADABLE = 'UnreadableFile';

export function badLink(path: string, cause: string): Failure {
  return problem(BAD_LINK, cause, 'Use a relative link to something within the source, or remove it.', path);
}

/** True if the error is about a bad link or an unreadable entry, and not about I/O. */
export function isBadEntry(error: unknown): error is Failure {
  return hasReason(error, BAD_LINK, UNREADABLE);
}

/** Resolves a path and its links without leaving `top`. Undefined if the path does not exist. */
export async function resolvePath(top: FolderNode, path: string): Promise<Resolved | undefined> {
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
