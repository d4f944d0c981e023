import { siteMark, TemplateError, withSiteMark } from './contract.ts';
import { nunjucks, type Callable } from './globals.ts';
import { isMap, Markup, plain, printedValues, textOf, truthy } from './markup.ts';

interface Scope {
  lookup(name: string): unknown;
}

const { runtime } = nunjucks;

function defined(value: unknown, site: number): unknown {
  runtime.site = site;
  if (value === undefined) throw new TemplateError('missing');
  return value;
}

function present(value: unknown, site: number): unknown {
  return defined(value ?? undefined, site);
}

/** The functions that the compiler wraps around expressions. Each gets the value and its source location. */
export const HOOKS = {
  defined,
  present,
  plain,
  truthy,
  markup: (yaml: string) => new Markup(yaml),
  text: (value: unknown, site: number) => textOf(present(value, site)),
  print(value: unknown, site: number) {
    if (value instanceof Markup) return withSiteMark(value.yaml, site);
    return siteMark(site) + printedValues.add(defined(value, site));
  },
  loop: (index: number, length: number) => ({
    index: index + 1,
    index0: index,
    revindex: length - index,
    revindex0: length - index - 1,
    first: index === 0,
    last: index === length - 1,
    length,
  }),
  operand(value: unknown, site: number) {
    const operand = plain(present(value, site));
    if (typeof operand === 'object') throw new TemplateError('thrown', 'a list or map is not a number');
    return operand;
  },
  items(value: unknown, site: number) {
    return isMap(value) ? Object.keys(value) : HOOKS.pairs(value, site);
  },
  pairs(value: unknown, site: number) {
    runtime.site = site;
    if (typeof (value ?? []) === 'object' && !(value instanceof Markup)) return value ?? [];
    throw new TemplateError('thrown', 'only a list or a map can be looped over');
  },
};

/** A built-in function would write "undefined" for a missing argument. */
export function withPresentArguments(call: Callable): Callable {
  return (...args) => {
    if (args.includes(undefined)) throw new TemplateError('thrown', 'an argument is missing');
    return call(...args.map(plain));
  };
}

/** Stricter versions of nunjucks' own helpers. */
export const REPLACEMENTS = {
  SafeString: Markup,
  markSafe: HOOKS.markup,
  /** nunjucks' callbacks lose errors within macros and includes, so errors are thrown instead. */
  handleError(error: unknown): never {
    throw error;
  },
  contextOrFrameLookup(context: Scope, frame: Scope, name: string): unknown {
    const local = frame.lookup(name);
    const value = local === undefined ? context.lookup(name) : local;
    return value === (Object.prototype as Record<string, unknown>)[name] ? undefined : value;
  },
  memberLookup(from: unknown, name: unknown): unknown {
    if (from === undefined || from === null || typeof from === 'function' || name === undefined) return undefined;
    const key = name as string;
    if (Object.getPrototypeOf(from) === Object.prototype) {
      const entry = Object.hasOwn(from, key) ? (from as Record<string, unknown>)[key] : undefined;
      return typeof entry === 'function' ? entry.bind(from) : entry;
    }
    if (key in Object.prototype && key !== 'toString') return undefined;
    const owner = plain(from) as Record<string, unknown>;
    const member = owner[key];
    return typeof member === 'function' ? withPresentArguments((member as Callable).bind(owner)) : member;
  },
  inOperator(item: unknown, within: unknown): boolean {
    if (item === undefined || within === undefined || within === null) return false;
    if (Array.isArray(within)) return within.map(plain).includes(plain(item));
    return isMap(within) ? Object.hasOwn(within, textOf(item)) : textOf(within).includes(textOf(item));
  },
};
