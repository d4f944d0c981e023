import { isDeepStrictEqual } from 'node:util';
import { appKey, type App } from '../../api/app.ts';
import { isPredefined, originOf, type Instance, type Revision } from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import { phaseConditionOf } from '../../api/status.ts';
import type { Outcome } from '../../app/status/status.ts';
import type { Requeue } from '../../host/queue.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isKindBeingDeleted, wasDeletedAsOrphaning } from '../../kube/deletion.ts';
import { hasCode } from '../../kube/errors.ts';
import { APPS } from '../../kube/resources.ts';
import type { ControllerContext } from '../controller.ts';
import { checkedInput } from './acceptance.ts';
import { admit, backingApp, backingName, backingPatch, inputIdOf, inputOf, type Input } from './backing.ts';
import type { InstanceInformer } from './instance-informer.ts';
import { nextInstanceStatus, withoutAddresses } from './instance-status.ts';
import { isAppOf, type CachedInstance, type ServedDefinition } from './state.ts';
import { projectFields } from './status-fields.ts';
import { validatorOf } from './validate.ts';
import { AS_AGENT, hasFinalizer, setFinalizer, setStatus } from './writes.ts';

const RETRY_MS = 30_000;
const DELETING: Outcome = { phase: 'Deleting', reason: 'Deleting', message: 'deleting its objects' };
/** How long to wait for a new App's first status, which saves writing an empty status to the instance. */
const FIRST_STATUS_MS = 15_000;

interface InstanceRun {
  context: ControllerContext;
  client: KubeClient;
  instances: InstanceInformer;
  cached: CachedInstance;
  /** Undefined for a PredefinedApp whose definition is missing. */
  served: ServedDefinition | undefined;
}

/** Reconciles an instance's App, then the instance's status. */
export async function reconcileInstance(run: InstanceRun): Promise<Requeue> {
  const { cached, served } = run;
  if (cached.instance.metadata.deletionTimestamp !== undefined) return finalize(run);
  if (served?.wasChecked === false) return {};
  const { instance } = cached;
  try {
    const app = await ensureApp(run, instance);
    cached.blocked = false;
    const dueAt = Math.min(Date.parse(app.metadata.creationTimestamp ?? ''), Date.now()) + FIRST_STATUS_MS;
    if (!app.status && !instance.status?.conditions && Date.now() < dueAt) return { dueAt };
    await updateStatus(run, instance, app);
    return {};
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    cached.blocked = true;
    await updateStatus(run, instance, ownApp(run), { phase: 'ReconcileFailed', failure: error.details });
    return error.details.terminal ? {} : { retryWithinMs: RETRY_MS };
  }
}

async function ensureApp(run: InstanceRun, instance: Instance): Promise<App> {
  const { client, instances, cached } = run;
  const { served, newest } = acceptedDefinition(run);
  const { definition } = served;
  if (!hasFinalizer(cached.instance))
    cached.informer.update(await setFinalizer(client, cached.informer.resource, cached.instance, true));
  const input = inputFor(instance, served);
  admit(definition, instance, input);
  const live = instances.appOf(cached, definition.spec.appNamespace);
  try {
    if (live === undefined) {
      const wanted = backingApp(definition, newest, instance, input);
      const app = await client.create(APPS, wanted, AS_AGENT);
      cached.created = { app, at: Date.now() };
      return app;
    }
    if (!isAppOf(cached, live)) {
      const cause = `the App ${appKey(live.metadata)} exists, and is not this instance's`;
      throw new Failure({ stage: 'spec', reason: 'NameConflict', cause });
    }
    const revision = live.metadata.deletionTimestamp ? undefined : revisionFor(run, live, input, newest);
    const patch =
      revision &&
      backingPatch(backingApp(definition, revision, instance, input), live, served.admitted.get(cached.key) ?? false);
    if (patch === undefined) return live;
    const patched = await client.patch<App>(APPS, live.metadata, patch, AS_AGENT);
    run.context.services.apps.update(patched);
    return patched;
  } catch (error) {
    // A 404, or a 422 without causes, means that the App was deleted or changed before the patch arrived.
    const isConflict = live !== undefined && hasCode(error, 404, 422) && error.causes.length === 0;
    if (isConflict || !hasCode(error, 400, 403, 404, 413, 422)) throw error;
    // An admission policy's message may quote the App, whose URLs the tenant must not see.
    const reason = definition.spec.appNamespace ? withoutAddresses(error.message, newest.template) : error.message;
    throw new Failure({ stage: 'spec', reason: 'AppRefused', cause: `its App cannot be written: ${reason}` });
  }
}

