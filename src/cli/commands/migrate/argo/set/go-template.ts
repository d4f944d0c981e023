import { absent, atom, literal, member, textIn, type Code } from './code.ts';
import { FUNCTIONS } from './functions.ts';
import type { Lookup, Part } from './parts.ts';

const MAX_DEPTH = 32;
const MAX_CODE_LENGTH = 16 * 1024;
const TOKEN = /\s*("(?:[^"\\\n]|\\.)*"|`[^`]*`|\/\*[^]*?\*\/|-?\}\}|:=|[|(),=]|[^\s|(),=:"`}]+)/y;
const PRINTS_YAML = /\btoYaml\b/;

/** A value whose fields are looked up only when they are named, since the parameters are no map in the result. */
type Value = (path: readonly string[]) => Code;

/** The values of `.`, `$` and the variables. */
type Scope = Map<string, Value>;

/** Translates a Go template. `loopName` gives each `range` a variable of its own. Throws if it has no counterpart. */
export function goParts(text: string, lookup: Lookup, loopName: () => string): Part[] {
  const parameters: Value = (path) => lookup(path) ?? absent(path);
  const translator = new Translator(text, loopName);
  const { parts, end } = translator.block(
    new Map([
      ['.', parameters],
      ['$', parameters],
    ]),
    0,
  );
  if (end !== undefined) throw new Error(`${end[0]} has no block to end`);
  return parts;
}

class Translator {
  private at = 0;

  constructor(
    private readonly text: string,
    private readonly loopName: () => string,
  ) {}

  /** Reads up to the next `else` or `end`, whose tokens it returns. */
  block(outer: Scope, depth: number): { parts: Part[]; end?: string[] } {
    if (depth > MAX_DEPTH) throw new Error(`blocks are nested over ${MAX_DEPTH} deep`);
    const [scope, parts]: [Scope, Part[]] = [new Map(outer), []];
    for (;;) {
      const tokens = this.nextAction(parts);
      const [first = ''] = tokens ?? [];
      if (tokens === undefined || first === 'else' || first === 'end') return { parts, end: tokens };
      if (['if', 'with', 'range'].includes(first)) parts.push(this.branch(tokens, scope, depth));
      else if (tokens[1] === ':=') scope.set(first, pipeline(tokens.slice(2), scope));
      else if (!first.startsWith('/*')) parts.push(printed(tokens, scope));
    }
  }

  private branch([keyword, ...tokens]: string[], scope: Scope, depth: number): Part {
    const names = tokens.splice(0, tokens.indexOf(':=') + 1).filter((token) => token.startsWith('$'));
    const subject = pipeline([...tokens], scope);
    const [code, inner] = [codeOf(subject), new Map(scope)];
    const key = keyword === 'range' ? this.loopName() : undefined;
    const item = key === undefined ? subject : valueOf(`${atom(code)}[${key}]`);
    if (keyword !== 'if') inner.set('.', item);
    for (const [index, name] of names.entries()) inner.set(name, index < names.length - 1 ? valueOf(key ?? '') : item);
    const { parts, end } = this.block(inner, depth + 1);
    // Go ranges over the values of a list or of a map, so the loop takes their indexes or keys.
    const keys = `(${atom(code)} | keys if ${atom(code)} is mapping else range(${atom(code)} | length))`;
    const yes = key === undefined ? parts : [{ for: key, in: keys, body: parts }];
    if (end?.[0] === 'end') return { if: code, yes, no: [] };
    if (end !== undefined && end.length > 1)
      return { if: code, yes, no: [this.branch(end.slice(1), scope, depth + 1)] };
    const rest = this.block(scope, depth + 1);
    if (rest.end?.[0] !== 'end') throw new Error(`${keyword} has no end`);
    return { if: code, yes, no: rest.parts };
  }

  /** Adds the text before the next action to `parts`, and returns the action's tokens. */
  private nextAction(parts: Part[]): string[] | undefined {
    const start = this.text.indexOf('{{', this.at);
    const trims = start >= 0 && /^-\s/.test(this.text.slice(start + 2, start + 4));
    const before = this.text.slice(this.at, start < 0 ? undefined : start);
    const text = trims ? before.trimEnd() : before;
    if (text !== '') parts.push({ text });
    this.at = start < 0 ? this.text.length : start + (trims ? 3 : 2);
    if (start < 0) return undefined;
    for (const tokens: string[] = []; ;) {
      TOKEN.lastIndex = this.at;
      const [whole, token] = TOKEN.exec(this.text) ?? [];
      if (whole === undefined || token === undefined) throw new Error('a tag is not closed');
      this.at += whole.length;
      while (token === '-}}' && /\s/.test(this.text.charAt(this.at))) this.at++;
      if (token.endsWith('}}')) return tokens;
      // A field that touches a closing parenthesis is one of that value.
      if (whole.startsWith('.') && tokens.at(-1) === ')') tokens[tokens.length - 1] += token;
      else tokens.push(token);
    }
  }
}

function printed(tokens: string[], scope: Scope): Part {
  const print = codeOf(pipeline([...tokens], scope));
  const rest = tokens.join(' ').replace(/ \| n?indent \d+$/, '');
  if (!PRINTS_YAML.test(rest) || !(tokens[0] === 'toYaml' ? !rest.includes('|') : rest.endsWith('| toYaml')))
    return { print };
  const inner =
    tokens[0] === 'toYaml'
      ? tokens.slice(1, rest.split(' ').length)
      : tokens.slice(0, tokens.lastIndexOf('toYaml') - 1);
  return { print, value: codeOf(pipeline(inner, scope)) };
}

/** Consumes the tokens up to a closing parenthesis. */
function pipeline(tokens: string[], scope: Scope, depth = 0): Value {
  if (depth > MAX_DEPTH) throw new Error(`parentheses are nested over ${MAX_DEPTH} deep`);
  for (let piped: Value[] = []; ;) {
    const name =
      /^[a-z]\w*$/i.test(tokens[0] ?? '') && !/^(true|false|nil)$/.test(tokens[0] ?? '') ? tokens.shift() : undefined;
    const args: Value[] = [];
    while (tokens[0] !== undefined && !/^[|)]/.test(tokens[0])) args.push(operand(tokens, scope, depth));
    const value = name === undefined ? args[0] : call(name, [...args, ...piped]);
    if (value === undefined || (name === undefined && args.length + piped.length > 1))
      throw new Error('a tag is not valid');
    if (tokens[0] !== '|') return value;
    tokens.shift();
    piped = [value];
  }
}

function operand(tokens: string[], scope: Scope, depth: number): Value {
  const token = tokens.shift() ?? '';
  if (token === '(') return fieldOf(pipeline(tokens, scope, depth + 1), (tokens.shift() ?? '').split('.').slice(1));
  if (token.startsWith('"')) return valueOf(literal(stringIn(token)));
  if (token.startsWith('`')) return valueOf(literal(token.slice(1, -1)));
  if (/^(-?\d+(\.\d+)?|true|false|nil)$/.test(token)) return valueOf(token.replace('nil', 'none'));
  const [variable = '', ...path] = token.split('.');
  const value = scope.get(variable || '.');
  if (value === undefined) throw new Error('a tag has an assignment or a name that does not convert');
  return fieldOf(value, path.filter(Boolean));
}

function call(name: string, args: Value[]): Value {
  const translate = FUNCTIONS.get(name);
  if (translate === undefined) throw new Error(`the function ${name} has no counterpart`);
  if (args.length < Math.max(1, translate.length)) throw new Error(`${name} lacks an argument`);
  const [first, ...rest] = args;
  const keys = name === 'index' ? rest.map((key) => textIn(codeOf(key))) : [undefined];
  if (first !== undefined && keys.every((key) => key !== undefined)) return fieldOf(first, keys);
  const code = translate(...args.map(codeOf));
  if (code.length > MAX_CODE_LENGTH) throw new Error('a tag is too long');
  return valueOf(code);
}

function stringIn(token: string): string {
  try {
    return JSON.parse(token) as string;
  } catch {
    throw new Error('a string has an escape that does not convert');
  }
}

function valueOf(code: Code): Value {
  return (path) => member(code, path);
}

function fieldOf(value: Value, path: readonly string[]): Value {
  return (deeper) => value([...path, ...deeper]);
}

function codeOf(value: Value): Code {
  return value([]);
}
