import type { App } from '../../api/app.ts';
import type { KubeObject } from '../../api/object.ts';
import { type Hold, type Pending, type PlanStatus, phaseConditionOf } from '../../api/status.ts';
import type { Alert } from '../../api/view.ts';
import { objectLabel, shortRevision } from '../../api/wording.ts';
import { conditionOf } from '../../apply/health/verdict.ts';
import { revisionLine } from './facts.ts';
import { isAppObject, statusOf } from './summary.ts';

/** `app` is the subject itself, or its App where the user may read that. */
export function alertsOf(subject: KubeObject, app: App | undefined): Alert[] {
  const { pending, hold, plan } = { ...app?.status, ...statusOf(subject) };
  const { name, namespace } = subject.metadata;
  const target = `${isAppObject(subject) ? name : `${subject.kind.toLowerCase()}/${name}`} -n ${namespace}`;
  const alerts = [
    failureOf(subject, app),
    plan && planAlert(plan),
    app && haltAlert(app, target),
    hold && holdAlert(hold, target),
    pending && pendingAlert(pending, target, namespace),
  ];
  return alerts.filter((alert) => alert !== undefined);
}

function failureOf(subject: KubeObject, app: App | undefined): Alert | undefined {
  const status = statusOf(subject);
  const phase = phaseConditionOf(status);
  const ready = status.conditions?.find(({ type }) => type === 'Ready');
  if (phase?.type === 'ReconcileSucceeded' && ready?.status === 'False') {
    return { tone: 'failure', title: 'Deployed, but not healthy', lines: [ready.message] };
  }
  if (!phase?.type.endsWith('Failed')) return undefined;
  // An instance hides what concerns the platform, from those who cannot read its App.
  const ofApp = phaseConditionOf(app?.status);
  const message = ofApp?.reason === phase.reason ? ofApp.message : phase.message;
  const stalled = conditionOf(subject, 'Stalled')?.holds ? ['It is tried again when one of its inputs changes.'] : [];
  const what = phase.type === 'DeleteFailed' ? 'Deletion failed' : 'Failed';
  return { tone: 'failure', title: `${what}: ${phase.reason}`, lines: [message, ...stalled] };
}

function planAlert({ name, state, message }: PlanStatus): Alert | undefined {
  const lines = message === undefined ? [] : [message];
  if (state === 'Failed') return { tone: 'failure', title: `The plan ${name} failed`, lines };
  return state === 'Succeeded' ? undefined : { tone: 'notice', title: `The plan ${name} is under way`, lines };
}

function haltAlert({ spec }: App, target: string): Alert | undefined {
  if (!spec.paused && !spec.canceled) return undefined;
  const lines = ['Nothing is deployed, and no drift is corrected.'];
  return { tone: 'notice', title: spec.canceled ? 'Canceled' : 'Paused', lines, command: `towline resume ${target}` };
}

function holdAlert({ reason, revision, heldBack, rollbackTo, since }: Hold, target: string): Alert {
  const cause = reason === 'RollbackOnFailure' ? 'After a failure it was' : 'It was';
  return {
    tone: 'notice',
    title: `Held at ${shortRevision(revision)}`,
    lines: [
      `${cause} rolled back to deploy ${rollbackTo} at ${since}.`,
      `${shortRevision(heldBack)} is held back until a commit changes what it renders, or it is resumed.`,
    ],
    command: `towline resume ${target}`,
  };
}

export function changeLines({ changes }: Pending, namespace: string | undefined): string[] {
  return changes.map((one) => `  ${one.action} ${objectLabel(one, namespace)}${one.message ? `: ${one.message}` : ''}`);
}

function pendingAlert(pending: Pending, target: string, namespace: string | undefined): Alert {
  const { reason, revision, commit, summary, nextWindow } = pending;
  const isApproval = reason === 'AwaitingApproval';
  const closed = isApproval ? [] : ['No window opens within a year.'];
  return {
    tone: 'notice',
    title: `Waiting for ${isApproval ? 'approval' : 'a window'}: ${revisionLine(revision, commit)}`,
    lines: [
      ...(nextWindow === undefined ? closed : [`The next window opens at ${nextWindow}.`]),
      summary,
      ...changeLines(pending, namespace),
    ],
    // With the id, a command that is pasted later cannot release a change that nobody has seen.
    command: isApproval ? `towline approve ${target} ${pending.id}` : `towline sync ${target} --force`,
  };
}
