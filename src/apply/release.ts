import type { RenderedObject } from '../api/object.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { Placement } from './plan/desired.ts';
import { planFor, type ApplyPlan } from './plan/plan.ts';

/** One render of an App, on its way into the cluster or in it. */
export interface Release {
  /** The same for the same files, values and spec. */
  id: string;
  rendered: readonly RenderedObject[];
  placement: Placement;
  plan: ApplyPlan;
  /** It has succeeded once, so from now on whatever differs is drift. */
  settled: boolean;
  /** A pass has been through all of it. */
  visited: boolean;
  /** Its timeout counts from here. */
  startedAt: number;
  /** Since when it may not go on, as while its source is down. */
  heldAt?: number;
  /** The UIDs of the objects that it pruned and that are not gone yet. */
  pruned: Set<string | undefined>;
  /** It has looked for leftovers in the scopes that no watch covers. */
  swept: boolean;
  /** It runs no hooks: an old migration would meet data that a newer one has changed. */
  isRollback?: boolean;
}

/** The time in which a release was not allowed to go on does not count towards its timeout. */
export function keepTime(release: Release, mayGoOn: boolean): void {
  if (!mayGoOn) release.heldAt ??= Date.now();
  if (!mayGoOn || release.heldAt === undefined) return;
  release.startedAt += Date.now() - Math.max(release.heldAt, release.startedAt);
  release.heldAt = undefined;
}

/** A release that has not started. Its id is the caller's to give. */
export async function releaseOf(
  rendered: readonly RenderedObject[],
  placement: Placement,
  discovery: Discovery,
): Promise<Omit<Release, 'id'>> {
  const plan = await planFor(rendered, placement, discovery, false);
  return { rendered, placement, plan, settled: false, visited: false, startedAt: 0, pruned: new Set(), swept: false };
}
