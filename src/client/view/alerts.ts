import type { App } from '../../api/app.ts';
import type { HelmReleaseStatus } from '../../api/helm-release.ts';
import { conditionOf } from '../../api/live-status.ts';
import type { KubeObject } from '../../api/object.ts';
import { isPendingPrune } from '../../api/removals.ts';
import {
  AWAITED,
  phaseConditionOf,
  type HistoryEntry,
  type Hold,
  type Pending,
  type PlanStatus,
} from '../../api/status.ts';
import type { Verification } from '../../api/verdict.ts';
import type { Alert } from '../../api/view.ts';
import { capitalized, objectLabel, shortVersion } from '../../api/wording.ts';
import { suggestFor } from '../../host/suggest.ts';
import { whatEndsHold } from '../request-result.ts';
import { revisionLine } from './facts.ts';
import { awaitsChildren, shownStatusOf, statusOf } from './summary.ts';

/** `app` is the object itself, or the App of an instance if the user may read it. */
export function alertsOf(object: KubeObject, app: App | undefined): Alert[] {
  const status = shownStatusOf(object, app);
  const { pending, hold, plan, history = [], verification, promotion, helmReleases = [] } = status;
  const alerts = [
    failureAlert(object, app),
    plan && planAlert(plan),
    app && pauseAlert(app, object),
    hold && holdAlert(hold, history, object),
    verification && verificationAlert(verification, app, object),
    pending && pendingAlert(pending, object),
    promotionAlert(promotion?.message),
    ...helmReleases.map(helmAlert),
  ];
  return alerts.filter((alert) => alert !== undefined);
}

function failureAlert(object: KubeObject, app: App | undefined): Alert | undefined {
  const status = statusOf(object);
  const phase = phaseConditionOf(status);
  const ready = status.conditions?.find(({ type }) => type === 'Ready');
  if (phase?.type === 'ReconcileSucceeded' && ready?.status === 'False' && !awaitsChildren(object)) {
    return { tone: 'failure', title: 'Deployed, but not healthy', lines: [ready.message] };
  }
  if (!phase?.type.endsWith('Failed')) return undefined;
  // An instance's message omits platform details, so prefer the App's full message if the user may read it.
  const ofApp = phaseConditionOf(app?.status);
  const message = ofApp?.reason === phase.reason ? ofApp.message : phase.message;
  const stalled = conditionOf(object, 'Stalled')?.isTrue ? ['It is tried again when one of its inputs changes.'] : [];
  const what = phase.type === 'DeleteFailed' ? 'Deletion failed' : 'Failed';
  return { tone: 'failure', title: `${what}: ${phase.reason}`, lines: [message, ...stalled] };
}

function helmAlert({ name, record, message }: HelmReleaseStatus): Alert | undefined {
  if (record !== 'Active') return undefined;
  return { tone: 'notice', title: `Do not uninstall the Helm release ${name} yet`, lines: [message] };
}

function planAlert({ name, state, message }: PlanStatus): Alert | undefined {
  const lines = message === undefined ? [] : [message];
  if (state === 'Failed') return { tone: 'failure', title: `The plan ${name} failed`, lines };
  return state === 'Succeeded' ? undefined : { tone: 'notice', title: `The plan ${name} is under way`, lines };
}

function pauseAlert({ spec }: App, target: KubeObject): Alert | undefined {
  if (!spec.paused && !spec.canceled) return undefined;
  const lines = ['Nothing is deployed, and no drift is corrected.'];
  return { tone: 'notice', title: spec.canceled ? 'Canceled' : 'Paused', lines, command: suggestFor(target, 'resume') };
}

function holdAlert(
  { reason, revision, heldBack, images, number, rollbackTo, since }: Hold,
  history: readonly HistoryEntry[],
  target: KubeObject,
): Alert {
  const cause = reason === 'RollbackOnFailure' ? 'After a failure it was' : 'It was';
  const held = history.find((entry) => entry.number === number || entry.number === rollbackTo);
  const at = shortVersion({ revision, images: held?.images });
  const newer = shortVersion({ revision: heldBack, images: images ?? held?.images });
  const what = newer === at ? "A change of the App's spec or values" : newer;
  const lines = [
    `${cause} rolled back to deploy ${rollbackTo} at ${since}.`,
    `${what} is held back. Unless the App is paused, the hold ends with ${whatEndsHold(images)}.`,
    `Resuming deploys what is held back${reason === 'RollbackOnFailure' ? ', which has failed before' : ''}.`,
  ];
  return { tone: 'notice', title: `Held at ${at}`, lines, command: suggestFor(target, 'resume') };
}

function verificationAlert(
  { revision, images, state, message }: Verification,
  app: App | undefined,
  target: KubeObject,
): Alert {
  const plan = app?.spec.promotion?.plan;
  const hasPlanFailed = state === 'Failed' && plan !== undefined && message.startsWith(`the plan ${plan} `);
  return {
    tone: 'notice',
    title: `Not verified${state === 'Failed' ? '' : ' yet'}: ${shortVersion({ revision, images })}`,
    lines: [`${capitalized(message)}.`],
    command: hasPlanFailed ? suggestFor(target, 'run', plan) : undefined,
  };
}

/** It names no command, since the usual way on is to wait or to fix the earlier stage. */
function promotionAlert(wait: string | undefined): Alert | undefined {
  return wait ? { tone: 'notice', title: capitalized(wait), lines: [] } : undefined;
}

export function changeLines({ changes }: Pending, namespace: string | undefined): string[] {
  return changes.map((one) => `  ${one.action} ${objectLabel(one, namespace)}${one.message ? `: ${one.message}` : ''}`);
}

function pendingAlert(pending: Pending, target: KubeObject): Alert {
  const { reason, revision, commit, images, summary, nextWindow } = pending;
  const isApproval = reason === 'AwaitingApproval';
  const closed = reason === 'OutsideWindow' ? ['No window opens within a year.'] : [];
  const soak =
    reason === 'Soaking' ? ['It goes on by itself. Forcing it leaves the deployed revision unverified.'] : [];
  const window = nextWindow === undefined ? closed : [`The next window opens at ${nextWindow}.`];
  const what = isPendingPrune(pending) ? 'Deployed, but removals wait for approval' : `Waiting for ${AWAITED[reason]}`;
  return {
    tone: 'notice',
    title: `${what}: ${revisionLine(revision, commit, images)}`,
    lines: [...soak, ...window, summary, ...changeLines(pending, target.metadata.namespace)],
    // The id stops a command that is pasted later from approving a newer change that nobody has reviewed.
    command: isApproval ? suggestFor(target, 'approve', pending.id) : suggestFor(target, 'sync', '--force'),
  };
}
