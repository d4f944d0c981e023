import { createHash } from 'node:crypto';

/** The name of a Service, which is a DNS label that starts with a letter. */
const VALID = /^[a-z]([a-z0-9-]*[a-z0-9])?$/;
const HASH_LENGTH = 8;
/** A letter, a dash and the hash. */
const MIN_LENGTH = HASH_LENGTH + 2;
const MAX_LENGTH = 63;

/**
 * Turns any text into an object's name. A text that has to change ends in its hash, which tells `a/b` from `a-b`.
 * Deployed objects have these names, so a different result for the same text would delete them.
 */
export function slug(text: string, maxLength = MAX_LENGTH): string {
  if (maxLength < MIN_LENGTH || maxLength > MAX_LENGTH) {
    throw new Error(`slug needs a length from ${MIN_LENGTH} to ${MAX_LENGTH}`);
  }
  if (text.length <= maxLength && VALID.test(text)) return text;
  // Only Latin letters are decomposed, since a newer Unicode version could decompose a character that it adds.
  const words = text
    .replace(/[\u00c0-\u024f\u1e00-\u1eff]/g, (letter) => letter.normalize('NFD'))
    .replace(/[\u0300-\u036f]/g, '')
    .match(/[a-zA-Z0-9]+/g);
  const readable = (words ?? [])
    .join('-')
    .toLowerCase()
    .replace(/^(?![a-z])/, 'x')
    .slice(0, maxLength - HASH_LENGTH - 1)
    .replace(/-$/, '');
  return `${readable}-${createHash('sha256').update(text).digest('hex').slice(0, HASH_LENGTH)}`;
}
