import type { FailureDetails } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import { isNewer } from '../../kube/versions.ts';
import { progressing, type Health } from '../health/verdict.ts';
import type { KindWatch } from './kind-watch.ts';
import type { DriftBackoff } from './schedule.ts';

/** The result of syncing one object. */
export interface ObjectResult {
  health: Health;
  /** The cluster has been given the manifest, so there is nothing left to apply. */
  applied: boolean;
  failure?: FailureDetails;
  /** Drift that was left in place. */
  drift?: string;
  /** The object is not the App's: another App took it over, or its manifest leaves it out. */
  yielded?: boolean;
  /** When to read it again although the object has not changed. */
  recheckAt?: number;
}

const UNSEEN: ObjectResult = { health: progressing('it has not been applied yet'), applied: false };

/** What is remembered of one deployed object, so that it is read only after it changed. The object is not kept. */
export class TrackedObject {
  result = UNSEEN;
  /** Stands for the manifest and options that `result` is valid for. */
  cacheKey: string | undefined;
  /** The digest of the manifest that the object last had, and the number of the last deploy that found it so. */
  applied: { digest: string; deploy: number } | undefined;
  uid: string | undefined;
  version: string | undefined;
  /** When the object was created, by the agent's clock. */
  createdAt = 0;
  unhealthySince: number | undefined;
  /** For a Job that has not been seen to end: when it last ran. */
  job: { runningAt: number } | undefined;
  /** Fields that differ from the manifest even after an apply, such as those that a webhook removes. */
  tolerated: readonly string[] | undefined;
  /** Digests of the entries that controllers had in its shared lists and maps. A hand edit erases who wrote them. */
  sharedEntries: readonly string[] | undefined;
  backoff: DriftBackoff | undefined;
  /** The drift that is being corrected. It is remembered, since a correction that fails halfway erases who caused it. */
  correcting: string | undefined;
  failures = 0;
  watch: KindWatch | undefined;

  private noticed: string | undefined;
  private epoch = 0;
  private checkedAt = 0;
  private isSyncing = false;

  constructor(private readonly key: string) {}

  /** Takes a version from the watch. Returns whether the object must be read again. */
  notice(version: string): boolean {
    this.noticed = version;
    return !this.isSyncing && this.hasChanged();
  }

  begin(watch: KindWatch): void {
    this.cacheKey = this.noticed = undefined;
    this.watch = watch;
    this.epoch = watch.epoch;
    this.isSyncing = true;
  }

  saw(live: KubeObject | undefined, created = false): void {
    const { uid, resourceVersion, creationTimestamp = '' } = live?.metadata ?? {};
    // The timestamp is cut to seconds.
    if (uid !== this.uid)
      this.createdAt = Math.min(Date.now(), created ? Infinity : Date.parse(creationTimestamp) + 1000);
    this.uid = uid;
    this.version = resourceVersion;
  }

  /** A sync that was aborted has no result, and leaves the object due. */
  end(result?: { cacheKey: string; result: ObjectResult }): void {
    this.isSyncing = false;
    this.checkedAt = Date.now();
    if (result !== undefined) ({ cacheKey: this.cacheKey, result: this.result } = result);
  }

  /** When the object must be read again. */
  dueAt(syncPeriodMs: number): number {
    if (this.cacheKey === undefined || this.hasChanged()) return 0;
    const polled = this.watch?.state !== 'live' || this.result.yielded;
    return Math.min(this.result.recheckAt ?? Infinity, polled ? this.checkedAt + syncPeriodMs : Infinity);
  }

  private hasChanged(): boolean {
    if (this.noticed !== undefined && isNewer(this.noticed, this.version)) return true;
    if (this.watch === undefined || this.epoch === this.watch.epoch) return false;
    if (this.watch.versionOf(this.key) !== this.version) return true;
    this.epoch = this.watch.epoch;
    return false;
  }
}
