import { isUtf8 } from 'node:buffer';
import { matchedLength } from './glob.ts';
import { SubstitutionError } from './parse.ts';

type Operator = (value: string, operands: readonly string[]) => string;

/** What each operator does under `flux envsubst`, also where a shell does otherwise. Any other leaves the value as it is. */
export const OPERATORS: Readonly<Record<string, Operator>> = {
  default: (value, operands) => value || operands.join(''),
  length: (value) => String(Buffer.byteLength(value)),
  '^': (value) => value.replace(/^./su, upper),
  '^^': (value) => value.replace(/./gsu, upper),
  ',': (value) => value.replace(/^./su, lower),
  ',,': (value) => value.replace(/./gsu, lower),
  ':': substring,
  '#': (value, [pattern = '']) => withoutStart(value, pattern, false),
  '##': (value, [pattern = '']) => withoutStart(value, pattern, true),
  '%': (value, [pattern = '']) => reversed(withoutStart(reversed(value), reversed(pattern), false)),
  '%%': (value, [pattern = '']) => reversed(withoutStart(reversed(value), reversed(pattern), true)),
  '/': (value, [search = '', replacement = '']) => value.replace(search, () => replacement),
  '//': (value, [search = '', replacement = '']) =>
    (search === '' ? ['', ...Array.from(value), ''] : value.split(search)).join(replacement),
  '/#': (value, [search = '', replacement]) =>
    replacement !== undefined && value.startsWith(search) ? replacement + value.slice(search.length) : value,
  '/%': (value, [search = '', replacement]) =>
    replacement !== undefined && value.endsWith(search)
      ? value.slice(0, value.length - search.length) + replacement
      : value,
};

/** An upper bound for an operator's steps and for the length of its result, which is known before it runs. */
export function costOf(operator: string, value: string, operands: readonly string[]): number {
  const [first = '', second = ''] = operands;
  const once = operands.reduce((sum, { length }) => sum + length, value.length);
  if (/^[#%]/.test(operator)) return once + value.length * first.length;
  return operator === '//' ? once + Math.ceil(value.length / (first.length || 1)) * second.length : once;
}

/** Go maps one character to one, so `ß` stays. */
function upper(char: string): string {
  const [mapped = char, more] = char.toUpperCase();
  return more === undefined ? mapped : char;
}

function lower(char: string): string {
  const [mapped = char] = char.toLowerCase();
  return mapped;
}

/** Counts bytes. An offset or a length that is no integer leaves the value as it is. */
function substring(value: string, operands: readonly string[]): string {
  if (!operands.every((operand) => /^[-+]?\d{1,18}$/.test(operand))) return value;
  const bytes = Buffer.from(value);
  const [offset = 0, length = bytes.length] = operands.map(Number);
  const start = offset < 0 ? Math.max(bytes.length + offset, 0) : offset;
  if (length < 0 && start + length < bytes.length) throw new SubstitutionError('a substring has a negative length');
  const cut = bytes.subarray(start, start + length);
  if (!isUtf8(cut)) throw new SubstitutionError('a substring cuts a character in two', 'Offsets count bytes.');
  return cut.toString();
}

function withoutStart(value: string, pattern: string, longest: boolean): string {
  const chars = Array.from(value);
  return chars.slice(matchedLength(chars, pattern, longest)).join('');
}

function reversed(text: string): string {
  return Array.from(text).reverse().join('');
}
