import type { App } from '../../api/app.ts';
import type { Definition, Instance, Revision } from '../../api/definition.ts';
import type { FailureDetails } from '../../api/failure.ts';
import type { JsonMap } from '../../api/json.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { Informer } from '../../kube/informer.ts';
import type { Validator } from './validate.ts';

/** What is remembered of one instance. */
export interface CachedInstance {
  key: string;
  /** The name of its definition. */
  definition: string;
  instance: Instance;
  informer: Informer<Instance>;
  /** The App that was just made for it, until the watch brings it. */
  created?: { app: App; at: number };
  /** Its definition does not let it in, so its App stays as it is. */
  blocked?: boolean;
  /** Its `statusFields`, and what they were read from. */
  projected?: { digest: string; fields: JsonMap };
}

export function isAppOf({ key }: CachedInstance, app: App | undefined): boolean {
  return app !== undefined && annotationOf(app, ANNOTATION.instance) === key;
}

/** What is remembered of one definition that this agent serves. */
export class ServedDefinition {
  /** Those that were accepted, the newest first. */
  revisions: Revision[];
  /** Without a crd: the schema that was accepted. */
  schema: JsonMap | undefined;
  validator: Validator | undefined;
  /** The generation that was last accepted or refused, until something calls for another look. */
  checkedGeneration: number | undefined;
  /** Before that, the revisions from its status may be out of date. */
  wasChecked = false;
  failure: FailureDetails | undefined;
  /** The generation of its CRD that the agent last saw as it should be. */
  crdGeneration: number | undefined;
  admitted: ReadonlyMap<string, boolean> = new Map();

  constructor(public definition: Definition) {
    this.revisions = definition.status?.revisions ?? [];
    this.schema = definition.status?.acceptedSchema;
  }
}
