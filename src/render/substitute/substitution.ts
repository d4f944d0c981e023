import { MAX_OUTPUT_LENGTH, MIB } from '../limits.ts';
import { costOf, OPERATORS } from './operators.ts';
import { partsOf, SubstitutionError, type Part } from './parse.ts';

export interface SubstitutionOptions {
  allowMissing?: boolean;
  /** The variables whose values are secret. */
  secretNames?: ReadonlySet<string>;
  /** Secret texts that the objects may hold. What looks like a variable in one may be part of a password. */
  secrets?: readonly string[];
}

/** Puts one set of variables into any number of texts, which share one limit. */
export class Substitution {
  /** What has been made of secret values. Masking would not know `${PASSWORD^^}` by the password alone. */
  readonly secretTexts = new Set<string>();
  /** How often a secret value has been read. */
  secretReads = 0;
  private budget = MAX_OUTPUT_LENGTH;

  constructor(
    private readonly variables: ReadonlyMap<string, string>,
    private readonly options: SubstitutionOptions = {},
  ) {}

  /** Equal to `flux envsubst`. Throws a SubstitutionError. */
  apply(text: string): string {
    return partsOf(text)
      .map((part) => this.evaluate(part))
      .join('');
  }

  spend(cost: number): void {
    this.budget -= cost;
    if (this.budget >= 0) return;
    const cause = `the variables read and write more than ${MAX_OUTPUT_LENGTH / MIB} MiB`;
    throw new SubstitutionError(cause, 'Use a long value less often, or split the App.', 'TooLarge');
  }

  private evaluate(part: Part): string {
    if (typeof part === 'string') return part;
    const { name, operator } = part;
    const secretReads = this.secretReads;
    const operands = part.operands.map((operand) => this.evaluate(operand));
    if (!this.variables.has(name) && operator !== 'default' && !this.options.allowMissing) {
      const isInSecret = this.options.secrets?.some((text) => text.includes(`{${name}`) || text.includes(`#${name}`));
      const shown = isInSecret ? '[redacted]' : name;
      const hint = `Give it a value or a default, write $\${${shown}} to keep the text, or set allowMissing.`;
      throw new SubstitutionError(`the variable ${shown} is not set`, hint, 'VariableNotSet');
    }
    const value = this.variables.get(name) ?? '';
    if (value !== '' && this.options.secretNames?.has(name)) this.secretReads++;
    this.spend(costOf(operator, value, operands));
    const result = OPERATORS[operator]?.(value, operands) ?? value;
    // A default is made of the manifest's own text and of results that are already listed.
    const isSecret =
      operator === 'default' ? this.options.secretNames?.has(name) && value : this.secretReads > secretReads;
    if (isSecret) this.secretTexts.add(result);
    return result;
  }
}
