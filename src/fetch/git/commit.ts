import type { Commit } from '../../api/status.ts';
import type { GitObject } from '../store/objects.ts';

/** Enough for the headers, including a signature, and the start of the message. */
const MAX_BYTES = 64 * 1024;
const MAX_LENGTH = 1000;

export function describeCommit({ content }: GitObject): Commit {
  const text = content.toString('utf8', 0, MAX_BYTES);
  const end = text.includes('\n\n') ? text.indexOf('\n\n') : text.length;
  const author = /^author ([^<\n]*)/m.exec(text.slice(0, end))?.[1] ?? '';
  const [subject = ''] = text.slice(end).trimStart().split('\n', 1);
  // A substring would keep the whole text in memory.
  const copy = (part: string): string => Buffer.from(part.trim().slice(0, MAX_LENGTH)).toString();
  return { author: copy(author), subject: copy(subject) };
}