function acceptedDefinition({ cached, served }: InstanceRun): { served: ServedDefinition; newest: Revision } {
  const refuse = (reason: string, problem: string): Failure =>
    new Failure({ stage: 'spec', reason, cause: `the definition ${cached.definition} ${problem}`, terminal: true });
  if (served === undefined) throw refuse('DefinitionNotFound', 'does not exist');
  const { definition, revisions } = served;
  const { crd } = definition.spec;
  if (crd && isPredefined(cached.instance)) throw refuse('DefinitionNotFound', `is used through the kind ${crd.name}`);
  if (revisions[0] === undefined) throw refuse('DefinitionNotReady', 'has not been accepted');
  return { served, newest: revisions[0] };
}

function inputFor(instance: Instance, served: ServedDefinition): Input {
  const { spec } = served.definition;
  if (!isPredefined(instance)) return inputOf(instance, spec.schema, spec.allowOverlays);
  return checkedInput(instance, spec, (served.validator ??= validatorOf(served.schema ?? {})));
}

/**
 * An App keeps its revision until the rollout admits it. If that revision is no longer stored, the App is left
 * unchanged (undefined) until its values change.
 */
function revisionFor({ served, cached }: InstanceRun, live: App, input: Input, newest: Revision): Revision | undefined {
  if (served?.definition.spec.rollout === undefined || served.admitted.has(cached.key)) return newest;
  const origin = originOf(live);
  return (
    served.revisions.find(({ id }) => id === origin.revision) ??
    (origin.input === inputIdOf(input) ? undefined : newest)
  );
}

function ownApp({ context, instances, cached, served }: InstanceRun): App | undefined {
  const apps = served ? [instances.appOf(cached, served.definition.spec.appNamespace)] : context.services.apps.all();
  return [...apps].find((app) => isAppOf(cached, app));
}

/** Deletes the App of a terminating instance. An App whose instance is absent stays: a restore may be under way. */
async function finalize(run: InstanceRun): Promise<Requeue> {
  const { client, cached, served } = run;
  const { instance } = cached;
  if (!hasFinalizer(instance)) return {};
  let app = ownApp(run);
  if (app === undefined && served !== undefined) {
    // The informer may not have the App yet.
    const live = await client.get<App>(APPS, backingName(cached.key, served.definition.spec.appNamespace));
    if (isAppOf(cached, live)) app = live;
  }
  if (app !== undefined && app.metadata.deletionTimestamp === undefined) app = await deleteApp(run, app);
  if (app === undefined) await setFinalizer(client, cached.informer.resource, cached.instance, false);
  else {
    const isReported =
      phaseConditionOf(app.status)?.type.startsWith('Delet') &&
      app.status?.observedGeneration === app.metadata.generation;
    await updateStatus(run, instance, app, isReported ? undefined : DELETING);
  }
  return {};
}

/** Returns the App if the instance must wait for it to go. */
async function deleteApp({ context, client, cached }: InstanceRun, { metadata }: App): Promise<App | undefined> {
  const { instance, informer } = cached;
  const { uid } = metadata;
  // Nobody has removed an instance that goes with its CRD, so its App stays for it to come back.
  if (await isKindBeingDeleted(client, informer.resource)) return undefined;
  if (await wasDeletedAsOrphaning(client, informer.resource, instance))
    await client.patch(APPS, metadata, { metadata: { uid }, spec: { noopDelete: true } }, AS_AGENT);
  const terminating = (await client.delete(APPS, metadata, { uid })) as App | undefined;
  if (terminating !== undefined) context.services.apps.update(terminating);
  return terminating;
}

/** `instance` is the version of the instance that `app` was generated from. */
async function updateStatus(
  run: InstanceRun,
  instance: Instance,
  app: App | undefined,
  outcome?: Outcome,
): Promise<void> {
  const { context, client, cached, served } = run;
  const wanted = served?.definition.spec.statusFields ?? [];
  const target = app && context.cacheOf(appKey(app.metadata))?.target;
  const fields = app && wanted.length > 0 ? await projectFields(cached, wanted, app, target) : {};
  const isAppHidden = served === undefined || served.definition.spec.appNamespace !== undefined;
  const before = cached.instance.status;
  const status = nextInstanceStatus({ ...instance, status: before }, { app, outcome, isAppHidden, fields }, new Date());
  if (isDeepStrictEqual(status, before)) return;
  cached.informer.update(await setStatus(client, cached.informer.resource, instance, status));
  const { reason = '', message = '' } = phaseConditionOf(status) ?? {};
  if (status.usefulErrorMessage !== undefined && status.usefulErrorMessage !== before?.usefulErrorMessage) {
    context.services.events.record(instance, { type: 'Warning', reason, message }, 'deploy');
  }
}
