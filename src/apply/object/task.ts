import type { Deploy } from '../../api/record.ts';
import type { ServedResource } from '../../kube/discovery.ts';
import type { ApplyContext } from '../context.ts';
import type { TrackedObject } from '../live/tracked.ts';
import type { PlannedObject } from '../plan/plan.ts';
import type { Release } from '../release.ts';

/** What may be written: anything, only updates of existing objects, only corrections of drift, or nothing. */
export type WriteMode = 'all' | 'existing' | 'drift' | 'none';

export interface ApplyRequest {
  release: Release;
  /** Once its phase is Deployed, whatever differs from the release is drift. */
  deploy: Deploy;
  mode: WriteMode;
  mayPrune: boolean;
}

/** One object, and the means to write it. */
export interface Target {
  context: ApplyContext;
  planned: PlannedObject;
  resource: ServedResource;
  tracked: TrackedObject;
}

/** The work on one object of a release. */
export interface ObjectTask extends Target, ApplyRequest {}
