// Reads `${NAME}` and its other forms by the grammar of `flux envsubst`, which is narrower than a shell's.
import { countNewlines } from '../../api/yaml/split.ts';

export const MAX_NESTING = 32;

const NAME = /[\p{L}\p{Nd}_]+/uy;
const DEFAULT = /:[-=?+]|=/y;
/** Runs of text. Each ends before a `${`, unless an escape has taken its `$`. A group is an escaped character. */
const TEXT = {
  top: /[^$]+|\$(\$)|\$(?!\{)/y,
  offset: /[^$:}]+|\$(?!\{)/y,
  word: /[^$}]+|\$(?!\{)/y,
  search: /[^$\\/]+|\$(\$)|\\([\\/])?|\$(?!\{)/y,
  replacement: /[^$\\}]+|\$(\$)|\\([\\/])?|\$(?!\{)/y,
};

export interface Expression {
  name: string;
  /** As written, such as `##`. It is `length` for `${#NAME}`, `default` for all forms that give one, and empty for none. */
  operator: string;
  operands: Part[];
}

export type Part = string | Expression;

/** Its message never quotes a value or the text around a variable, as either may be secret. */
export class SubstitutionError extends Error {
  constructor(
    message: string,
    readonly hint?: string,
    readonly reason = 'InvalidSubstitution',
  ) {
    super(message);
  }
}

export function partsOf(text: string): Part[] {
  return new Parser(text).parts();
}

class Parser {
  private at = 0;
  private depth = 0;
  /** Where the last expression began. */
  private opened = 0;

  constructor(private readonly text: string) {}

  parts(): Part[] {
    const parts: Part[] = [];
    while (this.at < this.text.length) parts.push(this.part('top'));
    return parts;
  }

  /** One expression, or the text up to the next one. */
  private part(kind: keyof typeof TEXT): Part {
    if (this.take(/\$\{/y)) return this.expression();
    let text = '';
    for (let run = this.take(TEXT[kind]); run !== ''; run = this.take(TEXT[kind])) text += run;
    if (text === '') throw this.malformed();
    return text;
  }

  private expression(): Expression {
    if (++this.depth > MAX_NESTING) {
      throw new SubstitutionError(`variables are nested more than ${MAX_NESTING} deep`, undefined, 'TooLarge');
    }
    this.opened = this.at;
    const isLength = this.take(/#/y) !== '';
    const name = this.take(NAME);
    if (name === '') throw this.malformed();
    const [operator, ...operands] = isLength ? ['length'] : this.operation();
    if (!this.take(/\}/y)) throw this.malformed();
    this.depth--;
    return { name, operator, operands };
  }

  private operation(): [string, ...Part[]] {
    const isClosed = (): boolean => this.text[this.at] === '}';
    if (this.take(DEFAULT)) {
      const operation: [string, ...Part[]] = ['default'];
      while (!isClosed()) operation.push(this.part('word'));
      return operation;
    }
    const operator = this.take(/:(?=[ -~\s])|[,^]{1,2}|##?|%%?|\/[/#%]?/y);
    if (/^[#%]/.test(operator)) return [operator, this.part('word')];
    if (operator === ':') {
      const offset = this.part('offset');
      return this.take(/:+/y) ? [operator, offset, this.part('word')] : [operator, offset];
    }
    if (!operator.startsWith('/')) return [operator];
    const search = this.part('search');
    if (!this.take(/\/+/y)) throw this.malformed();
    return isClosed() ? [operator, search] : [operator, search, this.part('replacement')];
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const [found = '', dollar, escaped] = pattern.exec(this.text) ?? [];
    this.at += found.length;
    return dollar ?? escaped ?? found;
  }

  /** Names no variable, since what follows a `${` may be part of a password. */
  private malformed(): SubstitutionError {
    const line = this.text.includes('\n') ? ` on line ${countNewlines(this.text.slice(0, this.opened)) + 1}` : '';
    const cause = `a \${${line} is not closed, or has an unknown form`;
    return new SubstitutionError(cause, 'To keep a ${ as it is, write $${.');
  }
}
