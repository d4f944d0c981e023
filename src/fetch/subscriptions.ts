/** A source or a generator, for as long as its entry in the App and what that refers to stay the same. */
export interface Polled {
  /** Looks for a change now. Never rejects. */
  poll(): Promise<void>;
  close(): void;
}

/** What is polled for each subscriber. */
export class Subscriptions<T extends Polled> {
  private readonly bySubscriber = new Map<string, { inputs: string; entries: T[] }>();

  of(subscriber: string): T[] {
    return this.bySubscriber.get(subscriber)?.entries ?? [];
  }

  /** Opens the entries again only if `inputsOf` gives other text than at the last call. */
  subscribe(subscriber: string, inputsOf: () => string, open: () => T[]): T[] {
    try {
      const inputs = inputsOf();
      const known = this.bySubscriber.get(subscriber);
      if (known?.inputs === inputs) return known.entries;
      const entries = open();
      this.unsubscribe(subscriber);
      this.bySubscriber.set(subscriber, { inputs, entries });
      return entries;
    } catch (error) {
      // Polling must not go on with the old spec or credentials.
      this.unsubscribe(subscriber);
      throw error;
    }
  }

  unsubscribe(subscriber: string): void {
    closeAll(this.of(subscriber));
    this.bySubscriber.delete(subscriber);
  }

  close(): void {
    for (const subscriber of this.bySubscriber.keys()) this.unsubscribe(subscriber);
  }
}

/** Opens all of the entries or none. */
export function openAll<S, T extends Polled>(specs: readonly S[], open: (spec: S, index: number) => T): T[] {
  const entries: T[] = [];
  try {
    for (const [index, spec] of specs.entries()) entries.push(open(spec, index));
  } catch (error) {
    closeAll(entries);
    throw error;
  }
  return entries;
}

export function closeAll(entries: readonly Polled[]): void {
  for (const entry of entries) entry.close();
}
