const MIN_ENTRY_LENGTH = 1024;

/**
 * Caches what texts compile to, and is cleared when they add up to `maxLength`. A timeout can stop a worker between any
 * two statements, which a plain Map survives and an LRU cache's linked list might not.
 */
export class Memo<Value> {
  private readonly values = new Map<string, Value>();
  private length = 0;

  constructor(private readonly maxLength: number) {}

  get(text: string, compute: () => Value): Value {
    const known = this.values.get(text);
    if (known !== undefined) return known;
    const value = compute();
    if (text.length > this.maxLength) return value;
    if (this.length + text.length > this.maxLength) {
      this.values.clear();
      this.length = 0;
    }
    this.length += Math.max(text.length, MIN_ENTRY_LENGTH);
    this.values.set(text, value);
    return value;
  }
}
