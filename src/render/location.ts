import { posix } from 'node:path';
import type { FetchedSource } from '../api/files.ts';
import { joinPath } from './paths.ts';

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
