// The body of a parent's template, as JSON with branches and loops in it.
import { isDeepStrictEqual } from 'node:util';
import { isMap } from '../../../../../api/json.ts';
import { toYaml } from '../../../../../api/yaml.ts';
import { literal, type Code } from './code.ts';
import type { Decide, Placeholders } from './placeholders.ts';

const MAX_VARIANTS = 256;

export class Choice {
  constructor(
    readonly condition: Code,
    readonly yes: unknown,
    readonly no: unknown,
  ) {}
}

/** An item of a list or an entry of a map, once for each round of a loop. */
class Repeat {
  constructor(
    readonly loop: string,
    readonly item: unknown,
  ) {}
}

/** A branch that fails the render. */
export class Refusal {
  constructor(readonly message: string) {}
}

export function isPlainMap(value: unknown): value is Record<string, unknown> {
  return isMap(value) && Object.getPrototypeOf(value) === Object.prototype;
}

/** Runs `build` for each set of answers to the conditions that it asks about, and branches where the results differ. */
export function shapeOf(build: (decide: Decide) => unknown): unknown {
  let variants = 0;
  const explore = (answers: ReadonlyMap<Code, boolean>): unknown => {
    let open: Code | undefined;
    const result = build((condition) => {
      if (!answers.has(condition)) open ??= condition;
      return answers.get(condition) ?? false;
    });
    if (open === undefined) return result;
    if (++variants >= MAX_VARIANTS) throw new Error(`its conditions give over ${MAX_VARIANTS} different Apps`);
    const [condition, under] = [
      open,
      (answer: boolean): unknown => explore(new Map([...answers, [condition, answer]])),
    ];
    return branched(condition, under(true), under(false));
  };
  return explore(new Map());
}

function branched(condition: Code, yes: unknown, no: unknown): unknown {
  if (isDeepStrictEqual(yes, no)) return yes;
  if (isPlainMap(yes) && isPlainMap(no)) {
    return Object.fromEntries(
      Object.keys({ ...yes, ...no }).map((key) => [key, branched(condition, yes[key], no[key])]),
    );
  }
  if (Array.isArray(yes) && Array.isArray(no) && yes.length === no.length) {
    return yes.map((item, index) => branched(condition, item, no[index]));
  }
  return new Choice(condition, yes, no);
}

/** Repeats the smallest item or entry that holds what a loop prints. */
export function withLoops(value: unknown, placeholders: Placeholders): unknown {
  const loopsIn = (part: unknown): string[] =>
    placeholders
      .split(JSON.stringify(part) ?? '')
      .flatMap((piece) => (typeof piece === 'string' ? [] : (piece.loop ?? [])));
  const all = loopsIn(value);
  const open = new Set(all);
  const visit = (part: unknown): unknown => {
    const repeated = (item: unknown, held: string[]): unknown => {
      const inner = visit(item);
      const count = (among: string[], loop: string): number => among.filter((one) => one === loop).length;
      const loop = held.find((one) => open.has(one) && count(held, one) === count(all, one));
      return loop !== undefined && open.delete(loop) ? new Repeat(loop, inner) : inner;
    };
    if (Array.isArray(part)) return part.map((item) => repeated(item, loopsIn(item)));
    if (!isMap(part)) return part;
    return Object.fromEntries(
      Object.entries(part).map(([key, item]) => [
        key,
        repeated(item, loopsIn(key).length > 0 ? loopsIn([key, item]) : []),
      ]),
    );
  };
  const result = open.size === 0 ? value : visit(value);
  if (open.size > 0) throw new Error('a range makes no items of one list and no entries of one map');
  return result;
}

/** The lines of a template that gives the shape. `head` is a key with its colon, a dash, or `---` for a document. */
export function linesOf(head: string, shape: unknown, placeholders: Placeholders, indent = ''): string[] {
  const again = (inner: unknown): string[] => linesOf(head, inner, placeholders, indent);
  const tag = (text: string): string => `${indent}{% ${text} %}`;
  if (shape === undefined) return [];
  if (shape instanceof Refusal) return [`${indent}{{ fail(${literal(shape.message)}) }}`];
  if (shape instanceof Repeat) return [tag(shape.loop), ...again(shape.item), tag('endfor')];
  if (shape instanceof Choice) {
    const [yes, no] = [again(shape.yes), again(shape.no)];
    if (yes.length === 0) return [tag(`if not (${shape.condition})`), ...no, tag('endif')];
    const rest =
      shape.no instanceof Choice
        ? [(no[0] ?? '').replace('{% if', '{% elif'), ...no.slice(1, -1)]
        : no.length > 0
          ? [tag('else'), ...no]
          : [];
    return [tag(`if ${shape.condition}`), ...yes, ...rest, tag('endif')];
  }
  const deeper = head === '---' ? '' : `${indent}  `;
  const lines = Array.isArray(shape)
    ? shape.flatMap((item) => linesOf('-', item, placeholders, deeper))
    : Object.entries(isMap(shape) ? shape : {}).flatMap(([key, item], index, all) => {
        const own = linesOf(`${scalarOf(key, placeholders)}:`, item, placeholders, deeper);
        // Neighbours that one condition adds share its tags.
        const joins = (other: unknown): boolean =>
          conditionOf(item) !== undefined && conditionOf(other) === conditionOf(item);
        return own.slice(joins(all[index - 1]?.[1]) ? 1 : 0, joins(all[index + 1]?.[1]) ? -1 : undefined);
      });
  const [first, ...others] = lines;
  if (first === undefined) return [`${indent}${head} ${scalarOf(shape, placeholders)}`];
  return head === '-' && !first.trimStart().startsWith('{%')
    ? [`${indent}- ${first.trimStart()}`, ...others]
    : [indent + head, ...lines];
}

/** The condition of a branch that only adds a text, a number or a flag. */
function conditionOf(shape: unknown): Code | undefined {
  const adds = shape instanceof Choice && shape.no === undefined && /^(string|number|boolean)$/.test(typeof shape.yes);
  return adds ? shape.condition : undefined;
}

function scalarOf(value: unknown, placeholders: Placeholders): string {
  if (typeof value !== 'string') return toYaml(value).trimEnd();
  const pieces = placeholders.split(value);
  const [only] = pieces;
  if (pieces.length === 1 && typeof only === 'object' && only.isTyped) return `{{ ${only.code} }}`;
  if (pieces.every((piece) => typeof piece === 'string') && !/\n|\{[{%#]|#\}/.test(value))
    return toYaml(value).trimEnd();
  // YAML's escapes keep the braces of a text from starting a tag.
  const escaped = (text: string): string =>
    JSON.stringify(text)
      .slice(1, -1)
      .replace(/\{(?=[{%#]|$)/g, '\\x7B')
      .replaceAll('#}', '#\\x7D');
  return `"${pieces.map((piece) => (typeof piece === 'string' ? escaped(piece) : `{{ ${piece.code} }}`)).join('')}"`;
}
