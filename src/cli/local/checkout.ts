import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../api/failure.ts';
import type { FetchedSource, FileTree } from '../../api/files.ts';
import { textAt } from '../../api/json.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import type { GitSpec } from '../../api/spec/sources.ts';
import { workingTree } from '../../fetch/folder.ts';
import { isCommitId } from '../../fetch/git/refs.ts';
import { cleanPath } from '../../fetch/paths.ts';
import { problem } from '../../fetch/problem.ts';
import { folderSource } from './sources.ts';

const USUAL_DEFAULTS = ['main', 'master'];

/** A working tree, and what git knows of it. A folder outside any repository has no remotes and no refs. */
export interface Checkout {
  /** The absolute path of the repository's top. */
  top: string;
  /** The folder or file that was opened, from `top`. */
  folder: string;
  /** The files below `top`, without those that git ignores. */
  tree: FileTree;
  /** The URLs of the repository without logins, that of `origin` first. */
  remotes: string[];
  /** Undefined for a detached HEAD. */
  branch?: string;
  /** Known if git has recorded the HEAD of a remote. */
  defaultBranch?: string;
  /** The full name of each branch, remote branch and tag. */
  refs: string[];
}

/** `repositories` replaces the URLs of the checkout's remotes. */
export async function openCheckout(dir: string, repositories: readonly string[] = []): Promise<Checkout> {
  const { top, root: folder } = await folderSource(dir);
  const linesOf = async (...args: string[]): Promise<string[][]> => {
    const output = existsSync(join(top, '.git')) ? await askGit(top, ...args) : '';
    return (output?.match(/.+/g) ?? []).map((line) => line.split(' '));
  };
  // This comes first, because its error names the cause if git refuses the repository.
  const refs = await linesOf(
    'for-each-ref',
    '--format=%(refname) %(symref)',
    'refs/heads',
    'refs/remotes',
    'refs/tags',
  );
  const [tree, urls, head] = await Promise.all([
    workingTree(top),
    // Unlike `git remote`, this gives a URL as it was written, before any `insteadOf`.
    linesOf('config', '--local', '--get-regexp', String.raw`^remote\..*\.url$`),
    linesOf('symbolic-ref', '--quiet', 'HEAD'),
  ]);
  const remotes = originFirst(urls, 'remote.origin.url').map(([, ...url]) => url.join(' '));
  const remoteHead = originFirst(refs, 'refs/remotes/origin/HEAD').find(([, target]) => target)?.[1];
  return {
    top,
    folder,
    tree,
    remotes: (repositories.length > 0 ? repositories : remotes).map(withoutLogin),
    branch: branchOf(head[0]?.[0]),
    defaultBranch: branchOf(remoteHead),
    refs: refs.map(([name = '']) => name),
  };
}

/** Whether the URL names the checkout's repository, in any spelling. SSH and HTTP may have different ports. */
export function isRemoteOf({ remotes }: Pick<Checkout, 'remotes'>, url: string): boolean {
  const isHttp = (text: string): boolean => /^https?:/i.test(text);
  return remotes.some((remote) => {
    const options = { anyPort: isHttp(remote) !== isHttp(url) };
    return repositoryOf(remote, options) === repositoryOf(url, options);
  });
}

/**
 * Whether a source of the checkout's repository takes a commit, a tag or a branch that the working tree does not stand
 * for. The working tree stands for its own branch, the default one, `target`, and any branch that the clone lacks.
 */
export function isAtOtherRef(
  { branch, defaultBranch, refs }: Pick<Checkout, 'branch' | 'defaultBranch' | 'refs'>,
  { ref = 'HEAD', refSelection }: Pick<GitSpec, 'ref' | 'refSelection'>,
  target?: string,
): boolean {
  if (refSelection !== undefined || isCommitId(ref) || /^refs\/(?!heads\/)/.test(ref)) return true;
  const name = shortName(ref);
  if (['HEAD', branch, target, ...(defaultBranch ? [defaultBranch] : USUAL_DEFAULTS)].includes(name)) return false;
  // A shallow clone has no tags, so a version counts as one.
  return /^v?\d+\.\d+\.\d+/.test(name) || hasRef(refs, name);
}

/** Whether nothing in the clone shows that the branch exists. It may be misspelt, or only not fetched. */
export function isUnknownRef(
  { branch, defaultBranch, refs }: Pick<Checkout, 'branch' | 'defaultBranch' | 'refs'>,
  { ref = 'HEAD' }: Pick<GitSpec, 'ref'>,
): boolean {
  const isKnown = (name: string): boolean => ['HEAD', branch, defaultBranch].includes(name) || hasRef(refs, name);
  const isUsualDefault =
    defaultBranch === undefined && USUAL_DEFAULTS.includes(shortName(ref)) && !USUAL_DEFAULTS.some(isKnown);
  return !isKnown(shortName(ref)) && !isUsualDefault;
}

function shortName(ref: string): string {
  return ref.replace(/^(refs\/heads|origin)\//, '');
}

function hasRef(refs: readonly string[], name: string): boolean {
  return refs.some((known) => known === `refs/tags/${name}` || branchOf(known) === name);
}

/** A git source as the working tree has it, or as any other tree of the repository does. `where` is the source's field. */
export async function readFromCheckout(
  { tree, revision = '' }: { tree: FileTree; revision?: string },
  { subPath = '' }: Pick<GitSpec, 'subPath'>,
  where: string,
): Promise<FetchedSource> {
  const root = cleanPath(subPath, `${where}.subPath`);
  if ((await tree.kindOf(root)) !== undefined) return { revision, tree, root, mount: '' };
  throw problem('PathNotFound', `the repository has no ${root}`, 'Check the path.', `${where}.subPath`);
}

/** The output of a git command, or undefined if it exits with 1, which is how git says that it found nothing. */
export async function askGit(cwd: string, ...args: string[]): Promise<string | undefined> {
  try {
    return (await promisify(execFile)('git', args, { cwd, maxBuffer: Infinity })).stdout.trim();
  } catch (error) {
    const { code } = error as { code?: unknown };
    if (code === 1) return undefined;
    if (code === 'ENOENT') throw new Error('reading a checkout needs git, which is not on PATH');
    throw new Error(`git cannot read ${cwd}: ${textAt(error, 'stderr')?.trim() || messageOf(error)}`);
  }
}

/** The branch that the full name of a local or remote branch stands for. */
export function branchOf(ref: string | undefined): string | undefined {
  return /^refs\/(?:heads|remotes\/[^/]+)\/(.+)$/.exec(ref ?? '')?.[1];
}

function originFirst(lines: readonly string[][], origin: string): string[][] {
  return lines.toSorted(([a], [b]) => Number(b === origin) - Number(a === origin));
}

/** CI systems clone with a token in the URL. */
function withoutLogin(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, '$1');
}
