import { parseDuration } from '../api/duration.ts';
import { Failure, type FailureDetails } from '../api/failure.ts';
import { FINALIZER } from '../api/marks.ts';
import { describeObject, idOf } from '../api/object.ts';
import { LOCAL_TARGET, recordOf, type DeployRecord } from '../api/record.ts';
import type { Component } from '../api/status.ts';
import { deferredNotice, runningComponent, terminatingComponent } from '../apply/components.ts';
import { leaveInstallations } from '../apply/installation/known.ts';
import { followUntracked } from '../apply/live/follow.ts';
import { nextHealthCheckAt } from '../apply/live/schedule.ts';
import { listOfNames } from '../apply/removal/delete.ts';
import { describeScope, listOwnedAsAgent } from '../apply/removal/find.ts';
import { tearDown } from '../apply/removal/teardown.ts';
import { parseScope } from '../apply/scopes.ts';
import type { Requeue } from '../host/queue.ts';
import { isKindBeingDeleted } from '../kube/deletion.ts';
import { ignoreCodes } from '../kube/errors.ts';
import { APPS } from '../kube/resources.ts';
import { teardownOutcome } from './conclude/outcome.ts';
import { connect } from './observe/access.ts';
import { publish } from './publish.ts';
import type { Run } from './run.ts';
import { hintOnSkipping, loadDeleteHooks, restoreDeleteHooks } from './storage/delete-hooks.ts';
import { deleteStoredSecrets } from './storage/secret-storage.ts';

const DELETING = { outcome: { phase: 'Deleting', reason: 'Deleting', message: 'deleting its objects' } } as const;
const NO_ACCESS_REASONS = [
  'AccountNotFound',
  'InvalidKubeconfig',
  'Forbidden',
  'Unauthorized',
  'InvalidCloudIdentity',
  'NotCloudAddress',
  'CloudRefused',
];

/** Tears a deleted App down, and then removes its finalizer. */
export async function finalize(run: Run): Promise<Requeue> {
  const { app, cache, services } = run;
  services.sources.unsubscribe(cache.key);
  if (!app.metadata.finalizers?.includes(FINALIZER)) return {};
  try {
    // Deleting the App CRD deletes every App, though nobody has asked for a teardown.
    const keepsObjects =
      app.spec.noopDelete || services.apps.isOrphaning(app) || (await isKindBeingDeleted(run.agentClient, APPS));
    const waiting = keepsObjects ? undefined : await removeObjects(run);
    if (waiting !== undefined) return waiting;
    // An agent that has lost its rights to Secrets must not block the deletion of the App and its namespace.
    await ignoreCodes([403], deleteStoredSecrets(run.agentClient, app.metadata));
    await services.untilNotificationsStored(cache.key);
    await run.writer.patch('remove its finalizer', ({ finalizers = [] }) => ({
      finalizers: finalizers.filter((name) => name !== FINALIZER),
    }));
    cache.leaveCluster();
    services.log.info({ app: cache.key }, 'torn down');
    return {};
  } catch (error) {
    const failure = run.failureOf(error, 'teardown');
    if (failure !== undefined) publish(run, { outcome: { phase: 'DeleteFailed', failure } });
    else if (run.keptObjects.length > 0) publish(run, DELETING);
    return { retryWithinMs: run.periodMs };
  }
}

