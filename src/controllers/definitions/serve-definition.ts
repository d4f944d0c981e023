import { isDeepStrictEqual } from 'node:util';
import type { Definition } from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { Requeue } from '../../host/queue.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { DEFINITIONS } from '../../kube/resources.ts';
import { nextDefinitionStatus, revisionsInUse } from './definition-status.ts';
import type { InstanceInformer } from './instance-informer.ts';
import { accept, withdraw } from './judge.ts';
import type { Offer } from './offer.ts';
import { nextRolloutStep } from './rollout.ts';
import { hasFinalizer, setFinalizer, setStatus } from './writes.ts';

const RETRY_MS = 30_000;

export interface DefinitionRun {
  client: KubeClient;
  roster: InstanceInformer;
  offer: Offer;
  learn: (definition: Definition) => void;
  wake: (instanceKey: string) => void;
}

/** Takes a definition one step on: its kind, the rollout of its edit, its status. */
export async function serveDefinition(run: DefinitionRun): Promise<Requeue> {
  const { client, roster, offer } = run;
  if (offer.definition.metadata.deletionTimestamp === undefined) {
    if (!hasFinalizer(offer.definition)) run.learn(await setFinalizer(client, DEFINITIONS, offer.definition, true));
  } else if (!hasFinalizer(offer.definition)) {
    return {};
  } else if (await withdraw(client, roster, offer)) {
    await setFinalizer(client, DEFINITIONS, offer.definition, false);
    return {};
  }
  const { definition } = offer;
  if (offer.judged !== definition.metadata.generation) await judge(run);
  await report(run, definition);
  if (offer.refusal === undefined || offer.refusal.terminal) return {};
  offer.judged = undefined;
  return { retryWithinMs: RETRY_MS };
}

async function judge({ client, roster, offer, wake }: DefinitionRun): Promise<void> {
  const { name, generation } = offer.definition.metadata;
  // Set first, so that a call for another look that comes meanwhile is not lost.
  offer.judged = generation;
  try {
    await accept(client, roster, offer);
    offer.refusal = undefined;
  } catch (error) {
    if (error instanceof Failure) offer.refusal = error.details;
    else if (hasCode(error, 403))
      offer.refusal = { stage: 'access', reason: 'Forbidden', cause: error.message, hint: 'Run towline install.' };
    else {
      offer.judged = undefined;
      throw error;
    }
  }
  offer.wasJudged = true;
  for (const [key] of roster.of(name)) wake(key);
}

async function report({ client, roster, offer, learn, wake }: DefinitionRun, definition: Definition): Promise<void> {
  const { spec, metadata } = definition;
  const members = roster.of(metadata.name, spec.crd === undefined).map(([key, member]) => {
    const app = roster.appOf(member, spec.appNamespace);
    return { ...member, key, app: app && annotationOf(app, ANNOTATION.instance) === key ? app : undefined };
  });
  const candidates = members.flatMap(({ key, app, blocked, instance }) =>
    app && !blocked && !(instance.metadata.deletionTimestamp ?? app.metadata.deletionTimestamp) ? { key, app } : [],
  );
  const [newest] = offer.revisions;
  const rollout =
    spec.rollout && newest && nextRolloutStep(candidates, newest.id, spec.rollout.maxConcurrent, offer.admitted);
  offer.admitted = rollout?.admitted ?? new Map();
  for (const key of offer.admitted.keys()) wake(key);
  offer.revisions = revisionsInUse(
    offer.revisions,
    members.map(({ app }) => app),
  );
  const { refusal, revisions, schema: acceptedSchema } = offer;
  const status = nextDefinitionStatus(definition, { refusal, members, revisions, acceptedSchema, rollout }, new Date());
  if (!isDeepStrictEqual(status, offer.definition.status))
    learn(await setStatus(client, DEFINITIONS, definition, status));
}
