import { z } from 'zod';
import { isMap, valueAt, type JsonMap } from '../../../api/json.ts';

/** A note on a field that was not copied unchanged. A note never quotes the value, which may be secret. */
export interface Note {
  field: string;
  text: string;
  /** True if the App might deploy different objects than the old tool did, so that it must start paused. */
  pauses: boolean;
}

/** A field of another tool's object. Reads are tracked, so that every field that no converter read can be reported. */
export class Field {
  private readonly children = new Map<string | number, Field>();
  private isRead = false;

  constructor(
    private readonly value: unknown,
    private readonly notes: Note[],
    private readonly prefix = '',
    private readonly path: readonly (string | number)[] = [],
  ) {}

  get name(): string {
    return this.prefix + z.core.toDotPath(this.path);
  }

  get isSet(): boolean {
    return Array.isArray(this.value) ? this.value.length > 0 : (this.value ?? '') !== '';
  }

  at(key: string, ...deeper: string[]): Field {
    if (this.isSet && !isMap(this.value)) throw new Error(`${this.name} is not a map`);
    return deeper.reduce((field, next) => field.at(next), this.child(key));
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

  /** Marks the field as read, and returns its whole value. */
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

  /** Takes the child fields that have not been accessed yet. */
  rest(): JsonMap {
    const keys = this.keys().filter((key) => !this.children.has(key));
    return Object.fromEntries(keys.map((key) => [key, this.child(key).take()]));
  }

  /** Adds a note on the field, whether or not the field is set. */
  note(text: string, pauses = false): void {
    this.notes.push({ field: this.name, text, pauses });
  }

  /** Leaves out a field that does not affect which objects are deployed. */
  drop(why: string): void {
    if (this.take()) this.note(`is left out: ${why}`);
  }

  /** Leaves out a field that may affect which objects are deployed. */
  dropAndPause(why: string): void {
    if (this.take()) this.note(`is left out: ${why}`, true);
  }

  reportUnread(): void {
    if (this.isRead || !this.isSet) return;
    if (this.children.size === 0) return this.note('is left out: an App has nothing like it', true);
    const children = Array.isArray(this.value) ? this.items() : this.keys().map((key) => this.child(key));
    for (const child of children) child.reportUnread();
  }

  private child(key: string | number): Field {
    const value = valueAt(this.value, String(key));
    const child = this.children.get(key) ?? new Field(value, this.notes, this.prefix, [...this.path, key]);
    this.children.set(key, child);
    return child;
  }
}
