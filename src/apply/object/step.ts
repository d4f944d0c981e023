import type { ServedResource } from '../../kube/discovery.ts';
import type { Tracked } from '../live/tracked.ts';
import type { Pass } from '../pass.ts';
import type { Planned } from '../plan/plan.ts';
import type { Release } from '../release.ts';

/** What may be written: anything, changes to existing objects, corrections of drift, or nothing. */
export type WriteMode = 'all' | 'existing' | 'mend' | 'none';

/** One object, and the means to write it. */
export interface Target {
  pass: Pass;
  planned: Planned;
  resource: ServedResource;
  tracked: Tracked;
}

/** The work on one object of a release. */
export interface Step extends Target {
  release: Release;
  mode: WriteMode;
}
