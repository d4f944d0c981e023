import type { App } from '../api/app.ts';
import { ANNOTATION, annotationOf, FINALIZER } from '../api/marks.ts';
import { deploysFromStatus } from '../api/record-migration.ts';
import { recordOf, type DeployRecord } from '../api/record.ts';
import type { RecordStore } from '../apply/context.ts';
import { recordForTarget, withScopes } from '../apply/scopes.ts';
import { Sequence } from '../host/concurrency.ts';
import { Superseded, type AppWriter } from './app-writer.ts';
import { recordText } from './observe/record-size.ts';

/** The only code that writes an App's record. It keeps the record in memory between runs. */
export class StateStore implements RecordStore {
  record: DeployRecord;
  savedScopes: ReadonlySet<string> = new Set();
  /** The annotation as it is in the cluster. Undefined if the App lacks it or the finalizer. */
  private saved: string | undefined;
  /** The last write failed, and may have taken effect or not. */
  private isUncertain = false;
  /** The annotation as it was first read, until this store may have written one. */
  private initial: string | undefined;
  private readonly writes = new Sequence();

  constructor(
    private app: App,
    private readonly target: string,
    private writer: AppWriter,
  ) {
    const stored = recordOf(app);
    this.record = { deploys: stored ? undefined : deploysFromStatus(app), ...recordForTarget(stored, target) };
    this.initial = annotationOf(app, ANNOTATION.record) ?? '';
  }

  /** Whether the record was read just before another agent's last write, as can happen when an App changes shards. */
  isOutdatedBy(app: App): boolean {
    const text = annotationOf(app, ANNOTATION.record);
    return this.initial !== undefined && text !== undefined && text !== this.initial;
  }

  /** Starts a run. If `kubectl replace` has removed the annotation, the record in memory is written back. */
  open(app: App, writer: AppWriter): void {
    const text = annotationOf(app, ANNOTATION.record);
    const isIntact = !this.isUncertain && text !== undefined && app.metadata.finalizers?.includes(FINALIZER);
    this.app = app;
    this.writer = writer;
    if (isIntact && text === this.saved) return;
    const { scopes } = recordForTarget(recordOf(app), this.target);
    this.record = withScopes(this.record, scopes);
    this.saved = isIntact ? text : undefined;
    this.savedScopes = new Set(isIntact ? scopes : []);
  }

  update(change: Partial<DeployRecord>): void {
    this.record = { ...this.record, ...change };
  }

  /** Writes the record, and with it the finalizer, unless the App has both already or there is nothing to remember. */
  flush(): Promise<void> {
    return this.writes.run(async () => {
      const { scopes, deploys, runs, answered, pending, deleteHooks } = this.record;
      const text = recordText(this.record, this.app);
      const isBlank = scopes.length === 0 && !(deploys ?? runs ?? answered ?? pending ?? deleteHooks);
      if (text === this.saved || (isBlank && this.saved === undefined && !this.isUncertain)) return;
      try {
        await this.writer.patch('record what it deploys', ({ finalizers = [] }) => ({
          annotations: { [ANNOTATION.record]: text },
          finalizers: [...new Set([...finalizers, FINALIZER])],
        }));
      } catch (error) {
        if (!(error instanceof Superseded)) this.initial = undefined;
        this.isUncertain = true;
        this.saved = undefined;
        this.savedScopes = new Set();
        throw error;
      }
      this.initial = undefined;
      this.isUncertain = false;
      this.saved = text;
      this.savedScopes = new Set(scopes);
    });
  }
}
