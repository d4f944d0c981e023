import { TemplateError } from './contract.ts';
import { callHost, type Callable, type Environment } from './globals.ts';
import { isMap, jsonOf, Markup, plain, printedValues, textOf, truthy } from './markup.ts';

type Filters = Record<string, Callable>;

/** nunjucks' filters that fail on a number or a boolean. */
const TEXT_FILTERS = ['capitalize', 'center', 'lower', 'replace', 'title', 'truncate', 'upper'];
const LIST_FILTERS = ['batch', 'groupby', 'reject', 'rejectattr', 'select', 'selectattr', 'slice', 'sort', 'sum'];
const OTHER_FILTERS = ['abs', 'dictsort', 'first', 'float', 'int', 'last', 'length', 'list', 'reverse', 'round'];

/** These filters keep Markup as Markup. Every other filter gets the plain text, and returns data. */
const MARKUP_FILTERS: Filters = {
  default: (value, fallback, alsoIfEmpty) => (alsoIfEmpty && !truthy(value) ? fallback : (value ?? fallback)),
  required(value, message) {
    if ((plain(value) ?? '') !== '') return value;
    throw message === undefined ? new TemplateError('missing') : new TemplateError('explicit', textOf(message));
  },
  ternary: (value, ifTrue, ifFalse) => (truthy(value) ? ifTrue : ifFalse),
  safe: (value) => (value instanceof Markup ? value : new Markup(textOf(value))),
  trim: (value) => (value instanceof Markup ? new Markup(value.yaml.trim()) : textOf(value).trim()),
  indent: (value, width, alsoFirst) => new Markup(indented(value, width, Boolean(alsoFirst))),
  nindent: (value, width) => new Markup(`\n${indented(value, width, true)}`),
};

const DATA_FILTERS: Filters = {
  string: textOf,
  quote: (value) => new Markup(printedValues.addJson(jsonOf(textOf(value)))),
  toYaml: (value) => new Markup(callHost('toYaml', jsonOf(value))),
  toJson: (value, indent) => jsonOf(value, indent === undefined ? undefined : countOf(indent)),
  fromYaml: (value) => callHost('fromYaml', textOf(value)),
  b64encode: (value) => callHost('b64encode', textOf(value)),
  b64decode: (value) => callHost('b64decode', textOf(value)),
  sha256: (value) => callHost('sha256', textOf(value)),
  slug: (value, length) => callHost('slug', textOf(value), ...(length === undefined ? [] : [countOf(length)])),
  trunc: (value, length) => Array.from(textOf(value)).slice(0, countOf(length)).join(''),
  hasPrefix: (value, prefix) => textOf(value).startsWith(textOf(prefix)),
  hasSuffix: (value, suffix) => textOf(value).endsWith(textOf(suffix)),
  trimPrefix(value, prefix) {
    const [text, start] = [textOf(value), textOf(prefix)];
    return text.startsWith(start) ? text.slice(start.length) : text;
  },
  trimSuffix(value, suffix) {
    const [text, end] = [textOf(value), textOf(suffix)];
    return text.endsWith(end) ? text.slice(0, text.length - end.length) : text;
  },
  split: (value, separator) => textOf(value).split(textOf(separator)),
  join: (value, separator = '', key) =>
    listOf(value)
      .map((item) => textOf(key === undefined ? item : mapOf(item)[textOf(key)]))
      .join(textOf(separator)),
  concat: (...lists) => lists.flatMap(listOf),
  uniq: (value) => [...new Map(listOf(value).map((item) => [jsonOf(item), item])).values()],
  keys: (value) => Object.keys(mapOf(value)),
  pick: (value, ...keys) => Object.fromEntries(Object.entries(mapOf(value)).filter(([key]) => keys.includes(key))),
  omit: (value, ...keys) => Object.fromEntries(Object.entries(mapOf(value)).filter(([key]) => !keys.includes(key))),
  merge: (...maps) => maps.map(mapOf).reduce(merged),
};

const ALIASES = {
  d: 'default',
  dump: 'toJson',
  fromJson: 'fromYaml',
  b64enc: 'b64encode',
  b64dec: 'b64decode',
  sha256sum: 'sha256',
};

/** Leaves out nunjucks' `random`, since a render must be repeatable. */
export function filtersFor(environment: Environment): Map<string, Callable> {
  const filters = new Map(Object.entries(MARKUP_FILTERS));
  const add = (name: string, filter: Callable): unknown => filters.set(name, (...args) => filter(...args.map(plain)));
  for (const [name, filter] of Object.entries(environment.filters)) {
    const call: Callable = (...args) => filter.apply({ env: environment }, args);
    if (TEXT_FILTERS.includes(name)) add(name, (value, ...args) => call(textOf(value), ...args));
    if (LIST_FILTERS.includes(name)) add(name, (value, ...args) => call(listOf(value), ...args));
    if (OTHER_FILTERS.includes(name) || name === 'wordcount') add(name, call);
    // Safe for HTML is not safe for YAML, so the result is a string like any other.
    if (/escape$|^(e|nl2br|striptags|urlize)$/.test(name)) add(name, (...args) => String(call(...args)));
    if (name === 'urlencode') add(name, (value) => call(typeof value === 'object' ? value : textOf(value)));
  }
  for (const [name, filter] of Object.entries(DATA_FILTERS)) add(name, filter);
  for (const [other, name] of Object.entries(ALIASES)) filters.set(other, filters.get(name) as Callable);
  return filters;
}

/** Each line of a value stays data. Only the line breaks and the indentation become YAML. */
function indented(value: unknown, width: unknown = 4, alsoFirst = false): string {
  const asData = (line: string): string => line && printedValues.add(line);
  const lines =
    value instanceof Markup
      ? value.yaml.split('\n')
      : typeof value === 'string'
        ? value.split('\n').map(asData)
        : [printedValues.add(value)];
  const spaces = ' '.repeat(countOf(width));
  return lines.map((line, index) => (line !== '' && (index > 0 || alsoFirst) ? spaces + line : line)).join('\n');
}

function merged(under: Record<string, unknown>, over: Record<string, unknown>): Record<string, unknown> {
  const entries = new Map(Object.entries(under));
  for (const [key, value] of Object.entries(over)) {
    const before = entries.get(key);
    entries.set(key, isMap(before) && isMap(value) ? merged(before, value) : value);
  }
  return Object.fromEntries(entries);
}

function listOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  throw new TemplateError('thrown', 'a list is needed');
}

function mapOf(value: unknown): Record<string, unknown> {
  if (isMap(value)) return value;
  throw new TemplateError('thrown', 'a map is needed');
}

function countOf(value: unknown): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0) return value;
  throw new TemplateError('thrown', 'a whole number, 0 or more, is needed as the argument');
}
