import { isDeepStrictEqual } from 'node:util';
import { appKey, type App } from '../../api/app.ts';
import { isPredefined, type Instance, type Revision } from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import { AGENT_FIELD_MANAGER, ANNOTATION, annotationOf } from '../../api/marks.ts';
import { phaseConditionOf } from '../../api/status.ts';
import type { Outcome } from '../../app/status/status.ts';
import type { Requeue } from '../../host/queue.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { APPS } from '../../kube/resources.ts';
import type { ControllerContext } from '../controller.ts';
import { checkedInput } from './acceptance.ts';
import { admit, backingApp, backingName, backingPatch, inputIdOf, inputOf, originOf, type Input } from './backing.ts';
import type { InstanceInformer } from './instance-informer.ts';
import { nextInstanceStatus, withoutAddresses } from './instance-status.ts';
import type { Member, Offer } from './offer.ts';
import { projectFields } from './status-fields.ts';
import { validatorOf } from './validate.ts';
import { hasFinalizer, setFinalizer, setStatus } from './writes.ts';

const RETRY_MS = 30_000;
/** A new App has a status of its own well within this, and one write that says nothing is saved. */
const FIRST_STATUS_MS = 15_000;

export interface InstanceRun {
  surroundings: ControllerContext;
  client: KubeClient;
  roster: InstanceInformer;
  key: string;
  member: Member & { definition: string };
  /** Undefined for a PredefinedApp whose definition is missing. */
  offer: Offer | undefined;
}

/** Takes an instance one step on: its App, then its status. */
export async function serveInstance(run: InstanceRun): Promise<Requeue> {
  const { member, offer } = run;
  if (member.instance.metadata.deletionTimestamp !== undefined) return finalize(run);
  if (offer?.wasJudged === false) return {};
  const { instance } = member;
  try {
    const app = await provideApp(run, instance);
    member.blocked = false;
    const dueAt = Math.min(Date.parse(app.metadata.creationTimestamp ?? ''), Date.now()) + FIRST_STATUS_MS;
    if (!app.status && !instance.status?.conditions && Date.now() < dueAt) return { dueAt };
    await report(run, instance, app);
    return {};
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    member.blocked = true;
    await report(run, instance, ownApp(run), { phase: 'ReconcileFailed', failure: error.details });
    return error.details.terminal ? {} : { retryWithinMs: RETRY_MS };
  }
}

async function provideApp(run: InstanceRun, instance: Instance): Promise<App> {
  const { client, roster, member, key } = run;
  const { offer, newest } = usable(run);
  const { definition } = offer;
  if (!hasFinalizer(member.instance)) roster.learn(await setFinalizer(client, member.resource, member.instance, true));
  const input = inputFor(instance, offer);
  admit(definition, instance, input);
  const live = roster.appOf(member, definition.spec.appNamespace);
  try {
    if (live === undefined) {
      const wanted = backingApp(definition, newest, instance, input);
      const app = await client.create(APPS, wanted, { fieldManager: AGENT_FIELD_MANAGER });
      member.created = { app, at: Date.now() };
      return app;
    }
    if (annotationOf(live, ANNOTATION.instance) !== key) {
      throw new Failure({
        stage: 'spec',
        reason: 'NameConflict',
        cause: `the App ${appKey(live.metadata)} exists, and is not this instance's`,
      });
    }
    const revision = live.metadata.deletionTimestamp ? undefined : revisionFor(run, live, input, newest);
    const patch =
      revision &&
      backingPatch(backingApp(definition, revision, instance, input), live, offer.admitted.get(key) ?? false);
    if (patch === undefined) return live;
    const patched = await client.patch<App>(APPS, live.metadata, patch, { fieldManager: AGENT_FIELD_MANAGER });
    run.surroundings.services.apps.update(patched);
    return patched;
  } catch (error) {
    // A patch whose test fails is answered with 422 too.
    if (
      !hasCode(error, 400, 403, 404, 413, 422) ||
      (live !== undefined && error.causes.length === 0 && hasCode(error, 404, 422))
    )
      throw error;
    // An admission policy may quote the App.
    const answer = definition.spec.appNamespace ? withoutAddresses(error.message, newest.template) : error.message;
    throw new Failure({ stage: 'spec', reason: 'AppRefused', cause: `its App cannot be written: ${answer}` });
  }
}

