import type { RecordStore } from './context.ts';
import { withoutScopes, withScopes } from './scopes.ts';

/** The scopes that may hold objects of an App. A scope is saved before the first write to it, so no crash orphans an object. */
export class Inventory {
  /** An object of the App was found in a scope that was not listed, so other scopes may be missing too. */
  isIncomplete = false;
  /** Scopes that this process added, and in which none of its writes can have succeeded. */
  private readonly unwritten = new Set<string>();
  /** Scopes that were removed again, because every write to them was refused. */
  private readonly refused = new Set<string>();

  constructor(private readonly store: RecordStore) {}

  get scopes(): readonly string[] {
    return this.store.record.scopes;
  }

  isSaved(scope: string): boolean {
    return this.store.savedScopes.has(scope);
  }

  wasRefused(scope: string): boolean {
    return this.refused.has(scope);
  }

  /** Must be awaited before a write to any of the scopes. */
  async save(scopes: readonly string[]): Promise<void> {
    if (scopes.every((scope) => this.isSaved(scope))) return;
    const known = new Set(this.scopes);
    for (const scope of scopes) {
      if (!known.has(scope)) this.unwritten.add(scope);
      this.refused.delete(scope);
    }
    this.store.update(withScopes(this.store.record, scopes));
    await this.store.flush();
  }

  /** An existing object of the App was found in the scope. */
  markFound(scope: string): void {
    this.isIncomplete ||= this.unwritten.has(scope);
    this.markWritten(scope);
  }

  /** A write to the scope has succeeded, or may have. */
  markWritten(scope: string): void {
    this.unwritten.delete(scope);
    if (!this.isSaved(scope)) this.store.update(withScopes(this.store.record, [scope]));
  }

  /** Removes the scopes that nothing was written to, if they are no longer wanted or their writes failed. */
  removeUnwritten(wanted: ReadonlySet<string>, failed: ReadonlySet<string>): void {
    const removed = [...this.unwritten].filter((scope) => !wanted.has(scope) || failed.has(scope));
    this.remove(removed);
    for (const scope of removed) this.refused.add(scope);
    for (const scope of this.refused) if (!wanted.has(scope)) this.refused.delete(scope);
  }

  remove(scopes: readonly string[]): void {
    for (const scope of scopes) this.unwritten.delete(scope);
    if (scopes.length > 0) this.store.update(withoutScopes(this.store.record, new Set(scopes)));
  }
}
