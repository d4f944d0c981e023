import { Failure, type Stage } from './failure.ts';
import { textAt } from './json.ts';
import type { Commit } from './status.ts';

/** A CNAB bundle's files, as the image source names them and as the cnab step finds them. */
export const BUNDLE_FILE = 'bundle.json';
export const RELOCATION_FILE = 'relocation-mapping.json';

/**
 * Read-only files at one revision. Paths are relative to the top of the tree, with `/` and no `.` or `..`; the top
 * itself is ''. Links within the tree are followed; reading one that leaves it or leads nowhere is a Failure.
 */
export interface FileTree {
  kindOf(path: string): Promise<'file' | 'folder' | undefined>;
  /** Every file below a folder, relative to it, sorted. */
  list(folder: string): Promise<string[]>;
  read(path: string): Promise<Uint8Array>;
  /** Changes whenever anything readable at or below `path` changes. Safe to publish: it derives from no Secret's text. */
  digest(path: string): Promise<string>;
  /** One level of a folder. A source's own tree has this method, and a view that a render makes of it does not. */
  entries?(folder: string): Promise<FolderEntries>;
}

export interface FolderEntries {
  /** The folder's path with all links resolved. */
  realPath: string;
  /** `other` is a link or something unreadable, for `kindOf` to resolve or refuse. A submodule is a folder. */
  kinds: [name: string, kind: 'file' | 'folder' | 'other'][];
}

/** One entry of `spec.fetch`, fetched. */
export interface FetchedSource {
  /** For git, the full commit id. */
  revision: string;
  commit?: Commit;
  /** The default branch of a git repository, if its host names one. */
  defaultBranch?: string;
  tree: FileTree;
  /** The folder of `tree` that the App asked for: its `subPath`, or ''. */
  root: string;
  /** Where the App's steps see `root`: the entry's `path`, else '' for a lone source, else its index. */
  mount: string;
}

export interface SourceFile {
  path: string;
  bytes: Uint8Array;
}

const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** Decodes a file as UTF-8, without a byte order mark. */
export function decoded({ path, bytes }: SourceFile, stage: Stage = 'render'): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    const hint = 'Save it as UTF-8.';
    throw new Failure({ stage, reason: 'NotText', where: path, cause: 'is not UTF-8 text', hint, terminal: true });
  }
}

/** Whether a parsed document has the metadata of SOPS. */
export function isEncrypted(document: unknown): boolean {
  return textAt(document, 'sops', 'mac')?.startsWith('ENC[') ?? false;
}
