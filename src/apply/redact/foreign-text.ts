// Text that a kubelet, a controller or a container wrote. It may quote any Secret that its object uses.
import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { SECRETS } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { optionalRead } from '../health/optional-read.ts';
import { indexOf, MASK, masked, secretValuesOf, type Redact } from '../redact.ts';

/** The reasons for which Kubernetes writes a message that holds only names and numbers. */
const PLAIN_REASONS = new Set([
  'Scheduled',
  'FailedScheduling',
  'Unschedulable',
  'Created',
  'Started',
  'Killing',
  'ContainersNotReady',
  'ContainersNotInitialized',
  'CrashLoopBackOff',
  'SuccessfulCreate',
  'SuccessfulDelete',
  'ScalingReplicaSet',
  'SawCompletedJob',
  'Completed',
  'MinimumReplicasUnavailable',
  'ProgressDeadlineExceeded',
  'BackoffLimitExceeded',
  'DeadlineExceeded',
]);
/** The kubelet pulls an image before it reads the Secrets of its container. */
const PULL_REASONS = new Set(['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull', 'InvalidImageName']);

export interface SecretName {
  namespace: string;
  name: string;
}

interface UsedSecret extends SecretName {
  /** The keys that the object requires. Undefined if it takes whichever the Secret has. */
  keys?: string[];
}

/** A Secret that an object uses, as it is now. */
export interface ReadSecret extends UsedSecret {
  secret: KubeObject | undefined;
}

export interface ForeignMessage {
  reason: string;
  message: string;
}

export function mayQuoteSecret({ reason, message }: ForeignMessage): boolean {
  return message !== '' && !PLAIN_REASONS.has(reason);
}

/** Since Kubernetes 1.32 the message of a back-off repeats the error. A pod's health quotes only that error's text. */
export function withoutBackOff(message: string): string {
  return message.replace(/^Back-off pulling image "[^"]*": \w+: /, '').replace(/^rpc error: code = \w+ desc = /, '');
}

/** The messages anywhere in an object's status that may quote a Secret. Towline's own are masked already. */
export function foreignMessagesOf(object: KubeObject): ForeignMessage[] {
  if (isTowlines(object)) return [];
  const messages = mapsIn(object.status).flatMap((map) => {
    const reason = textAt(map, 'reason') ?? '';
    const whole = textAt(map, 'message') ?? '';
    // Some controllers put a whole error where one word belongs.
    const texts = new Set([whole, withoutBackOff(whole), /\W/.test(reason) ? reason : '']);
    return [...texts].map((message) => ({ reason, message }));
  });
  return messages.filter(mayQuoteSecret);
}

/** Replaces each of `messages` in `text` whole. This is for when a Secret that they may quote cannot be read. */
export function withoutMessages(text: string, messages: readonly ForeignMessage[]): string {
  const longestFirst = messages.toSorted((a, b) => b.message.length - a.message.length);
  return longestFirst.reduce((rest, { message }) => rest.replaceAll(message, MASK), text);
}

/** The Secrets that objects name, as a pod does for its variables and volumes, and custom kinds do by convention. */
export function secretsUsedBy(objects: readonly KubeObject[]): UsedSecret[] {
  const used = objects.flatMap(({ metadata, spec }) =>
    mapsIn(spec).flatMap((map) =>
      Object.entries(map).flatMap(([field, value]) => {
        if (!/secret(Name|Ref|KeyRef)?$/i.test(field)) return [];
        const name = typeof value === 'string' ? value : textAt(value, 'name');
        const namespace = textAt(value, 'namespace') ?? metadata.namespace;
        const keys = requiredKeysIn(typeof value === 'string' ? map : value);
        return name && namespace && isName(name) && isName(namespace) ? { namespace, name, keys } : [];
      }),
    ),
  );
  const merged = new Map<string, UsedSecret>();
  for (const { namespace, name, keys } of used) {
    const earlier = merged.get(`${namespace}/${name}`) ?? { keys: [] };
    merged.set(`${namespace}/${name}`, { namespace, name, keys: keys && earlier.keys && [...earlier.keys, ...keys] });
  }
  return [...merged.values()];
}

function requiredKeysIn(reference: unknown): string[] | undefined {
  const keys = [reference, ...listAt(reference, 'items')].flatMap((one) => textAt(one, 'key') ?? []);
  return keys.length > 0 && valueAt(reference, 'optional') !== true ? keys : undefined;
}

/** Undefined if the App's account may not read one. */
export async function readSecrets(
  { client }: ApplyContext,
  secrets: readonly UsedSecret[],
): Promise<ReadSecret[] | undefined> {
  const read = async (used: UsedSecret): Promise<ReadSecret> => ({ ...used, secret: await client.get(SECRETS, used) });
  return optionalRead(mapLimited(secrets, PARALLEL_OBJECTS, read));
}

export async function redactorOf(secrets: readonly ReadSecret[]): Promise<Redact> {
  const index = await indexOf(secrets.flatMap(({ secret }) => (secret ? secretValuesOf(secret) : [])));
  return (text) => masked(text, [index]);
}

/** Masks the Secrets that objects use, whoever made them. Undefined if the App's account may not read one. */
async function redactorFor(context: ApplyContext, objects: readonly KubeObject[]): Promise<Redact | undefined> {
  const secrets = await readSecrets(context, secretsUsedBy(objects));
  return secrets && redactorOf(secrets);
}

/** Masks a text that may repeat messages from the status of `objects`. It reads their Secrets only if it does. */
export async function maskedReport(
  context: ApplyContext,
  objects: readonly KubeObject[],
  text: string,
): Promise<string> {
  const isRepeated = ({ reason, message }: ForeignMessage): boolean =>
    !PULL_REASONS.has(reason) && text.includes(message);
  const sources = objects.filter((object) => foreignMessagesOf(object).some(isRepeated));
  if (sources.length === 0) return text;
  const redact = await redactorFor(context, sources);
  return redact?.(text) ?? withoutMessages(text, sources.flatMap(foreignMessagesOf).filter(isRepeated));
}

/** Masks any text that was copied from an object, or written about it. */
export async function maskedQuote(context: ApplyContext, object: KubeObject, quote: string): Promise<string> {
  if (isTowlines(object)) return context.report.redact(quote);
  return context.report.redact((await redactorFor(context, [object]))?.(quote) ?? MASK);
}

function isTowlines({ apiVersion }: KubeObject): boolean {
  return apiVersion.startsWith('towline.dev/');
}

function isName(text: string): boolean {
  return /^[a-z\d][a-z\d.-]{0,252}$/.test(text);
}

function mapsIn(value: unknown): Record<string, unknown>[] {
  if (Array.isArray(value)) return value.flatMap(mapsIn);
  return isMap(value) ? [value, ...Object.values(value).flatMap(mapsIn)] : [];
}
