// Keeps the digests in a record keyed, and comparable with those of the key that the agent has now. All of it is pure.
import { haveDifferentKeys, isKeyed, type Key } from './key.ts';
import type { Deploy, DeployRecord, JobRecord } from './record.ts';

type Identity = Pick<Deploy, 'release' | 'files' | 'inputs' | 'externalInputs'>;

/** Whether Towline 0.1, which had no key, wrote this id of a release. */
export function isUnkeyedId(id: string | undefined): id is string {
  return /^[0-9a-f]{32}$/.test(id ?? '');
}

/** Keys every digest of a record of Towline 0.1. `waiting` is the id of the release that waited at a gate. */
export function withKeyedDigests(record: DeployRecord, waiting: string | undefined, key: Key): DeployRecord {
  const keyed = <T extends string | undefined>(digest: T): T => (digest ? (key.keyed(digest) as T) : digest);
  const keyedIdentity = <T extends Identity>(item: T): T => ({
    ...item,
    release: keyed(item.release),
    files: keyed(item.files),
    inputs: keyed(item.inputs),
    externalInputs: keyed(item.externalInputs),
  });
  const { deploys, hold, forced, jobs } = record;
  const id = waiting ?? forced;
  return {
    ...withHookIds(record, keyed),
    deploys: deploys?.map(keyedIdentity),
    hold: hold && keyedIdentity(hold),
    forced: keyed(forced),
    pending: id === undefined ? undefined : { id: keyed(id) },
    jobs: jobs && mapValues(jobs, (job) => ({ ...job, digest: keyed(job.digest) })),
    unmigrated: deploys && ['renders', 'hooks'],
  };
}

/**
 * Gives the hooks' progress and the Jobs the digests that a release has for the same content, so that nothing runs again
 * because a digest is keyed, or no longer is. `isCurrent`: it is the current deploy's release, which the digests of a
 * lost key stand for too.
 */
export function withDigestsOf(
  record: DeployRecord,
  release: { change: string | undefined; digestOf(objectKey: string): string | undefined },
  { key, isCurrent }: { key: Key; isCurrent: boolean },
): DeployRecord {
  const { change } = release;
  const jobOf = (job: JobRecord, objectKey: string): JobRecord => {
    const digest = release.digestOf(objectKey);
    if (digest === undefined || (digest === job.digest && !job.isOutdated)) return job;
    const hasLostKey = isKeyed(job.digest) && haveDifferentKeys(job.digest, key.keyed(digest));
    const isSame = hasLostKey ? isCurrent && !job.isOutdated : key.areSame(job.digest, digest);
    return isSame ? { ...job, digest, isOutdated: undefined } : { ...job, isOutdated: true };
  };
  const withIds = withHookIds(record, (id) => (change !== undefined && key.areSame(id, change) ? change : id));
  // Towline 0.1 did not record the change, and after a lost key it could not be worked out again.
  const deploys = record.deploys?.map((deploy, index) =>
    isCurrent && index === 0 && change !== undefined ? { ...deploy, change } : deploy,
  );
  return { ...withIds, deploys, jobs: record.jobs && mapValues(record.jobs, jobOf) };
}

/** The hooks of a deploy have the change as their id. A plan has its request, which is no digest. */
function withHookIds(record: DeployRecord, change: (id: string) => string): DeployRecord {
  const runs =
    record.runs &&
    mapValues(record.runs, (run, slot) =>
      slot !== 'plan' && (isUnkeyedId(run.id) || isKeyed(run.id)) ? { ...run, id: change(run.id) } : run,
    );
  return { ...record, runs };
}

function mapValues<T>(map: Record<string, T>, change: (value: T, name: string) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(map).map(([name, value]) => [name, change(value, name)]));
}
