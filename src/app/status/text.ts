import { clip } from '../../api/clip.ts';
import type { Commit } from '../../api/status.ts';
import type { Redact } from '../../apply/redact.ts';

const MAX_COMMIT_LENGTH = 120;
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** Removes control characters. A long text loses its middle, since the advice comes last. */
export function printable(text: string, length: number): string {
  const plain = text.replace(CONTROL_CHARACTERS, ' ');
  const tail = Math.floor(length / 4);
  return clip(plain.length <= length ? plain : clip(plain, length - tail) + plain.slice(-tail), length);
}

/** A commit as the status and the record may hold it. */
export function cleanCommit(commit: Commit | undefined, redact: Redact): Commit | undefined {
  const line = (text: string): string => clip(printable(redact(text), Infinity), MAX_COMMIT_LENGTH);
  return commit && { author: line(commit.author), subject: line(commit.subject) };
}
