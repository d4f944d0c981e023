import { posix } from 'node:path';
import { parseRepositoryUrl } from '../../../../api/repository-url.ts';
import { cleanPath } from '../../../../render/paths.ts';
import type { Note } from '../field.ts';
import type { Repository } from './repository.ts';

/**
 * A note for a git repository that cannot be reached, but that has the checkout's name or one of its folders.
 * `paths` are what is read there, and may be globs.
 */
export async function mirrorNotes(url: string, paths: readonly string[], { checkout }: Repository): Promise<Note[]> {
  if (checkout.isOwn(url)) return [];
  const nameOf = (text: string): string | undefined => parseRepositoryUrl(text).path.at(-1)?.toLowerCase();
  const folders = paths.flatMap(
    (path) => cleanPath(/[*?]/.test(path) ? posix.dirname(path.replace(/[*?].*/s, 'x')) : path) || [],
  );
  const kinds = await Promise.all(folders.map((folder) => checkout.files.kindOf(folder).catch(() => undefined)));
  if (!kinds.some(Boolean) && !checkout.remotes.some((remote) => nameOf(remote) === nameOf(url))) return [];
  const bare = url.replace(/^(https?:\/\/)[^/]*@/i, '$1');
  const text = `If it is, run migrate with --repo for it and for each other URL of this repository.`;
  return [{ field: bare, text: `looks like another URL of this checkout. ${text}`, pauses: false }];
}