/** Undefined once nothing is left to wait for. */
async function removeObjects(run: Run): Promise<Requeue | undefined> {
  const { app, cache } = run;
  let record: DeployRecord | undefined;
  try {
    record = recordOf(app);
    if (!record?.scopes.length && !cache.target?.inventory.scopes.length) return undefined;
    if (!cache.status.latest.conditions?.some(({ type }) => type.startsWith('Delet'))) {
      publish(run, DELETING);
    }
    const access = await connect(run);
    const { context } = access;
    await restoreDeleteHooks(run, access);
    const hookPlan = await loadDeleteHooks(run, context);
    const { terminating, deferred, hooks } = await run.timed('teardown', () => tearDown(context, hookPlan));
    if (hooks.failure !== undefined) throw new Failure(hooks.failure);
    const [first, ...others]: Component[] = [
      ...hooks.running.map(runningComponent),
      ...terminating.map(terminatingComponent),
      ...deferred.map((fate) => ({ ...deferredNotice(fate), health: 'Progressing' as const })),
    ];
    if (first === undefined) {
      reportInstallations(run, await leaveInstallations(context));
      return undefined;
    }
    const deletedAt = Date.parse(app.metadata.deletionTimestamp ?? '');
    const deadline = deletedAt + parseDuration(context.options.timeout);
    const expired = Date.now() >= deadline ? context.options.timeout : undefined;
    publish(run, {
      outcome: teardownOutcome([first, ...others], expired),
      components: [first, ...others],
      drifted: [],
      deferred: deferred.map(deferredNotice),
    });
    return {
      dueAt: Math.min(
        await followUntracked(context, [...terminating, ...deferred, ...hooks.awaited]),
        deferred.length > 0 ? nextHealthCheckAt(deletedAt, Date.now(), run.periodMs) : Infinity,
        expired ? Infinity : deadline,
      ),
    };
  } catch (error) {
    const failure = run.failureOf(error, 'teardown');
    if (failure !== undefined && (await mayGiveUp(run, failure, record))) {
      reportInstallations(run, Object.keys(record?.installations ?? {}));
      return undefined;
    }
    if (failure?.stage !== 'hooks' || record?.deleteHooks === undefined) throw error;
    throw new Failure({ ...failure, hint: [failure.hint, hintOnSkipping(run, record.deleteHooks)].join(' ').trim() });
  }
}

/** An App that cannot reach its objects may go if it has none, or if it would block its namespace's deletion for ever. */
async function mayGiveUp(run: Run, failure: FailureDetails, record: DeployRecord | undefined): Promise<boolean> {
  const { app, services } = run;
  if (failure.stage === 'hooks') return false;
  if (!failure.terminal && !NO_ACCESS_REASONS.includes(failure.reason)) return false;
  const { namespace, name } = app.metadata;
  const scopes = record?.scopes ?? [];
  const local = record?.target === LOCAL_TARGET;
  const searcher = { cluster: services.clusters.local, owner: { namespace, name, remote: false } };
  const owned = local ? await listOwnedAsAgent(searcher, scopes).catch(() => undefined) : undefined;
  if (owned?.length === 0 || record?.closing) return true;
  if (!(await services.events.isTerminating(app))) return false;

  const survives = (place: { namespace: string }): boolean => !local || place.namespace !== namespace;
  const left =
    owned
      ?.map(({ object }) => idOf(object))
      .filter(survives)
      .map(describeObject) ?? scopes.map(parseScope).filter(survives).map(describeScope);
  const summary = `${listOfNames(left)}${local ? '' : ` at ${record?.target ?? ''}`}`;
  reportLeftovers(run, `lost its access along with its namespace, and left behind: ${summary}`, left);
  return true;
}

function reportInstallations(run: Run, left: readonly string[]): void {
  reportLeftovers(run, `is deleted, and has not uninstalled ${listOfNames(left)}`, left);
}

/** The Event is about the Namespace, since Events inside the namespace are deleted with it. */
function reportLeftovers({ app, services, cache, redaction }: Run, what: string, left: readonly string[]): void {
  if (left.length === 0) return;
  const message = redaction.all(`the App ${cache.key} ${what}`);
  const about = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: app.metadata.namespace } };
  services.log.warn({ app: cache.key, reason: 'LeftBehind', objects: left.map(redaction.all) }, '%s', message);
  services.events.record(about, { type: 'Warning', reason: 'LeftBehind', message }, 'urgent');
}
