// Whether a container may have been given a value that neither its Secret nor a stored render has any more.
import { listAt, textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { isOwnEntry } from '../../apply/fields/field-set.ts';
import { VOLUME_SYNC_MS } from '../../apply/redact/container-output.ts';
import { secretsUsedBy } from '../../apply/redact/foreign-text.ts';
import { secretKey, type PastRender } from '../secrets.ts';
import { containersOf, type Container } from './containers.ts';

/** The kubelet reads a container's variables just before it starts the container. */
const VARIABLE_SYNC_MS = 5000;
/** Times in objects are cut to the second. */
const SECOND = 1000;

interface Run {
  container: Container;
  /** The run before the last one. */
  previous: boolean;
}

/** `secret` is the Secret with this key. It lacks `managedFields` if they cannot be read. `renders` has the newest first. */
export function mayQuoteFormerValue(
  run: Run,
  key: string,
  secret: KubeObject | undefined,
  renders: readonly PastRender[],
): boolean {
  const { pod } = run.container;
  const podAt = timeOf(pod.metadata.creationTimestamp);
  const reads = readsOf(run, key);
  const isStored = renders.some(({ secrets, time }) => secrets.get(key)?.isSealed === false && time < podAt + SECOND);
  if (reads.length === 0 || isStored) return false;
  // Many charts name optional Secrets that never exist.
  if (secret === undefined) return namesSecret(pod, withoutOptional(pod.spec), key);
  const { creationTimestamp, managedFields } = secret.metadata;
  if (managedFields === undefined) return true;
  const createdAt = timeOf(creationTimestamp);
  const ignoresOwn = isUnchangedByDeploys(renders, key, podAt, createdAt);
  const writes = managedFields.filter(
    (entry) =>
      ['f:data', 'f:stringData'].some((field) => valueAt(entry.fieldsV1, field)) && !(ignoresOwn && isOwnEntry(entry)),
  );
  const writtenAt = Math.max(createdAt, ...writes.map(({ time }) => timeOf(time)));
  return writtenAt > podAt && reads.some(({ at, lagMs }) => at < writtenAt + (writtenAt > createdAt ? lagMs : 0));
}

/**
 * When the pod's containers were given the Secret, and how old its values may have been by then. All of them count, since
 * one can pass a value to another through a volume.
 */
function readsOf({ container, previous }: Run, key: string): { at: number; lagMs: number }[] {
  const { pod, name, startedAt, lastStartedAt } = container;
  const runStart = previous ? (lastStartedAt ?? startedAt) : (startedAt ?? lastStartedAt);
  const volumes = listAt(pod, 'spec', 'volumes').filter((volume) => namesSecret(pod, volume, key));
  const volumeNames = volumes.map((volume) => textAt(volume, 'name'));
  return containersOf(pod).flatMap((other) => {
    const mounts = listAt(other.spec, 'volumeMounts').some((mount) => volumeNames.includes(textAt(mount, 'name')));
    if (!mounts && !namesSecret(pod, other.spec, key)) return [];
    // Of a container that has restarted, any run since `runStart` may have passed a value on.
    const starts = [
      ...(other.state === 'waiting' ? [] : [other.startedAt]),
      ...(other.name === name || other.lastExit !== undefined ? [runStart] : []),
    ];
    return starts.map((start) => ({ at: timeOf(start), lagMs: mounts ? VOLUME_SYNC_MS : VARIABLE_SYNC_MS }));
  });
}

/** Whether each deploy that can have given the pod its values gave the Secret the same ones, as when only a label changed. */
function isUnchangedByDeploys(renders: readonly PastRender[], key: string, podAt: number, secretAt: number): boolean {
  const [newest] = renders;
  const digest = newest?.secrets.get(key)?.digest;
  if (newest === undefined || digest === undefined) return false;
  for (const [index, { number, time, hasSucceeded, secrets }] of renders.entries()) {
    if (number !== newest.number - index || secrets.get(key)?.digest !== digest) return false;
    // The pod of a hook is created before its deploy writes the Secret, and so has the values of the deploy before.
    const hadEnded = hasSucceeded && (renders[index - 1]?.time ?? Infinity) < podAt + SECOND;
    if (hadEnded || time < secretAt + SECOND) return true;
  }
  return false;
}

function namesSecret(pod: KubeObject, part: unknown, key: string): boolean {
  return secretsUsedBy([{ ...pod, spec: { part } }]).some((used) => secretKey(used) === key);
}

function withoutOptional(spec: unknown): unknown {
  return JSON.parse(JSON.stringify(spec, (_key, value: unknown) => (valueAt(value, 'optional') ? null : value)));
}

function timeOf(text: string | undefined): number {
  return Date.parse(text ?? '') || 0;
}
