import type { FailureDetails } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import { isNewer } from '../../kube/versions.ts';
import { progressing, type Health } from '../health/verdict.ts';
import type { KindWatch } from './kind-watch.ts';
import type { Fight } from './schedule.ts';

/** What one look at an object found. */
export interface ObjectResult {
  health: Health;
  /** The cluster has been given the manifest, so there is nothing left to apply. */
  applied: boolean;
  failure?: FailureDetails;
  /** Drift that was left in place. */
  drift?: string;
  /** Another App took the object over. */
  yielded?: boolean;
  /** When to look again although the object has not changed. */
  recheckAt?: number;
}

const UNSEEN: ObjectResult = { health: progressing('it has not been applied yet'), applied: false };

/** What is remembered of one deployed object, so that it is read only after it changed. The object is not kept. */
export class TrackedObject {
  result = UNSEEN;
  /** The manifest and options that `finding` holds for. */
  basis: string | undefined;
  /** The manifest that the object last held, and the last release that saw it so. */
  delivered: { digest: string; release: string } | undefined;
  uid: string | undefined;
  version: string | undefined;
  /** When the object was made, by this machine's clock. */
  bornAt = 0;
  unhealthySince: number | undefined;
  /** For a Job that has not been seen to end: when it last ran, and was first found missing. */
  job: { runningAt: number; ttlMs: number; missedAt?: number } | undefined;
  /** Fields that differ from the manifest even after an apply, such as those that a webhook removes. */
  tolerated: readonly string[] | undefined;
  fight: Fight | undefined;
  /** The drift that is being corrected. A correction that fails halfway leaves no trace of who caused it. */
  mending: string | undefined;
  failures = 0;
  watch: KindWatch | undefined;

  private noticed: string | undefined;
  private epoch = 0;
  private checkedAt = 0;
  private looking = false;

  constructor(private readonly key: string) {}

  /** Returns whether that is news. */
  notice(version: string): boolean {
    this.noticed = version;
    return !this.looking && this.hasChanged();
  }

  begin(watch: KindWatch): void {
    this.basis = this.noticed = undefined;
    this.watch = watch;
    this.epoch = watch.epoch;
    this.looking = true;
  }

  saw(live: KubeObject | undefined, created = false): void {
    const { uid, resourceVersion, creationTimestamp = '' } = live?.metadata ?? {};
    // The timestamp is cut to seconds.
    if (uid !== this.uid) this.bornAt = Math.min(Date.now(), created ? Infinity : Date.parse(creationTimestamp) + 1000);
    this.uid = uid;
    this.version = resourceVersion;
  }

  /** A look that was cut short has no result, and leaves the object due. */
  end(result?: { basis: string; result: ObjectResult }): void {
    this.looking = false;
    this.checkedAt = Date.now();
    if (result !== undefined) ({ basis: this.basis, result: this.result } = result);
  }

  /** When the object must be read again. */
  dueAt(syncPeriodMs: number): number {
    if (this.basis === undefined || this.hasChanged()) return 0;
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
