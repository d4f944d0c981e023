import type { ServedResource } from '../../kube/discovery.ts';
import type { ApplyContext } from '../context.ts';
import type { TrackedObject } from '../live/tracked.ts';
import type { PlannedObject } from '../plan/plan.ts';
import type { Release } from '../release.ts';

/** What may be written: anything, changes to existing objects, corrections of drift, or nothing. */
export type WriteMode = 'all' | 'existing' | 'mend' | 'none';

/** One object, and the means to write it. */
export interface Target {
  context: ApplyContext;
  planned: PlannedObject;
  resource: ServedResource;
  tracked: TrackedObject;
}

/** The work on one object of a release. */
export interface Step extends Target {
  release: Release;
  mode: WriteMode;
}
