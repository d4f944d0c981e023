import { idOf } from '../../api/object.ts';
import type { ApplyContext } from '../context.ts';
import type { Owned } from '../removal/find.ts';
import { nextHealthCheckAt } from './schedule.ts';

/** Watches terminating objects and running hooks, and ends the watches that nothing needs. Returns when to poll them. */
export async function followUntracked(
  { tracker, signal, syncPeriodMs }: ApplyContext,
  objects: readonly Owned[],
): Promise<number> {
  tracker.trim(
    await Promise.all(objects.map(({ resource, object }) => tracker.follow(resource, idOf(object).namespace, signal))),
  );
  // An object may have changed before its watch began, and a watch may be forbidden.
  const now = Date.now();
  const dueAtOf = ({ object: { metadata } }: Owned): number =>
    nextHealthCheckAt(
      Date.parse(metadata.deletionTimestamp ?? metadata.creationTimestamp ?? '') || now,
      now,
      syncPeriodMs,
    );
  return objects.reduce((dueAt, item) => Math.min(dueAt, dueAtOf(item)), Infinity);
}
