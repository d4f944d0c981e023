import { APP_API_VERSION, appKey, type App } from '../../api/app.ts';
import { instanceKey, instanceStatus, type Instance } from '../../api/definition.ts';
import { conditionOf } from '../../api/live-status.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppSpecInput } from '../../api/spec/app.ts';
import { GATE_REASONS, phaseConditionOf, type AppStatus } from '../../api/status.ts';
import type { Mark, NamedRevision, ObjectName, State, Summary } from '../../api/view.ts';
import { compareText } from '../../api/wording.ts';
import { NOT_OBSERVED } from '../../apply/health/verdict.ts';
import { maskedSourceUrl } from '../../apply/redact/credentials.ts';
import { isApp } from '../kinds.ts';
import { appliedImagesOf } from './images.ts';

const WAITING_REASONS = new Set([...GATE_REASONS, 'DependencyNotReady', 'Paused', 'Canceled']);
const PROGRESSING_REASONS = new Set(['Pending', 'Fetching', 'Applying', 'Progressing', 'Pruning']);
/** A parent reports a child as `REASON: MESSAGE`. A child that is itself a parent puts its own child after that. */
const CHILD_REASON = /^(?:Unhealthy: (?:App|PredefinedApp) [^\s:]+: )*(.*?)(?::|$)/s;

export function objectNameOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectName {
  return { apiVersion, kind, namespace, name };
}

/** The status of an instance or a definition has a subset of the fields of an App's status. Any other is its own. */
export function statusOf(object: KubeObject): AppStatus {
  const status = (object.status ?? {}) as AppStatus;
  if (isApp(object)) return status;
  return Object.fromEntries(Object.entries(status).filter(([name]) => Object.hasOwn(instanceStatus.shape, name)));
}

/** With what only the App of an instance has. An App that is being deleted soaks and awaits nothing any more. */
export function shownStatusOf(object: KubeObject, app: App | undefined): AppStatus {
  const status = { ...app?.status, ...statusOf(object) };
  return object.metadata.deletionTimestamp ? { ...status, verification: undefined, promotion: undefined } : status;
}

/** The status keeps its line short, which may cut off the cause that an App waits for. Its condition has all of that. */
export function wholeDescription(line: string, status: AppStatus): string {
  const phase = phaseConditionOf(status);
  const start = line.indexOf(`${phase?.type}: `);
  if (phase === undefined || start < 0 || !line.endsWith('…')) return line;
  return `${line.slice(0, start)}${phase.type}: ${phase.message.replace(/\s+/g, ' ')}`;
}

/** `instanceApp` is the App of an instance, if the user may read it. */
export function summaryOf(object: KubeObject, instanceApp?: App): Summary {
  const app = isApp(object) ? object : instanceApp;
  const status = shownStatusOf(object, app);
  const address = (object as Instance).status?.app;
  const { type, description, keywords = [], owners = [] } = app?.spec.descriptor ?? {};
  const labels = Object.entries(object.metadata.labels ?? {}).map((label) => label.join('='));
  const words = [type, description, ...keywords, ...owners.map(({ name }) => name), ...labels];
  const state = stateOf(object);
  const line = status.friendlyDescription ?? 'No agent has seen it yet';
  const hasGate = Boolean(status.pending ?? status.hold ?? status.promotion?.message);
  return {
    ...objectNameOf(object),
    state,
    marks: marksOf(app, status),
    waiting: state === 'Waiting' || (hasGate && state !== 'Deleting'),
    description: awaitsChildren(object) ? line.replace('Deployed, but unhealthy: ', 'Deployed, and waits for ') : line,
    ready: status.componentsReady,
    revision: status.appliedRevision,
    subject: status.appliedCommit?.subject,
    author: status.appliedCommit?.author,
    images: appliedImagesOf(status),
    undeployed: undeployedOf(status),
    sources: app === undefined ? [] : sourcesOf(app.spec),
    keywords: words.filter((word) => word !== undefined),
    app: address && appKey(address),
    created: object.metadata.creationTimestamp,
    deployed: deployedAt(status),
  };
}

/** A deploy that is listed as succeeded more than once has only recovered the later times. */
export function deployedAt({ history = [] }: AppStatus): string | undefined {
  const successes = history.filter(({ result }) => result === 'Succeeded');
  const [last] = successes;
  return (last?.number === undefined ? last : successes.findLast(({ number }) => number === last.number))?.time;
}

