// Stands in for the tags of an ApplicationSet's template while the template is converted as an Application.
import { randomBytes } from 'node:crypto';
import { atom, filter, literal, type Code } from './code.ts';
import type { Part } from './parts.ts';

/** These keys of an Application must be true or false for its conversion. */
const FLAG = /\b(prune|selfHeal|allowEmpty|recurse|skipCrds|ignoreMissingValueFiles): +$/;

/** Answers whether a condition holds. The conversion runs once for each set of answers. */
export type Decide = (condition: Code) => boolean;

export interface Meaning {
  code: Code;
  /** False for a text. */
  isTyped: boolean;
  /** The `for` tag that it is printed within. */
  loop?: string;
}

/** A placeholder is a word that is valid as any name, so that the conversion passes it on. */
export class Placeholders {
  private readonly nonce = `p${randomBytes(4).toString('hex')}`;
  private readonly meanings: Meaning[] = [];
  private readonly pattern = new RegExp(`(${this.nonce}n\\d+z)`);

  add(meaning: Meaning): string {
    const { code, isTyped, loop } = meaning;
    const index = this.meanings.findIndex((one) => one.code === code && one.isTyped === isTyped && one.loop === loop);
    return `${this.nonce}n${index < 0 ? this.meanings.push(meaning) - 1 : index}z`;
  }

  /** A text as its literal pieces and the meanings between them. */
  split(text: string): (string | Meaning)[] {
    const meaningOf = (word: string): Meaning =>
      this.meanings[Number(word.slice(this.nonce.length + 1, -1))] as Meaning;
    return text.split(this.pattern).flatMap((piece, index) => (index % 2 === 1 ? meaningOf(piece) : piece || []));
  }

  /** The expression for a text, or undefined if it has no placeholder. */
  codeOf(text: unknown): Code | undefined {
    if (typeof text !== 'string' || !this.pattern.test(text)) return undefined;
    const codes = this.split(text).map((piece) => (typeof piece === 'string' ? literal(piece) : piece.code));
    return codes.length === 1 ? codes[0] : codes.map(atom).join(' ~ ');
  }

  /** The text with a placeholder for each tag. In YAML, a tag that is a whole scalar takes the type of its text. */
  fill(parts: readonly Part[], isYaml: boolean, decide: Decide): string {
    const flat = flattened(parts, decide, undefined);
    let text = '';
    for (const [index, { part, loop }] of flat.entries()) {
      if ('text' in part) {
        text += part.text;
        continue;
      }
      const next = flat[index + 1]?.part;
      const line = text.slice(text.lastIndexOf('\n') + 1);
      const isScalar =
        isYaml &&
        /(:|^ *-) +$/.test(line) &&
        (next === undefined || ('text' in next && /^ *(\r?\n|$| #)/.test(next.text)));
      const printed = filter(part.print, 'string');
      if (isYaml && part.value !== undefined) text += ` ${this.add({ code: part.value, isTyped: true, loop })}`;
      else if (isScalar && FLAG.test(line)) text += String(decide(`${atom(printed)} == "true"`));
      else text += this.add({ code: isScalar ? `${printed} | fromYaml` : part.print, isTyped: isScalar, loop });
    }
    return text;
  }
}

type Leaf = Extract<Part, { text: string } | { print: Code }>;

/** Takes one branch of each condition, and one round of each loop. */
function flattened(parts: readonly Part[], decide: Decide, loop: string | undefined): { part: Leaf; loop?: string }[] {
  return parts.flatMap((part) => {
    if ('text' in part || 'print' in part) return [{ part, loop }];
    if (loop !== undefined) throw new Error('a range has a block within it');
    if ('if' in part) return flattened(decide(part.if) ? part.yes : part.no, decide, loop);
    return flattened(part.body, decide, `for ${part.for} in ${part.in}`);
  });
}
