import { isDeepStrictEqual } from 'node:util';
import type { Definition } from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import type { Requeue } from '../../host/queue.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';
import { DEFINITIONS } from '../../kube/resources.ts';
import { applyDefinition, removeKind } from './apply-definition.ts';
import { nextDefinitionStatus, revisionsInUse } from './definition-status.ts';
import type { InstanceInformer } from './instance-informer.ts';
import { nextRolloutStep } from './rollout.ts';
import { isAppOf, type ServedDefinition } from './state.ts';
import { hasFinalizer, setFinalizer, setStatus } from './writes.ts';

const RETRY_MS = 30_000;

export interface DefinitionRun {
  client: KubeClient;
  instances: InstanceInformer;
  served: ServedDefinition;
  definitions: Informer<Definition>;
  enqueue: (instanceKey: string) => void;
}

/** Reconciles a definition's CRD, the rollout of its template, and its status. */
export async function reconcileDefinition(run: DefinitionRun): Promise<Requeue> {
  const { client, definitions, served } = run;
  if (served.definition.metadata.deletionTimestamp === undefined) {
    if (!hasFinalizer(served.definition))
      definitions.update(await setFinalizer(client, DEFINITIONS, served.definition, true));
  } else if (!hasFinalizer(served.definition)) {
    return {};
  } else if (await removeKind(run)) {
    await setFinalizer(client, DEFINITIONS, served.definition, false);
    return {};
  }
  const { definition } = served;
  if (served.checkedGeneration !== definition.metadata.generation) await check(run);
  await updateStatus(run, definition);
  if (served.failure === undefined || served.failure.terminal) return {};
  served.checkedGeneration = undefined;
  return { retryWithinMs: RETRY_MS };
}

async function check(run: DefinitionRun): Promise<void> {
  const { instances, served, enqueue } = run;
  const { name, generation } = served.definition.metadata;
  // Set before the check, so that a `recheck` during the check is not lost.
  served.checkedGeneration = generation;
  try {
    await applyDefinition(run);
    served.failure = undefined;
  } catch (error) {
    if (error instanceof Failure) served.failure = error.details;
    else if (hasCode(error, 403))
      served.failure = { stage: 'access', reason: 'Forbidden', cause: error.message, hint: 'Run towline install.' };
    else {
      served.checkedGeneration = undefined;
      throw error;
    }
  }
  served.wasChecked = true;
  for (const { key } of instances.of(name)) enqueue(key);
}

async function updateStatus(run: DefinitionRun, definition: Definition): Promise<void> {
  const { client, instances, served, definitions, enqueue } = run;
  const { spec, metadata } = definition;
  const entries = instances.of(metadata.name, spec.crd === undefined).map((cached) => {
    const app = instances.appOf(cached, spec.appNamespace);
    return { ...cached, app: isAppOf(cached, app) ? app : undefined };
  });
  const candidates = entries.flatMap(({ key, app, blocked, instance }) =>
    app && !blocked && !(instance.metadata.deletionTimestamp ?? app.metadata.deletionTimestamp) ? { key, app } : [],
  );
  const [newest] = served.revisions;
  const rollout =
    spec.rollout && newest && nextRolloutStep(candidates, newest.id, spec.rollout.maxConcurrent, served.admitted);
  served.admitted = rollout?.admitted ?? new Map();
  for (const key of served.admitted.keys()) enqueue(key);
  served.revisions = revisionsInUse(served.revisions, entries);
  const { failure, revisions, schema: acceptedSchema } = served;
  const status = nextDefinitionStatus(definition, { failure, entries, revisions, acceptedSchema, rollout }, new Date());
  if (!isDeepStrictEqual(status, served.definition.status))
    definitions.update(await setStatus(client, DEFINITIONS, definition, status));
}
