import { appKey, type App } from '../../api/app.ts';
import { instanceKey, instanceStatus, type Instance } from '../../api/definition.ts';
import { conditionOf } from '../../api/live-status.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppSpecInput } from '../../api/spec/app.ts';
import { phaseConditionOf, type AppStatus } from '../../api/status.ts';
import type { Mark, ObjectName, State, Summary } from '../../api/view.ts';
import { compareText } from '../../api/wording.ts';
import { maskedSourceUrl } from '../../apply/redact/credentials.ts';
import { isApp } from '../kinds.ts';

const WAITING_REASONS = new Set([
  'DependencyNotReady',
  'AwaitingApproval',
  'OutsideWindow',
  'AwaitingPromotion',
  'Soaking',
  'Paused',
  'Canceled',
]);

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
  return {
    ...objectNameOf(object),
    state: stateOf(object),
    marks: marksOf(app, status),
    description: status.friendlyDescription ?? 'No agent has seen it yet',
    ready: status.componentsReady,
    revision: status.appliedRevision,
    subject: status.appliedCommit?.subject,
    sources: app === undefined ? [] : sourcesOf(app.spec),
    keywords: words.filter((word) => word !== undefined),
    app: address && appKey(address),
    created: object.metadata.creationTimestamp,
    deployed: status.history?.[0]?.time,
  };
}

/** An instance is listed instead of its App. */
export function summariesOf(apps: readonly App[], instances: readonly Instance[]): Summary[] {
  const unclaimed = new Map(apps.map((app) => [appKey(app.metadata), app]));
  const ofInstances = instances.map((instance) => {
    const address = instance.status?.app;
    const app = verifiedAppOf(instance, address && unclaimed.get(appKey(address)));
    if (app !== undefined) unclaimed.delete(appKey(app.metadata));
    return summaryOf(instance, app);
  });
  return [...ofInstances, ...[...unclaimed.values()].map((app) => summaryOf(app))].sort(byName);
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
  if (phase.type === 'ReconcileSucceeded') return conditionOf(object, 'Ready')?.isTrue ? 'Ready' : 'Unhealthy';
  return WAITING_REASONS.has(phase.reason) ? 'Waiting' : 'Progressing';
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
