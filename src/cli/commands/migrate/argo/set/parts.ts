// A text of an ApplicationSet's template, in either syntax, with its tags translated.
import { atom, joined, literal, type Code } from './code.ts';

export type Part =
  | { text: string }
  /** `value` is what the printed text stands for as YAML, if the tag prints it with toYaml. */
  | { print: Code; value?: Code }
  | { if: Code; yes: Part[]; no: Part[] }
  | { for: string; in: Code; body: Part[] };

/** The parameters that a generator gives. It returns undefined for a path that it is known not to have. */
export type Lookup = (path: readonly string[]) => Code | undefined;

/** Translates the plain syntax, in which an unknown tag stays as it is. */
export function plainParts(text: string, lookup: Lookup): Part[] {
  return text.split(/(\{\{[^{}]*\}\})/).flatMap((piece, index): Part[] => {
    const key = piece.slice(2, -2).trim();
    const print = index % 2 === 1 && /^\w[^\s|(]*$/.test(key) ? lookup([key]) : undefined;
    return print === undefined ? (piece === '' ? [] : [{ text: piece }]) : [{ print }];
  });
}

export function isPlainText(parts: readonly Part[]): boolean {
  return parts.every((part) => 'text' in part);
}

/** A template that prints the text. */
export function statementsOf(parts: readonly Part[]): string {
  const statementOf = (part: Part): string => {
    if ('if' in part)
      return `{% if ${part.if} %}${statementsOf(part.yes)}{% else %}${statementsOf(part.no)}{% endif %}`;
    if ('for' in part) return `{% for ${part.for} in ${part.in} %}${statementsOf(part.body)}{% endfor %}`;
    return `{{ ${'text' in part ? literal(part.text) : part.print} }}`;
  };
  return parts.map(statementOf).join('');
}

/** An expression that gives the text. */
export function expressionOf(parts: readonly Part[]): Code {
  const codeOf = (part: Part): Code => {
    if ('for' in part) throw new Error('range does not convert within a generator');
    if ('if' in part) return `${atom(expressionOf(part.yes))} if ${atom(part.if)} else ${atom(expressionOf(part.no))}`;
    return 'text' in part ? literal(part.text) : part.print;
  };
  return parts.length === 0 ? '""' : joined(parts.map(codeOf), '~');
}
