// Builds the expressions of a nunjucks template.
import { isMap } from '../../../../../api/json.ts';

/** A nunjucks expression. */
export type Code = string;

const NAME = /^[A-Za-z_]\w*$/;
const RESERVED = /^(true|false|none|null|and|or|not|in|is|if|else|length)$/;
const ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const STRING = /"(?:[^"\\]|\\.)*"/gs;

export function literal(value: unknown): Code {
  if (typeof value === 'string') return `"${value.replace(/["\\\n\r\t]/g, (sign) => ESCAPES[sign] ?? `\\${sign}`)}"`;
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (isMap(value)) return mapOf(Object.entries(value).map(([key, item]) => [key, literal(item)]));
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : 'none';
}

/** The text that an expression stands for, if it is a literal. */
export function textIn(code: Code | undefined): string | undefined {
  if (code?.replace(STRING, '"') !== '"') return undefined;
  const unescaped = (_: string, sign: string): string => ({ n: '\n', r: '\r', t: '\t' })[sign] ?? sign;
  return code.slice(1, -1).replace(/\\(.)/gs, unescaped);
}

/** The spaces keep two closing braces from ending the tag. */
export function mapOf(entries: readonly (readonly [string, Code])[]): Code {
  return `{ ${entries.map(([key, code]) => `${literal(key)}: ${code}`).join(', ')} }`;
}

/** The expression in a form that can be an operand. */
export function atom(code: Code): Code {
  let [depth, isSimple] = [0, !code.startsWith('-')];
  for (const sign of code.replace(STRING, 's')) {
    depth += Number('([{'.includes(sign)) - Number(')]}'.includes(sign));
    isSimple &&= depth > 0 || sign !== ' ';
  }
  return isSimple ? code : `(${code})`;
}

export function member(code: Code, path: readonly string[]): Code {
  const step = (key: string): string => (NAME.test(key) && !RESERVED.test(key) ? `.${key}` : `[${literal(key)}]`);
  return path.length === 0 ? code : atom(code) + path.map(step).join('');
}

/** Stands for a parameter that no generator gives. No template sets that variable, so printing it fails. */
export function absent(path: readonly string[]): Code {
  return member('parameters', path);
}

export function filter(code: Code, name: string, ...args: Code[]): Code {
  return `${atom(code)} | ${name}${args.length > 0 ? `(${args.join(', ')})` : ''}`;
}

export function joined(codes: readonly Code[], operator: string): Code {
  return codes.length === 1 ? (codes[0] ?? '') : codes.map(atom).join(` ${operator} `);
}

/** Throws for the syntax that only Go's expressions have. */
export function regex(source: string, flags = ''): Code {
  if (/\(\?[a-zA-Z]|\[\[:|\\[AzpPQ]|\n/.test(source))
    throw new Error('a regular expression has syntax that only Go has');
  // nunjucks ends the expression at the first slash with no backslash before it, so none may come last.
  const body = source.replace(/\\.?|\//gs, (sign) => {
    if (sign === '\\') throw new Error('a regular expression ends in a backslash');
    return sign === '/' ? '\\/' : sign === '\\\\' ? '\\x5c' : sign;
  });
  return `r/${body || '(?:)'}/${flags}`;
}

export function matches(code: Code, source: string): Code {
  return `(${regex(source)}).test(${code})`;
}

/** As Argo CD's `normalize`. */
export function normalized(code: Code): Code {
  return `${filter(code, 'lower')} | replace(r/[^-a-z0-9.]/g, "-") | trunc(253) | replace(r/^[-.]+|[-.]+$/g, "")`;
}

/** As the slug of an ASCII text that Argo CD makes, cut at a word. */
export function slugged(code: Code, length: number): Code {
  const words = `${filter(code, 'lower')} | replace("&", "and") | replace("@", "at") | replace(r/[^a-z0-9]+/g, "-")`;
  const cut = `r/^(?=.{${length + 1}})(?:(.{1,${length}})-.*|(.{${length}}).*)$/`;
  return `${words} | replace(r/^-|-$/g, "") | replace(${cut}, "$1$2")`;
}
