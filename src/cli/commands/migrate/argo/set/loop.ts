import type { JsonMap } from '../../../../../api/json.ts';
import type { Need } from '../../draft.ts';
import type { Field } from '../../field.ts';
import type { Repository } from '../repository.ts';
import { atom, filter, joined, literal, type Code } from './code.ts';
import { goParts } from './go-template.ts';
import { lookupIn, type Layer } from './parameters.ts';
import { expressionOf, plainParts, type Part } from './parts.ts';

/** A generator as the tags around the template. `end` closes a tag that has a body. */
export interface Loop {
  tags: { tag: string; end?: string }[];
  layers: Layer[];
}

/** `outer` are the parameters of a matrix's first generator, which the second may use. */
export type GeneratorConverter = (spec: Field, set: SetContext, outer: readonly Layer[]) => Loop;

/** What the generators of one ApplicationSet add to its parent. */
export class SetContext {
  readonly values: JsonMap = {};
  readonly valuesFrom: JsonMap[] = [];
  readonly needs: Need[] = [];
  /** For each expression that stands for a cluster, the one for the name of its Secret. */
  readonly clusterNames = new Map<Code, Code>();
  git: JsonMap | undefined;
  private readonly counts = new Map<string, number>();

  constructor(
    readonly isGo: boolean,
    readonly namespace: string | undefined,
    readonly repository: Repository,
  ) {}

  /** A name for a variable or a value that nothing else in the template has. */
  name(word: string): string {
    const count = (this.counts.get(word) ?? 0) + 1;
    this.counts.set(word, count);
    return count === 1 ? word : `${word}${count}`;
  }

  parts(text: string, layers: readonly Layer[]): Part[] {
    const lookup = lookupIn(layers, this.isGo);
    return this.isGo ? goParts(text, lookup, () => this.name('key')) : plainParts(text, lookup);
  }

  expression(text: string, layers: readonly Layer[]): Code {
    return expressionOf(this.parts(text, layers));
  }
}

export function each(variable: string, list: Code): Loop['tags'][number] {
  return { tag: `for ${variable} in ${list}`, end: 'endfor' };
}

export function only(conditions: readonly Code[]): Loop['tags'] {
  return conditions.length === 0 ? [] : [{ tag: `if ${joined(conditions, 'and')}`, end: 'endif' }];
}

/** Adds a generator's `values`, which may use its other parameters. */
export function withValues(loop: Loop, spec: Field, set: SetContext, outer: readonly Layer[]): Loop {
  const codeAt = (key: string): Code => set.expression(spec.at('values', key).text() ?? '', [...outer, ...loop.layers]);
  const entries = spec
    .at('values')
    .keys()
    .map((key) => [set.isGo ? key : `values.${key}`, codeAt(key)] as const);
  const values = Object.fromEntries(entries);
  return entries.length === 0
    ? loop
    : { ...loop, layers: [{ fields: set.isGo ? { values } : values }, ...loop.layers] };
}

/** The conditions of a label selector. `labelOf` gives a label's expression, and `textOf` that of a wanted value. */
export function conditionsOf(
  selector: Field,
  labelOf: (key: string) => Code,
  textOf: (text: string) => Code = literal,
): Code[] {
  const isAmong = (key: string, values: string[]): Code =>
    `(${labelOf(key)} is defined) and (${filter(labelOf(key), 'string')}) in [${values.map(textOf).join(', ')}]`;
  const labels = selector.at('matchLabels');
  const expressions = selector
    .at('matchExpressions')
    .items()
    .map((expression) => {
      const [key, operator] = [expression.at('key').requiredText(), expression.at('operator').requiredText()];
      const values = expression
        .at('values')
        .items()
        .map((value) => value.text() ?? '');
      if (!/^(In|NotIn|Exists|DoesNotExist)$/.test(operator))
        throw new Error(`${expression.name} has an unknown operator`);
      const holds = operator.endsWith('In') ? isAmong(key, values) : `${labelOf(key)} is defined`;
      return operator.includes('Not') ? `not ${atom(holds)}` : holds;
    });
  return [...labels.keys().map((key) => isAmong(key, [labels.at(key).text() ?? ''])), ...expressions];
}
