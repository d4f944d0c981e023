import type { Discovery } from '../kube/discovery.ts';
import { planFor, type ApplyPlan, type PlanInput } from './plan/plan.ts';

/** One render of an App, planned for a cluster. */
export interface Release extends PlanInput {
  plan: ApplyPlan;
  /** The keys of the objects that a chart looked up by name and found. This release does not prune them. */
  lookedUp: readonly string[];
  /** The fields that come out differently in each render, by the index of their object. */
  varying?: readonly { index: number; path: string[]; isCarried?: true }[];
  /** The deploy's own render was lost or never stored, and this one, from the same inputs, may have other random values. */
  isRebuilt?: boolean;
  /** For a parent: the tags of all the objects that it drops from the release before, and of those of closed pull requests. */
  departures?: { all?: string; closed?: string };
  /** What this process has done with the release so far. It is lost at a restart. */
  progress: {
    /** Every object has been looked at once. */
    visited: boolean;
    /** The scopes that no watch covers have been searched for objects to prune. */
    hasListedScopes: boolean;
    /** The UIDs of pruned objects that are still terminating. */
    pruned: Set<string | undefined>;
    /** The objects that are not rendered and yet not pruned: the scope of each, by its key. */
    retained: Map<string, string>;
    /** All that is left to prune waits for approval under this `pruneLimit`, and need not be read again until then. */
    unapproved?: { limit: number | string | undefined; until: number };
  };
}

export async function planRelease<T extends Omit<Release, 'plan' | 'progress'>>(
  input: T,
  discovery: Discovery,
): Promise<T & Release> {
  const plan = await planFor(input, discovery);
  return {
    ...input,
    plan,
    progress: { visited: false, hasListedScopes: false, pruned: new Set(), retained: new Map() },
  };
}
