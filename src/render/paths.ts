import { posix } from 'node:path';
import type { FetchedSource, FileTree } from '../api/files.ts';

export const CHART_FILE = 'Chart.yaml';
export const STACK_FILE = 'stack.yaml';
export const KUSTOMIZATION_FILES: readonly string[] = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** Normalizes a path for a FileTree. Undefined if the path leads outside. A leading `/` means the top of the tree. */
export function cleanPath(path: string): string | undefined {
  const clean = posix.normalize(`./${path}`).replace(/\/$/, '');
  if (clean === '..' || clean.startsWith('../')) return undefined;
  return clean === '.' ? '' : clean;
}

export function joinPath(folder: string, path: string): string {
  return folder === '' || path === '' ? folder + path : `${folder}/${path}`;
}

/** A view of the tree that has `folder` as its top. */
export function subtreeOf(tree: FileTree, folder: string): FileTree {
  return {
    kindOf: (path) => tree.kindOf(joinPath(folder, path)),
    list: (path) => tree.list(joinPath(folder, path)),
    read: (path) => tree.read(joinPath(folder, path)),
    digest: (path) => tree.digest(joinPath(folder, path)),
  };
}

/** `path` relative to `folder`, or undefined if it is outside that folder. */
export function below(folder: string, path: string): string | undefined {
  if (folder === '') return path;
  return path === folder || path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : undefined;
}

export function hasNameStartingWith(prefix: string, path: string): boolean {
  return path.startsWith(prefix) || path.includes(`/${prefix}`);
}

export function isManifestName(path: string): boolean {
  return /\.(ya?ml|json)$/i.test(path);
}

export function isTemplateName(path: string): boolean {
  return /\.njk$/i.test(path);
}

/** The name that `a.sops.yaml` has once it is decrypted: `a.yaml`. Any other path stays as it is. */
export function decryptedName(path: string): string {
  return path.replace(/(?<=[^/])\.sops(\.ya?ml)$/, '$1');
}

/** A file or folder anywhere in a source or a download, also outside its `subPath`. */
export interface Location {
  source: FetchedSource;
  /** From the top of the source's tree. */
  path: string;
}

export function childOf({ source, path }: Location, name: string): Location {
  return { source, path: joinPath(path, name) };
}

export function kindAt({ source, path }: Location): Promise<'file' | 'folder' | undefined> {
  return source.tree.kindOf(path);
}

/** The path as the App's steps and messages name it, such as `../base/app.yaml`. */
export function displayPath({ source, path }: Location): string {
  return joinPath(source.mount, posix.relative(`/${source.root}`, `/${path}`));
}

export function isKustomization(path: string): boolean {
  return KUSTOMIZATION_FILES.includes(posix.basename(path));
}
