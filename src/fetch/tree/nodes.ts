import type { Failure } from '../../api/failure.ts';
import type { Limits } from '../limits.ts';
import { problem } from '../problem.ts';

/** The files of a source. `NodeTree` adds path resolution, symbolic links and limits. */
export type TreeNode =
  | FileNode
  | FolderNode
  | { kind: 'link'; target(): Promise<string> }
  /** For a submodule, `commit` is the commit that the parent records. */
  | { kind: 'unreadable'; cause: string; hint: string; commit?: string };

export interface FileNode {
  kind: 'file';
  /** Undefined for a file that is too large to read. */
  read(): Promise<Uint8Array | undefined>;
  id(): Promise<string>;
}

export interface FolderNode {
  kind: 'folder';
  child(name: string): Promise<TreeNode | undefined>;
  children(): Promise<[name: string, node: TreeNode][]>;
  /** Implemented by sources that know the summary without visiting every file. */
  summary?(): Promise<Summary>;
}

export interface Summary {
  /** A digest of everything below the folder, except the targets of links. */
  id: string;
  /** The paths of the links below the folder, relative to it. */
  links: readonly string[];
}

export function joinPath(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

export function tooMany({ files }: Limits, path?: string): Failure {
  const cause = `the folder holds more than the limit of ${files} files and folders`;
  return problem('LimitExceeded', cause, 'Deploy a smaller folder.', path === '' ? '.' : path);
}

export function tooDeep({ depth }: Limits, path?: string): Failure {
  return problem('LimitExceeded', `folders nest deeper than the limit of ${depth}`, 'Flatten them.', path);
}

export function submoduleNode(commit: string): TreeNode {
  const hint = 'Set submodules: true and list it in .gitmodules, or deploy a subPath that does not hold it.';
  return { kind: 'unreadable', cause: 'this is a submodule, which is not fetched', hint, commit };
}
