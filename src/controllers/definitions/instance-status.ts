import type { App, AppName } from '../../api/app.ts';
import { instanceStatus, type Instance, type InstanceStatus } from '../../api/definition.ts';
import { textAt, type JsonMap } from '../../api/json.ts';
import type { AppSpecInput } from '../../api/spec/app.ts';
import { generatorsOf } from '../../api/spec/origins.ts';
import type { AppStatus } from '../../api/status.ts';
import { withoutLog } from '../../api/wording.ts';
import { nextStatus, type Outcome } from '../../app/status/status.ts';

/**
 * Matches failures caused by values. All Helm errors are TemplateFailed, so the message identifies a values schema,
 * `required` and `fail`.
 */
const BAD_VALUES = /^(InvalidValues|MissingValue) |^TemplateFailed .*(values don't meet|execution error at)/s;
const ADDRESS = /\b[a-z][a-z0-9+.-]*:\/\/[^\s"'<>]+|[\w.-]+@[\w.-]+:(?![0-9a-f]{64}\b)[^\s"'<>]+/gi;
const PLATFORM_FAILURE = /(^|: )(fetch|access): .*/s;

interface InstanceObservation {
  app: App | undefined;
  /** Overrides the App's own conditions. */
  outcome?: Outcome;
  /** The App is in a namespace that the tenant cannot read. */
  isAppHidden: boolean;
  /** From the definition's `statusFields`. */
  fields: JsonMap;
}

/** Assumes that the App's spec has the instance's values. The App's status counts once it has observed that spec. */
export function nextInstanceStatus(instance: Instance, seen: InstanceObservation, now: Date): Instance['status'] & {} {
  const { app, isAppHidden, fields } = seen;
  const generation = instance.metadata.generation ?? 0;
  const isCurrent = app?.status !== undefined && app.status.observedGeneration === app.metadata.generation;
  const outcome: Outcome | undefined =
    seen.outcome ?? (isCurrent ? undefined : { phase: 'Reconciling', reason: 'Pending', message: 'starting' });
  const ofApp = copiedFrom(app?.status ?? {}, generation);
  const shown = app !== undefined && isAppHidden ? withAddressesHidden(ofApp, app.spec) : ofApp;
  const previous = { ...shown, conditions: instance.status?.conditions };
  const status = outcome ? nextStatus(previous, { generation, outcome }, (text) => text, now) : shown;
  const address: AppName | undefined = app && { namespace: app.metadata.namespace, name: app.metadata.name };
  return JSON.parse(JSON.stringify({ ...fields, ...instanceStatus.parse(status), app: address })) as InstanceStatus;
}

/** The values of the definition's `statusFields` in an instance's status. */
export function projectedIn({ status = {} }: Instance): JsonMap {
  return Object.fromEntries(Object.entries(status).filter(([name]) => !Object.hasOwn(instanceStatus.shape, name)));
}

function copiedFrom(status: AppStatus, observedGeneration: number): InstanceStatus {
  const conditions = status.conditions?.map((condition) => ({
    ...condition,
    observedGeneration,
    reason: BAD_VALUES.test(`${condition.reason} ${condition.message}`) ? 'Invalid' : condition.reason,
  }));
  return instanceStatus.parse({ ...status, conditions, observedGeneration });
}

/** Hides URLs, source hosts and a container's log in a message about an App that the tenant cannot read. */
export function withoutAddresses(text: string, spec: AppSpecInput): string {
  const urls = [
    ...spec.fetch.map(({ git, http, image, helmChart }) => (git ?? http ?? image ?? helmChart?.repository)?.url),
    ...generatorsOf(spec).map((generator) => textAt(generator.spec, 'url')),
  ];
  const hosts = urls.flatMap((url = '') => /^(?:[a-z+]+:\/\/)?(?:[^/]*@)?([^/:]+\.[^/:]+)/i.exec(url)?.[1] ?? []);
  return withoutLog(text)
    .replace(PLATFORM_FAILURE, "$1$2: the fault is on the platform's side, and its team can see the cause")
    .replace(ADDRESS, '(address hidden)')
    .replace(/\S+/g, (word) => (hosts.some((host) => word.includes(host)) ? '(address hidden)' : word));
}

function withAddressesHidden(status: InstanceStatus, spec: AppSpecInput): InstanceStatus {
  const hide = (field: string, value: unknown): unknown =>
    typeof value === 'string' && /message|description/i.test(field) ? withoutAddresses(value, spec) : value;
  return JSON.parse(JSON.stringify(status, hide)) as InstanceStatus;
}
