import { Failure, messageOf, type Stage } from '../api/failure.ts';
import { describeObject, kindKey, type ObjectId } from '../api/object.ts';
import type { ApiResources } from '../kube/discovery.ts';
import { ApiError, hasCode } from '../kube/errors.ts';
import type { Claim } from './ownership.ts';
import type { PlannedObject } from './plan/plan.ts';

/** Matches the values that an API server's message quotes from the request. */
const QUOTED_VALUES =
  /(Invalid value: |&value\.\w+\{Value:|got )(?:"(?:[^"\\]|\\.)*"|map\[.*\]|\{.*\}|&.*\}|[^\s:,]+)/gs;

/** The API server prints a refused structure whole, such as a pod template, which would bury the reason after it. */
const PRINTED_STRUCTURE = /(?<=Invalid value: )(?:&?\w+\.\w+)?[{[].*?[}\]](?=: )/gs;
const MAX_STRUCTURE_LENGTH = 120;

export function whereIs({ id, origin }: PlannedObject): string {
  return `${describeObject(id)} (${origin})`;
}

/** Turns an error of the API server into a Failure with advice. Any other error is thrown again. */
export function failureOf(error: unknown, stage: Stage, where: string, id?: Pick<ObjectId, 'group' | 'kind'>): Failure {
  if (error instanceof Failure) return error;
  if (!(error instanceof ApiError)) throw error;
  const secret = id !== undefined && kindKey(id) === 'Secret';
  const message = secret ? messageOf(error).replace(QUOTED_VALUES, '$1[redacted]') : messageOf(error);
  const cause = message.replace(PRINTED_STRUCTURE, (text) => (text.length > MAX_STRUCTURE_LENGTH ? '…' : text));
  return new Failure({ stage, where, cause, ...adviceOn(error) });
}

/** For an object that exists and that the App may not take. */
export function ownershipFailure(
  stage: Stage,
  planned: PlannedObject,
  { reason, cause, hint }: Extract<Claim, { verdict: 'refuse' }>,
): Failure {
  return new Failure({ stage, where: whereIs(planned), reason, cause, hint });
}

export function isUnserved(error: unknown): boolean {
  return error instanceof ApiError && error.code === 404 && !/^\S+ ".*" not found$/.test(error.message);
}

export function lacksRight(error: unknown): boolean {
  return hasCode(error, 403) && / cannot \w+ resource |attempting to grant RBAC/.test(error.message);
}

function adviceOn(error: ApiError): { reason: string; hint?: string } {
  const { code, message } = error;
  if (/failed calling webhook|conversion webhook/.test(message)) {
    return { reason: 'WebhookUnavailable', hint: "It is tried again; check the webhook's backend." };
  }
  if (/denied (the )?request/.test(message)) return { reason: 'Denied' };
  if (code === 401) return { reason: 'Unauthorized', hint: 'The cluster does not accept the credentials.' };
  if (code === 403)
    return { reason: 'Forbidden', hint: lacksRight(error) ? 'Grant that account the right.' : undefined };
  if (isUnserved(error)) return { reason: 'UnknownKind', hint: 'Install its CRD, or correct the apiVersion.' };
  if (code === 404) return { reason: 'NotFound', hint: 'Create it, or add it to the source.' };
  // A field that the kind does not have comes back as HTTP 500.
  if ([400, 413, 422].includes(code) || /failed to create typed patch object/.test(message)) {
    return { reason: 'InvalidObject', hint: 'Correct the manifest.' };
  }
  return { reason: 'ApiServerError' };
}

export function unknownKind(planned: PlannedObject, apis: ApiResources): Failure {
  const { apiVersion, kind } = planned.manifest;
  const where = whereIs(planned);
  if (apis.unavailableGroups.has(planned.id.group)) return unavailableGroup('apply', where, planned.id.group);
  const others = apis.versionsOf(planned.id).map((served) => served.apiVersion);
  return new Failure({
    stage: 'apply',
    reason: 'UnknownKind',
    where,
    cause: `the cluster serves no kind ${kind} in ${apiVersion}`,
    hint: others.length > 0 ? `Use ${others.join(' or ')}.` : 'Install its CRD, or correct the apiVersion and kind.',
  });
}

export function unavailableGroup(stage: Stage, where: string, group: string): Failure {
  return new Failure({
    stage,
    reason: 'ApiUnavailable',
    where,
    cause: `the server behind the API group ${group} does not answer`,
    hint: 'See kubectl get apiservices.',
  });
}
