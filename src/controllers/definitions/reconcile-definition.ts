import { isDeepStrictEqual } from 'node:util';
import type { Definition } from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import { canonicalJson, type JsonMap } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Requeue } from '../../host/queue.ts';
import type { KubeClient } from '../../kube/client.ts';
import { wasDeletedAsOrphaning } from '../../kube/deletion.ts';
import { hasCode } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';
import { CRDS, DEFINITIONS, PREDEFINED_APPS } from '../../kube/resources.ts';
import { checkDefinition, checkStoredInstances } from './acceptance.ts';
import { revisionOf } from './backing.ts';
import { foreignCrd, isCrdOf, isEstablished, resourceOf, setRights, writeCrd } from './crd.ts';
import { nextDefinitionStatus, revisionsInUse } from './definition-status.ts';
import type { InstanceInformer } from './instance-informer.ts';
import { nextRolloutStep } from './rollout.ts';
import { generatedCrd, specSchemaIn, valuesSchemaOf } from './schema.ts';
import { isAppOf, type ServedDefinition } from './state.ts';
import { hasFinalizer, setFinalizer, setStatus } from './writes.ts';

const RETRY_MS = 30_000;

interface DefinitionRun {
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
  } else if ((await leavesKind(run)) || (await removeKind(run))) {
    await setFinalizer(client, DEFINITIONS, served.definition, false);
    return {};
  }
  const { definition } = served;
  if (served.checkedGeneration !== definition.metadata.generation) await checkAndRecord(run);
  await updateStatus(run, definition);
  if (served.failure === undefined || served.failure.terminal) return {};
  served.checkedGeneration = undefined;
  return { retryWithinMs: RETRY_MS };
}

async function checkAndRecord(run: DefinitionRun): Promise<void> {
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

/** Validates a definition and starts serving its spec. After a Failure, the earlier spec is still served. */
async function applyDefinition(run: DefinitionRun): Promise<void> {
  const { client, instances, served } = run;
  const { definition } = served;
  const { spec, metadata } = definition;
  const check = (before: JsonMap | undefined, after: JsonMap = {}): void => {
    checkDefinition(spec);
    if (before === undefined || spec.allowBreakingChanges || canonicalJson(before) === canonicalJson(after)) return;
    const stored = instances.of(metadata.name, spec.crd === undefined).map(({ instance }) => instance);
    checkStoredInstances(before, after, stored);
  };
  const first = generatedCrd(definition);
  if (first === undefined) {
    await instances.watch(metadata.name, PREDEFINED_APPS);
    const schema = JSON.parse(JSON.stringify(valuesSchemaOf(spec))) as JsonMap;
    check(served.schema, schema);
    [served.schema, served.validator] = [schema, undefined];
  } else {
    const live = await watchExisting(run, first);
    const wanted = generatedCrd(definition, live) ?? first;
    check(specSchemaIn(live), specSchemaIn(wanted));
    if (live?.metadata.deletionTimestamp === undefined) {
      if (live === undefined) await setRights(client, wanted, true);
      const crd = await writeCrd(client, wanted, live);
      served.crdGeneration = crd.metadata.generation;
      await instances.watch(metadata.name, resourceOf(crd), crd !== live);
    }
  }
  const newest = revisionOf(spec);
  if (newest.id !== served.revisions[0]?.id) served.admitted = new Map();
  served.revisions = [newest, ...served.revisions.filter(({ id }) => id !== newest.id)];
}

async function watchExisting(run: DefinitionRun, wanted: KubeObject): Promise<KubeObject | undefined> {
  const { client, instances, served } = run;
  const { definition } = served;
  const live = await client.get(CRDS, wanted.metadata);
  served.crdGeneration = live?.metadata.generation;
  if (live === undefined || !isCrdOf(definition, live)) {
    instances.unwatch(definition.metadata.name);
    if (live !== undefined) throw foreignCrd(live);
    return undefined;
  }
  await setRights(client, live, true);
  if (isEstablished(live)) await instances.watch(definition.metadata.name, resourceOf(live));
  return live;
}

/** A definition that is deleted with `--cascade=orphan` leaves its CRD and instances to a new one of its name. */
async function leavesKind({ client, served }: DefinitionRun): Promise<boolean> {
  return (served.isOrphaning ??= await wasDeletedAsOrphaning(client, DEFINITIONS, served.definition));
}

/** Removes the CRD of a deleted definition. Returns false while instances remain. */
async function removeKind({ client, instances, served }: DefinitionRun): Promise<boolean> {
  const { definition } = served;
  const { name } = definition.metadata;
  const wanted = generatedCrd(definition);
  if (wanted === undefined) {
    await instances.watch(name, PREDEFINED_APPS);
    return instances.of(name, true).length === 0;
  }
  if (instances.of(name, false).length > 0) return false;
  const live = await client.get(CRDS, wanted.metadata);
  if (live !== undefined && !isCrdOf(definition, live)) return true;
  // An instance created after this point gets no App, so it can safely be deleted with the CRD.
  instances.unwatch(name);
  served.checkedGeneration = undefined;
  if (live !== undefined) {
    const anyInstance = { metadataOnly: true, pageSize: 1 };
    if (isEstablished(live) && (await client.firstPage(resourceOf(live), anyInstance)).length > 0) return false;
    await client.delete(CRDS, live.metadata, { uid: live.metadata.uid });
  }
  await setRights(client, wanted, false);
  return true;
}
