import { distance } from 'fastest-levenshtein';
import { digestOf } from '../../api/json.ts';
import { someOf } from '../../api/wording.ts';
import { invalidValues } from '../errors.ts';
import { quoted } from './bundle.ts';

const HASH_LENGTH = 6;

/** Throws for a name that the bundle does not have, and lists its own, the most alike first. */
export function refuseUnknownNames(
  what: 'parameter' | 'credential',
  names: readonly string[],
  known: readonly string[],
  where: string,
): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const edits = new Map(known.map((name) => [name, distance(name.slice(0, 100), unknown.slice(0, 100))]));
  const nearest = known.toSorted((a, b) => (edits.get(a) ?? 0) - (edits.get(b) ?? 0)).map(quoted);
  const hint = `It has ${someOf(nearest, 5) || 'none'}.`;
  throw invalidValues('InvalidValues', where, `the bundle has no ${what} ${quoted(unknown)}`, hint);
}

/**
 * Spells one of several names as Kubernetes allows: in lower case, with a dash for each run of `forbidden`. If that is
 * too long, or would not tell it from another, it ends in a hash.
 */
export function spelling(name: string, all: readonly string[], forbidden: RegExp, maxLength: number): string {
  const trimmed = (text: string): string => text.replace(/^[.-]+|[.-]+$/g, '');
  const plain = (text: string): string => trimmed(text.toLowerCase().replace(forbidden, '-'));
  const own = plain(name);
  const isShared = own !== name && all.some((other) => other !== name && plain(other) === own);
  if (own !== '' && own.length <= maxLength && !isShared) return own;
  return trimmed(`${own.slice(0, maxLength - HASH_LENGTH - 1)}-${digestOf(name).slice(0, HASH_LENGTH)}`);
}
