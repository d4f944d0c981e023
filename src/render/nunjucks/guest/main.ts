import { TemplateError, type Outcome, type ErrorKind, type Setup } from './contract.ts';
import { filtersFor } from './filters.ts';
import { callHost, nunjucks, type Callable, type Template } from './globals.ts';
import { HOOKS, REPLACEMENTS, withPresentArguments } from './hooks.ts';
import { plain, printedValues, textOf, truthy } from './markup.ts';

const { runtime } = nunjucks;
const environment = new nunjucks.Environment([], { autoescape: false });
const filters = filtersFor(environment);
const tests = new Map(Object.entries({ ...environment.tests, truthy, falsy: (value: unknown) => !truthy(value) }));
const included = new Map<string | null, Template>();

function load(path: string | null): Template {
  const code = callHost('compile', path);
  // oxlint-disable-next-line no-implied-eval -- running a compiled template is what this sandbox is for
  const obj: unknown = (new Function(code) as Callable)();
  const template = new nunjucks.Template({ type: 'code', obj }, environment, path ?? '');
  template.compile();
  return template;
}

function named(what: string, all: Map<string, Callable>, name: string): Callable {
  const found = all.get(name);
  if (found === undefined) throw new TemplateError('explicit', `there is no ${what} named ${name}`);
  return found;
}

Object.assign(runtime, REPLACEMENTS, {
  hooks: HOOKS,
  filter(site: number, name: string, args: unknown[]): unknown {
    runtime.site = site;
    return named('filter', filters, name)(...args);
  },
  call(site: number, callee: unknown, args: unknown[]): unknown {
    runtime.site = site;
    if (typeof callee !== 'function') throw new TemplateError('thrown', 'there is no such macro or function');
    return (callee as Callable)(...args);
  },
});

environment.getTest = (name) => {
  const test = named('test', tests, name);
  return (...args) => test(...args.map(plain));
};

environment.getTemplate = (name, _eager, from, optional, done) => {
  const path = callHost('findTemplate', textOf(name), from, optional);
  if (!included.has(path)) included.set(path, load(path));
  done(null, included.get(path));
};

environment.globals = Object.assign(Object.create(null) as Record<string, unknown>, environment.globals, {
  range: withPresentArguments(environment.globals.range as Callable),
  readFile: withPresentArguments((name) => callHost('readFile', textOf(name), runtime.site)),
  fail(message: unknown = 'the template called fail()'): never {
    throw new TemplateError('explicit', textOf(message));
  },
});

export function start(setup: string): string {
  const { nonce, globals } = JSON.parse(setup) as Setup;
  printedValues.nonce = nonce;
  // Globals also reach macros that were imported without context.
  Object.assign(environment.globals, globals);
  return '';
}

export function render(path: string): string {
  let outcome: Outcome;
  runtime.site = -1;
  try {
    const yaml = load(JSON.parse(path) as string).render();
    outcome = { yaml, printed: printedValues.takeNew() };
  } catch (error) {
    outcome = { kind: kindOf(error), message: error instanceof Error ? error.message : '', site: runtime.site };
  }
  return JSON.stringify(outcome);
}

function kindOf(error: unknown): ErrorKind {
  if (error instanceof TemplateError) return error.kind;
  // With no memory left for an Error, QuickJS throws null.
  if (!(error instanceof Error) || /out of memory|string too long|invalid \w+ length/.test(error.message)) {
    return 'memory';
  }
  return error.message.includes('stack overflow') ? 'depth' : 'thrown';
}