function usable({ member, offer }: InstanceRun): { offer: Offer; newest: Revision } {
  const refuse = (reason: string, problem: string): Failure =>
    new Failure({ stage: 'spec', reason, cause: `the definition ${member.definition} ${problem}`, terminal: true });
  if (offer === undefined) throw refuse('DefinitionNotFound', 'does not exist');
  const { definition, revisions } = offer;
  const { crd } = definition.spec;
  if (crd && isPredefined(member.instance)) throw refuse('DefinitionNotFound', `is used through the kind ${crd.name}`);
  if (revisions[0] === undefined) throw refuse('DefinitionNotReady', 'has not been accepted');
  return { offer, newest: revisions[0] };
}

function inputFor(instance: Instance, offer: Offer): Input {
  const { spec } = offer.definition;
  if (!isPredefined(instance)) return inputOf(instance, spec.schema, spec.allowOverlays);
  return checkedInput(instance, spec, (offer.validator ??= validatorOf(offer.schema ?? {})));
}

/** Until its turn in a rollout an App keeps its revision. If that is forgotten, it is left alone while its values stay. */
function revisionFor({ offer, key }: InstanceRun, live: App, input: Input, newest: Revision): Revision | undefined {
  if (offer?.definition.spec.rollout === undefined || offer.admitted.has(key)) return newest;
  const origin = originOf(live);
  return (
    offer.revisions.find(({ id }) => id === origin.revision) ?? (origin.input === inputIdOf(input) ? undefined : newest)
  );
}

function ownApp({ surroundings, roster, member, offer, key }: InstanceRun): App | undefined {
  const places = offer
    ? [roster.appOf(member, offer.definition.spec.appNamespace)]
    : [...surroundings.services.apps.all()];
  return places.find((app) => app && annotationOf(app, ANNOTATION.instance) === key);
}

/** Only the deletion of an instance deletes its App. One that is merely absent may not have been restored yet. */
async function finalize(run: InstanceRun): Promise<Requeue> {
  const { client, member, offer, key } = run;
  const { instance } = member;
  if (!hasFinalizer(instance)) return {};
  const unseen =
    offer && !ownApp(run)
      ? await client.get<App>(APPS, backingName(instance, offer.definition.spec.appNamespace))
      : undefined;
  let app = ownApp(run) ?? (unseen && annotationOf(unseen, ANNOTATION.instance) === key ? unseen : undefined);
  if (app !== undefined && app.metadata.deletionTimestamp === undefined) {
    app = (await client.delete(APPS, app.metadata, { uid: app.metadata.uid })) as App | undefined;
    if (app !== undefined) run.surroundings.services.apps.update(app);
  }
  if (app === undefined) await setFinalizer(client, member.resource, member.instance, false);
  else {
    const isTold =
      phaseConditionOf(app.status)?.type.startsWith('Delet') &&
      app.status?.observedGeneration === app.metadata.generation;
    await report(
      run,
      instance,
      app,
      isTold ? undefined : { phase: 'Deleting', reason: 'Deleting', message: 'deleting its objects' },
    );
  }
  return {};
}

/** `instance` is the version whose values `app` has. */
async function report(run: InstanceRun, instance: Instance, app: App | undefined, outcome?: Outcome): Promise<void> {
  const { surroundings, client, roster, member, offer } = run;
  const wanted = offer?.definition.spec.statusFields ?? [];
  const presence = app && surroundings.sessionOf(appKey(app.metadata))?.presence;
  const fields = app && wanted.length > 0 ? await projectFields(member, wanted, app, presence) : {};
  const concealed = offer === undefined || offer.definition.spec.appNamespace !== undefined;
  const before = member.instance.status;
  const status = nextInstanceStatus({ ...instance, status: before }, { app, outcome, concealed, fields }, new Date());
  if (isDeepStrictEqual(status, before)) return;
  roster.learn(await setStatus(client, member.resource, instance, status));
  const { reason = '', message = '' } = phaseConditionOf(status) ?? {};
  if (status.usefulErrorMessage !== undefined && status.usefulErrorMessage !== before?.usefulErrorMessage) {
    surroundings.services.events.record(instance, { type: 'Warning', reason, message }, 'deploy');
  }
}
