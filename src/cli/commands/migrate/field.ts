import { z } from 'zod';
import { isMap, valueAt, type JsonMap } from '../../../api/json.ts';

/** Something that did not carry over as it was. It names fields and never their values, which may be secret. */
export interface Remark {
  field: string;
  text: string;
  /** The App might deploy other objects than the old tool did. */
  pauses: boolean;
}

/** A part of another tool's object. It knows what was read of it, so that no field is lost without a word. */
export class Field {
  private readonly children = new Map<string | number, Field>();
  private isRead = false;

  constructor(
    private readonly value: unknown,
    private readonly remarks: Remark[],
    private readonly prefix = '',
    private readonly path: readonly (string | number)[] = [],
  ) {}

  get name(): string {
    return this.prefix + z.core.toDotPath(this.path);
  }

  get isSet(): boolean {
    const { value } = this;
    return (value ?? '') !== '' && !(Array.isArray(value) && value.length === 0);
  }

  at(key: string, ...deeper: string[]): Field {
    if (this.isSet && !isMap(this.value)) throw new Error(`${this.name} is not a map`);
    const [next, ...rest] = deeper;
    return next === undefined ? this.child(key) : this.child(key).at(next, ...rest);
  }

  keys(): string[] {
    if (this.isSet && !isMap(this.value)) throw new Error(`${this.name} is not a map`);
    const keys = Object.keys(this.value ?? {});
    this.isRead ||= keys.length === 0;
    return keys;
  }

  items(): Field[] {
    if (!this.isSet) return [];
    if (!Array.isArray(this.value)) throw new Error(`${this.name} is not a list`);
    return this.value.map((_, index) => this.child(index));
  }

  /** All of it, to be copied as it is. */
  take(): unknown {
    this.isRead = true;
    return this.isSet ? this.value : undefined;
  }

  text(): string | undefined {
    const value = this.take();
    if (value === undefined || typeof value === 'string') return value;
    throw new Error(`${this.name} is not a string`);
  }

  requiredText(): string {
    const text = this.text();
    if (text === undefined) throw new Error(`${this.name} is missing`);
    return text;
  }

  flag(): boolean | undefined {
    const value = this.take();
    if (value === undefined || typeof value === 'boolean') return value;
    throw new Error(`${this.name} is neither true nor false`);
  }

  map(): JsonMap | undefined {
    return this.keys().length > 0 ? (this.take() as JsonMap) : undefined;
  }

  /** The fields that nothing has dealt with yet, to be copied as they are. */
  rest(): JsonMap {
    const keys = this.keys().filter((key) => !this.children.has(key));
    return Object.fromEntries(keys.map((key) => [key, this.child(key).take()]));
  }

  /** Says something of it, whether or not it is set. */
  remark(text: string, pauses = false): void {
    this.remarks.push({ field: this.name, text, pauses });
  }

  /** Leaves out a field that has no bearing on which objects are deployed. */
  drop(why: string): void {
    if (this.take()) this.remark(`is left out: ${why}`);
  }

  /** Leaves out a field that has. */
  lose(why: string): void {
    if (this.take()) this.remark(`is left out: ${why}`, true);
  }

  loseUnread(): void {
    if (this.isRead || !this.isSet) return;
    if (this.children.size === 0) return this.remark('is left out: an App has nothing like it', true);
    const children = Array.isArray(this.value) ? this.items() : this.keys().map((key) => this.child(key));
    for (const child of children) child.loseUnread();
  }

  private child(key: string | number): Field {
    const child =
      this.children.get(key) ??
      new Field(valueAt(this.value, String(key)), this.remarks, this.prefix, [...this.path, key]);
    this.children.set(key, child);
    return child;
  }
}
