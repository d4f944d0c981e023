import { canonicalJson } from '../api/json.ts';
import type { DeployRecord, RunRecord, SteeringRecord } from '../api/record.ts';
import { withoutScopes, withScopes } from './scopes.ts';

export type JobRecord = NonNullable<DeployRecord['jobs']>[string];

export interface RecordStore {
  /** As last seen on the App. Undefined also if the App has lost its finalizer. */
  stored: DeployRecord | undefined;
  /** Writes the record and the finalizer. */
  save(record: DeployRecord): Promise<void>;
}

/** Keeps an App's record ahead of its writes: no object is made in a scope that the App does not name yet. */
export class Inventory {
  /** An object of the App was found where the record knew of none, so it may have others that are not recorded. */
  isIncomplete = false;
  private record: DeployRecord | undefined;
  private store: RecordStore | undefined;
  /** What the App is known to hold. Undefined after a write whose outcome is unknown. */
  private saved: { text: string; scopes: ReadonlySet<string> } | undefined;
  private uncertain = false;
  private saving: Promise<void> = Promise.resolve();
  /** Scopes that this process added, and in which no write of its can have landed. */
  private readonly untouched = new Set<string>();
  /** Scopes that were dropped again, because every write to them was refused. */
  private readonly refused = new Set<string>();

  /** Starts a pass. What memory holds is added, since `kubectl replace` wipes annotations. */
  open(record: DeployRecord, store: RecordStore): void {
    const jobs = { ...record.jobs, ...this.record?.jobs };
    const runs = { ...record.runs, ...this.record?.runs };
    const { deleteHooks, deploys, hold, handled, forced } = this.record ?? record;
    const own = { deleteHooks, deploys, hold, handled, forced };
    this.record = { ...withScopes(record, this.scopes), jobs: unlessEmpty(jobs), runs: unlessEmpty(runs), ...own };
    this.store = store;
    this.remember(this.uncertain ? undefined : store.stored);
  }

  get scopes(): readonly string[] {
    return this.record?.scopes ?? [];
  }

  get closing(): boolean {
    return this.record?.closing ?? false;
  }

  covers(scope: string): boolean {
    return this.saved?.scopes.has(scope) ?? false;
  }

  wasRefused(scope: string): boolean {
    return this.refused.has(scope);
  }

  async cover(scopes: readonly string[]): Promise<void> {
    if (scopes.every((scope) => this.covers(scope))) return;
    const known = new Set(this.scopes);
    for (const scope of scopes) {
      if (!known.has(scope)) this.untouched.add(scope);
      this.refused.delete(scope);
    }
    this.change((record) => withScopes(record, scopes));
    await this.flush();
  }

  found(scope: string): void {
    this.isIncomplete ||= this.untouched.has(scope);
    this.touch(scope);
  }

  /** The scope holds an object of the App, or may. */
  touch(scope: string): void {
    this.untouched.delete(scope);
    if (!this.covers(scope)) this.change((record) => withScopes(record, [scope]));
  }

  /** Drops the scopes that nothing was written to, if they are not wanted any more or their writes failed. */
  dropUntouched(isWanted: (scope: string) => boolean, failed: ReadonlySet<string>): void {
    const dropped = [...this.untouched].filter((scope) => !isWanted(scope) || failed.has(scope));
    this.forget(dropped);
    for (const scope of dropped) this.refused.add(scope);
    for (const scope of this.refused) if (!isWanted(scope)) this.refused.delete(scope);
  }

  forget(scopes: readonly string[]): void {
    for (const scope of scopes) this.untouched.delete(scope);
    if (scopes.length > 0) this.change((record) => withoutScopes(record, new Set(scopes)));
  }

  job(key: string): JobRecord | undefined {
    return this.record?.jobs?.[key];
  }

  noteJob(key: string, job: JobRecord): void {
    this.change((record) => ({ ...record, jobs: { ...record.jobs, [key]: job } }));
  }

  keepJobs(isWanted: (key: string) => boolean): void {
    const jobs = Object.entries(this.record?.jobs ?? {}).filter(([key]) => isWanted(key));
    this.change((record) => ({ ...record, jobs: unlessEmpty(Object.fromEntries(jobs)) }));
  }

  run(slot: string): RunRecord | undefined {
    return this.record?.runs?.[slot];
  }

  noteRun(slot: string, run: RunRecord): Promise<void> {
    this.change((record) => ({ ...record, runs: { ...record.runs, [slot]: run } }));
    return this.flush();
  }

  forgetRuns(slots: readonly string[]): void {
    const runs = Object.entries(this.record?.runs ?? {}).filter(([slot]) => !slots.includes(slot));
    this.change((record) => ({ ...record, runs: unlessEmpty(Object.fromEntries(runs)) }));
  }

  get deleteHooks(): string | undefined {
    return this.record?.deleteHooks;
  }

  noteDeleteHooks(deleteHooks: string | undefined): Promise<void> {
    this.change((record) => ({ ...record, deleteHooks }));
    return this.flush();
  }

  get steering(): SteeringRecord {
    return this.record ?? {};
  }

  noteSteering(change: SteeringRecord): void {
    this.change((record) => ({ ...record, ...change }));
  }

  startClosing(): Promise<void> {
    this.change((record) => ({ ...record, closing: true }));
    return this.flush();
  }

  /** Writes the record if the App holds another. */
  flush(): Promise<void> {
    const save = async (): Promise<void> => {
      const { record, store } = this;
      if (record === undefined || store === undefined || canonicalJson(record) === this.saved?.text) return;
      const isBlank =
        record.scopes.length === 0 && !record.runs && !record.deleteHooks && !record.deploys && !record.handled;
      if (isBlank && this.saved === undefined && !this.uncertain) return;
      this.uncertain = true;
      await store.save(record).catch((error: unknown) => {
        this.remember(undefined);
        throw error;
      });
      this.uncertain = false;
      this.remember(record);
    };
    this.saving = this.saving.then(save, save);
    return this.saving;
  }

  private remember(record: DeployRecord | undefined): void {
    this.saved = record && { text: canonicalJson(record), scopes: new Set(record.scopes) };
  }

  private change(edit: (record: DeployRecord) => DeployRecord): void {
    if (this.record !== undefined) this.record = edit(this.record);
  }
}

function unlessEmpty<T extends object>(map: T): T | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}
