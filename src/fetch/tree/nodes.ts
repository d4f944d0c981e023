import type { Failure } from '../../api/failure.ts';
import { type Limits, describeBytes } from '../limits.ts';
import { problem } from '../problem.ts';

/** The files of a source. `NodeTree` adds path resolution, symbolic links and limits. */
export type TreeNode = FileNode | FolderNode | LinkNode | UnreadableNode;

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

export interface LinkNode {
  kind: 'link';
  target(): Promise<string>;
}

export interface UnreadableNode {
  kind: 'unreadable';
  cause: string;
  hint: string;
  /** For a submodule, the commit that the parent records. */
  commit?: string;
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

export function tooLarge(path: string, { fileBytes }: Limits): Failure {
  const cause = `the file is larger than the limit of ${describeBytes(fileBytes)}`;
  return problem('LimitExceeded', cause, 'Split it, or move it out of the deployed folder.', path);
}

export function tooMany({ files }: Limits, path?: string): Failure {
  const cause = `the folder holds more than the limit of ${files} files and folders`;
  return problem('LimitExceeded', cause, 'Deploy a smaller folder.', path === '' ? '.' : path);
}

export function tooDeep({ depth }: Limits, path?: string): Failure {
  return problem('LimitExceeded', `folders nest deeper than the limit of ${depth}`, 'Flatten them.', path);
}
