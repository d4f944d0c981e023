import { appKey, type App } from '../../api/app.ts';
import {
  originOf,
  type Definition,
  type DefinitionStatus,
  type Instance,
  type Revision,
} from '../../api/definition.ts';
import type { FailureDetails } from '../../api/failure.ts';
import type { JsonMap } from '../../api/json.ts';
import type { Condition } from '../../api/status.ts';
import { nextStatus, type Outcome } from '../../app/status/status.ts';
import { hasCondition } from './backing.ts';
import type { RolloutStep } from './rollout.ts';

const MAX_REVISIONS = 4;

interface DefinitionObservation {
  failure: FailureDetails | undefined;
  entries: readonly { instance: Instance; app: App | undefined }[];
  revisions: readonly Revision[];
  acceptedSchema: JsonMap | undefined;
  rollout: RolloutStep | undefined;
}

/** The newest revision, and the revisions that Apps still use. */
export function revisionsInUse(revisions: readonly Revision[], entries: readonly { app?: App }[]): Revision[] {
  const used = new Set(entries.map(({ app }) => app && originOf(app).revision));
  return revisions.filter(({ id }, index) => index === 0 || used.has(id)).slice(0, MAX_REVISIONS);
}

export function nextDefinitionStatus(definition: Definition, seen: DefinitionObservation, now: Date): DefinitionStatus {
  const { entries, revisions, acceptedSchema } = seen;
  const { generation = 0 } = definition.metadata;
  const ready = entries.filter(({ instance }) => hasCondition(instance, 'Ready'));
  const updated = entries.filter(({ app }) => app !== undefined && originOf(app).revision === revisions[0]?.id);
  const instancesUpdated = `${updated.length}/${entries.length}`;
  const outcome = outcomeOf(definition, seen, instancesUpdated);
  const previous = { conditions: definition.status?.conditions };
  const { conditions = [], friendlyDescription } = nextStatus(previous, { generation, outcome }, (text) => text, now);
  const { crd } = definition.spec;
  const served = { reason: 'Served', message: `Serving ${crd ? `${crd.name}.${crd.apiGroup}` : 'PredefinedApps'}` };
  const succeeded = outcome.phase === 'ReconcileSucceeded';
  const status = {
    observedGeneration: generation,
    conditions: conditions.map((condition): Condition => (succeeded ? { ...condition, ...served } : condition)),
    friendlyDescription: succeeded ? served.message : friendlyDescription,
    instancesReady: `${ready.length}/${entries.length}`,
    instancesUpdated,
    revisions,
    acceptedSchema,
  };
  return JSON.parse(JSON.stringify(status)) as DefinitionStatus;
}

function outcomeOf({ metadata }: Definition, seen: DefinitionObservation, updated: string): Outcome {
  const { failure, entries, rollout } = seen;
  const [first] = entries.map(({ instance }) => appKey(instance.metadata)).sort();
  if (metadata.deletionTimestamp !== undefined && first !== undefined) {
    const message =
      entries.length === 1 ? `1 instance remains: ${first}` : `${entries.length} instances remain, such as ${first}`;
    return { phase: 'Deleting', reason: 'InstancesRemain', message };
  }
  if (failure !== undefined) return { phase: metadata.deletionTimestamp ? 'DeleteFailed' : 'ReconcileFailed', failure };
  if (rollout?.haltedBy !== undefined) {
    const { key, app } = rollout.haltedBy;
    const cause = `the rollout halted at ${updated} instances, since ${key.replace(/^[^/]*\//, '')} failed: ${app.status?.usefulErrorMessage ?? ''}`;
    return { phase: 'ReconcileFailed', failure: { stage: 'health', reason: 'RolloutHalted', cause, terminal: true } };
  }
  if (rollout?.isOver === false) {
    return { phase: 'Reconciling', reason: 'RollingOut', message: `${updated} instances have the newest revision` };
  }
  return { phase: 'ReconcileSucceeded' };
}
