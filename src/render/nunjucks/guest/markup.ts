import { placeholder, placeholderPattern, printedText, SITE_MARKS, TemplateError, type Printed } from './contract.ts';

/** The printed values. In the YAML, a placeholder stands for each. */
class PrintedValues {
  nonce = '';
  private readonly all: Printed[] = [];
  // Equal values share a placeholder, so that a value can name a YAML anchor.
  private readonly byString = new Map<string, string>();
  private readonly byJson = new Map<string, string>();
  private pattern: RegExp | undefined;
  private taken = 0;

  add(value: unknown): string {
    if (typeof value !== 'string') return this.addJson(jsonOf(value));
    return this.byString.get(value) ?? this.remember(this.byString, value, value);
  }

  addJson(json: string): string {
    return this.byJson.get(json) ?? this.remember(this.byJson, json, { json });
  }

  fill(yaml: string): string {
    this.pattern ??= placeholderPattern(this.nonce);
    return yaml.replace(this.pattern, (_, index: string) => printedText(this.all[Number(index)] ?? '') ?? 'null');
  }

  takeNew(): Printed[] {
    const fresh = this.all.slice(this.taken);
    this.taken = this.all.length;
    return fresh;
  }

  private remember(known: Map<string, string>, key: string, printed: Printed): string {
    const word = placeholder(this.nonce, this.all.push(printed) - 1);
    known.set(key, word);
    return word;
  }
}

export const printedValues = new PrintedValues();

/** YAML that a template wrote, such as a macro's result. It prints as YAML, and is plain text for any other use. */
export class Markup {
  constructor(readonly yaml: string) {}

  toString(): string {
    return printedValues.fill(this.yaml.replace(SITE_MARKS, ''));
  }

  toJSON(): string {
    return this.toString();
  }
}

export function plain(value: unknown): unknown {
  return value instanceof Markup ? value.toString() : value;
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function textOf(value: unknown): string {
  if (value === null) throw new TemplateError('thrown', 'null cannot be part of a text');
  return typeof value === 'string' || value instanceof Markup ? value.toString() : jsonOf(value);
}

/** Refuses what JSON would quietly drop or turn into null. */
export function jsonOf(value: unknown, indent?: number): string {
  return typeof value === 'object' ? JSON.stringify(value, checked, indent) : JSON.stringify(checked('', value));
}

function checked(_key: string, item: unknown): unknown {
  if (item === undefined) throw new TemplateError('thrown', 'one of its items is missing');
  if (typeof item === 'function') throw new TemplateError('thrown', 'this is a macro or function, so add ()');
  if (typeof item === 'number' && !Number.isFinite(item)) throw new TemplateError('thrown', 'this gives no number');
  return item;
}

/** As in Helm and Jinja, an empty list or map is false. */
export function truthy(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return isMap(value) ? Object.keys(value).length > 0 : Boolean(plain(value));
}