function undeployedOf(status: AppStatus): NamedRevision[] {
  const { appliedRevision, attemptedRevision: attempted, attemptedCommit, pending, hold, history } = status;
  const heldCommit = hold && history?.find(({ revision }) => revision === hold.heldBack)?.commit;
  const isAttempt = attempted && ![appliedRevision, pending?.revision, hold?.heldBack].includes(attempted);
  return [
    isAttempt ? { revision: attempted, ...attemptedCommit } : [],
    pending ? { revision: pending.revision, ...pending.commit, images: pending.images } : [],
    hold ? { revision: hold.heldBack, ...heldCommit, images: hold.images } : [],
  ].flat();
}

/** Returns the App only if it names the instance, because whoever can write an instance's status could name any App. */
export function verifiedAppOf(instance: Instance, app: App | undefined): App | undefined {
  return app && annotationOf(app, ANNOTATION.instance) === instanceKey(instance) ? app : undefined;
}

export function stateOf(object: KubeObject): State {
  const status = statusOf(object);
  const phase = phaseConditionOf(status);
  if (phase?.type === 'DeleteFailed') return 'Failed';
  if (object.metadata.deletionTimestamp !== undefined) return 'Deleting';
  if (phase === undefined || (status.observedGeneration ?? 0) < (object.metadata.generation ?? 0)) return 'Pending';
  if (phase.type === 'ReconcileFailed') return 'Failed';
  if (phase.reason === 'Progressing') return stateFromChildren(status) ?? 'Progressing';
  if (phase.type !== 'ReconcileSucceeded') return WAITING_REASONS.has(phase.reason) ? 'Waiting' : 'Progressing';
  return conditionOf(object, 'Ready')?.isTrue ? 'Ready' : (stateFromChildren(status) ?? 'Unhealthy');
}

/** A parent is not Ready while its children deploy or wait, and yet nothing is wrong with it. */
export function awaitsChildren(object: KubeObject): boolean {
  return stateFromChildren(statusOf(object)) !== undefined;
}

function stateFromChildren({ components = [] }: AppStatus): State | undefined {
  const states = new Set<State>();
  for (const { apiVersion, health, message = '' } of components) {
    if (health === 'Healthy') continue;
    const reason = CHILD_REASON.exec(message)?.[1] ?? '';
    if (apiVersion !== APP_API_VERSION || health !== 'Progressing') return undefined;
    if (WAITING_REASONS.has(reason)) states.add('Waiting');
    else if (PROGRESSING_REASONS.has(reason) || reason === NOT_OBSERVED.message) states.add('Progressing');
    else return undefined;
  }
  return states.has('Progressing') ? 'Progressing' : [...states][0];
}

function marksOf(app: App | undefined, status: AppStatus): Mark[] {
  const marks: [Mark, unknown][] = [
    ['Paused', app?.spec.paused],
    ['Canceled', app?.spec.canceled],
    ['Held', status.hold],
    ['AwaitingApproval', status.pending?.reason === 'AwaitingApproval'],
    ['OutsideWindow', status.pending?.reason === 'OutsideWindow'],
    ['AwaitingPromotion', status.promotion?.message],
    ['Soaking', status.verification?.state === 'Soaking'],
    ['AwaitingPlan', status.verification?.state === 'AwaitingPlan'],
    ['Unverified', status.verification?.state === 'Failed'],
    ['Drifted', status.drifted?.length],
  ];
  return marks.flatMap(([mark, isSet]) => (isSet ? mark : []));
}

export function sourcesOf({ fetch }: AppSpecInput): string[] {
  return fetch.map(({ git, http, image, helmChart }) => {
    const describe = (url: string, ...details: (string | undefined)[]): string => {
      const known = details.filter(Boolean).join(', ');
      return maskedSourceUrl(url).replace(/\?.*/s, '') + (known && ` (${known})`);
    };
    if (git) return describe(git.url, git.ref ?? git.refSelection?.semver.constraints, git.subPath);
    if (http) return describe(http.url, http.subPath);
    if (image) return describe(image.url, image.tagSelection?.semver.constraints, image.subPath);
    return helmChart ? describe(helmChart.repository.url, helmChart.name, helmChart.version) : 'inline files';
  });
}

export function byName(a: ObjectName, b: ObjectName): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name) || compareText(a.kind, b.kind);
}
