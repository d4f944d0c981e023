import type { App } from '../../api/app.ts';
import type { Definition, Instance, Revision } from '../../api/definition.ts';
import type { FailureDetails } from '../../api/failure.ts';
import type { JsonMap } from '../../api/json.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { Informer } from '../../kube/informer.ts';
import type { Validator } from './validate.ts';

/** An instance, with the controller's in-memory state for it. */
export interface CachedInstance {
  key: string;
  /** The name of its definition. */
  definition: string;
  instance: Instance;
  informer: Informer<Instance>;
  /** The App that was just created, until the App informer has it. */
  created?: { app: App; at: number };
  /** The last reconcile could not write the instance's App, so a rollout skips the instance. */
  blocked?: boolean;
  /** The values of `statusFields`, and a digest of what they were computed from. */
  projected?: { digest: string; fields: JsonMap };
}

export function isAppOf({ key }: CachedInstance, app: App | undefined): boolean {
  return app !== undefined && annotationOf(app, ANNOTATION.instance) === key;
}

/** A definition of this shard, with the controller's in-memory state for it. */
export class ServedDefinition {
  /** The accepted revisions of the template, newest first. */
  revisions: Revision[];
  /** The accepted schema, for a definition without a crd. */
  schema: JsonMap | undefined;
  validator: Validator | undefined;
  /** The generation that was last accepted or rejected. Clearing it forces another check. */
  checkedGeneration: number | undefined;
  /** Until the first check, `revisions` comes from the status and may be out of date. */
  wasChecked = false;
  failure: FailureDetails | undefined;
  /** The generation of the CRD when the agent last checked or wrote it. */
  crdGeneration: number | undefined;
  /** Whether it was deleted with `--cascade=orphan`, once that has been looked up. */
  isOrphaning: boolean | undefined;
  /** See `RolloutStep`. */
  admitted: ReadonlyMap<string, boolean> = new Map();

  constructor(public definition: Definition) {
    this.revisions = definition.status?.revisions ?? [];
    this.schema = definition.status?.acceptedSchema;
  }
}
