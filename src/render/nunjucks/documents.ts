import { Type, type Schema } from 'js-yaml';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { KUBECTL_SCHEMA } from '../../api/yaml/schema.ts';
import { MAX_OUTPUT_LENGTH, MIB, tooLarge } from '../limits.ts';
import { isMeantAsObject } from '../manifests/objects.ts';
import type { LocatedDocument } from '../manifests/output.ts';
import { fileAndLine, templateFailure, type Site } from './errors.ts';
import { placeholder, placeholderPattern, printedText, SITE_MARKS, type Printed } from './guest/contract.ts';

/** Parses the output of templates. Values are inserted after parsing, so they cannot change the YAML's structure. */
export class DocumentReader {
  private readonly printed: Printed[] = [];
  private readonly placeholders: RegExp;
  private readonly schema: Schema;
  private budget = MAX_OUTPUT_LENGTH;

  constructor(
    private readonly nonce: string,
    private readonly sites: readonly Site[],
  ) {
    this.placeholders = placeholderPattern(nonce);
    const alone = new RegExp(`^${placeholder(nonce, '(\\d+)')}$`);
    // YAML applies implicit types only to bare scalars, which is exactly where a value should keep its type.
    const value = new Type('!value', {
      kind: 'scalar',
      resolve: (text: string | null) => alone.test(text ?? ''),
      construct: (text: string): unknown => {
        const printed = this.printedAt(alone.exec(text)?.[1]);
        return typeof printed === 'string' ? printed : JSON.parse(printed.json);
      },
    });
    const binary = new Type('tag:yaml.org,2002:binary', {
      kind: 'scalar',
      resolve: (text: string | null) => !text?.includes(nonce),
      construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
    });
    this.schema = KUBECTL_SCHEMA.extend({ implicit: [value], explicit: [binary] });
  }

  read(path: string, marked: string, printed: readonly Printed[]): LocatedDocument[] {
    for (const value of printed) this.printed.push(value);
    let valuesLength = 0;
    for (const [, index] of marked.matchAll(this.placeholders)) {
      valuesLength += printedText(this.printedAt(index))?.length ?? 0;
    }
    if (valuesLength > this.budget) throw printedTooLarge(path);

    const { text, locate } = this.unmarked(path, marked);
    const documents = parseYamlDocuments(text, path, {
      schema: this.schema,
      locate,
      extraLength: valuesLength,
      isUsed: isMeantAsObject,
    });
    return documents.map(({ value, line }) => {
      const origin = locate(line);
      const filled = this.filled(value, origin);
      if (typeof filled === 'string' && /\bapiVersion"?:/.test(filled)) {
        throw templateFailure(origin, 'this prints a manifest as one string', 'To have it read as YAML, add | safe.');
      }
      return { value: filled, origin };
    });
  }

  private printedAt(index: string | undefined): Printed {
    return this.printed[Number(index)] ?? '';
  }

  private unmarked(path: string, marked: string): { text: string; locate: (line: number) => string } {
    const siteOfLine: number[] = [];
    let last = -1;
    const lines = marked.split('\n').map((line, index) => {
      const before = last;
      const text = line.replace(SITE_MARKS, (_, site: string) => {
        siteOfLine[index] ??= Number(site);
        last = Number(site);
        return '';
      });
      siteOfLine[index] ??= before;
      return text;
    });
    const locate = (line: number): string => {
      const site = this.sites[siteOfLine[line - 1] ?? last];
      return site === undefined ? path : fileAndLine(site);
    };
    return { text: lines.join('\n'), locate };
  }

  private filled(value: unknown, where: string): unknown {
    if (typeof value === 'string') return this.filledText(value, where);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.filled(item, where));
    const entries = Object.entries(value).map(([key, item]) => [this.filledText(key, where), this.filled(item, where)]);
    const map = Object.fromEntries(entries) as object;
    if (Object.keys(map).length === entries.length) return map;
    throw templateFailure(where, 'a value makes a key appear twice in one map of this object');
  }

  private filledText(text: string, where: string): string {
    if (!text.includes(this.nonce)) return text;
    return text.replace(this.placeholders, (_, index: string) => {
      const inserted = printedText(this.printedAt(index));
      if (inserted === undefined) {
        throw templateFailure(where, 'a null value is part of a text in this object', 'Give it a default.');
      }
      this.budget -= inserted.length;
      if (this.budget < 0) throw printedTooLarge(where);
      return inserted;
    });
  }
}

function printedTooLarge(where: string): Error {
  return tooLarge(where, `the printed values add up to over ${MAX_OUTPUT_LENGTH / MIB} MiB`);
}
