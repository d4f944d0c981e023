// Chooses the one cause that a workload's message gives. These functions are pure.
import { textAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { compareText } from '../../api/wording.ts';
import { isWithheld } from '../redact/container-output.ts';
import { gistOf, type Trouble } from './pod-trouble.ts';
import { hasEnded, isUpToDate, revisionOf, waitsForOldPods } from './pods.ts';

/** The Events that tell why a pod does not start or become ready, which its status does not. */
const EVENT_REASONS = new Set([
  'FailedMount',
  'FailedAttachVolume',
  'FailedMapVolume',
  'FailedCreatePodSandBox',
  'FailedPrepareDynamicResources',
  'NetworkNotReady',
]);
/** The kubelet retries a mount about every two minutes. An Event that much older than the newest is of a past cause. */
const EVENT_REPEAT_MS = 150_000;
const BARE_BACK_OFF = /^Back-off pulling image "[^"]*"$/;

/** What tells one cause from another. */
export interface Cause {
  summary: string;
  /** The gist of the detail. */
  gist?: string;
}

export interface SeenPods {
  troubles: readonly Trouble[];
  /** The names of the pods that have not ended. */
  live: ReadonlySet<string>;
  replicaSets: readonly KubeObject[];
}

export function causeOf({ summary, detail }: Trouble): Cause {
  return { summary, gist: detail === undefined || BARE_BACK_OFF.test(detail) ? undefined : gistOf(detail) };
}

/** A trouble without a detail, such as the back-off between two pulls, tells nothing new. */
export function hasCause(trouble: Trouble, cause: Cause | undefined): boolean {
  return trouble.summary === cause?.summary && [undefined, cause.gist].includes(causeOf(trouble).gist);
}

/** Keeps only what `suspectOf` can choose: the `followed` pod, and the newest for each cause and revision. */
export function distinctTroubles(troubles: readonly Trouble[], followed: string | undefined): Trouble[] {
  const keyOf = (trouble: Trouble): string => {
    const { pod } = trouble;
    return JSON.stringify([causeOf(trouble), revisionOf(pod), hasEnded(pod), pod.metadata.name === followed]);
  };
  const oldestFirst = newestFirst(troubles).reverse();
  return [...new Map(oldestFirst.map((trouble) => [keyOf(trouble), trouble])).values()];
}

function newestFirst(troubles: readonly Trouble[]): Trouble[] {
  const age = ({ pod: { metadata } }: Trouble): string => `${metadata.creationTimestamp ?? ''}${metadata.name}`;
  return troubles.toSorted((a, b) => compareText(age(b), age(a)));
}

/** The trouble to report. The `known` cause stays for as long as one of the pods that are most to blame has it. */
export function suspectOf(
  workload: KubeObject,
  seen: SeenPods,
  known?: { cause: Cause; pod?: string },
): Trouble | undefined {
  const suspects = suspectsOf(workload, seen);
  const lasting = suspects.filter((one) => hasCause(one, known?.cause));
  const candidates = lasting.length > 0 ? lasting : suspects;
  return candidates.find(({ pod }) => pod.metadata.name === known?.pod) ?? candidates[0];
}

/** The troubles that are most to blame for a workload's health, newest first. */
function suspectsOf(workload: KubeObject, { troubles, live, replicaSets }: SeenPods): Trouble[] {
  const sorted = newestFirst(troubles);
  const current = sorted.filter(({ pod }) => isUpToDate(workload, pod, replicaSets));
  const old = waitsForOldPods(workload) ? sorted.filter(({ pod }) => !isUpToDate(workload, pod, replicaSets)) : [];
  const running = (list: Trouble[], isVague: boolean): Trouble[] =>
    list.filter((trouble) => !hasEnded(trouble.pod) && Boolean(trouble.isVague) === isVague);
  // A Job's last failed pod says why it tries again. Any other that has ended, as by eviction, has been replaced.
  const ended = workload.kind === 'Job' || live.size === 0 ? current.filter(({ pod }) => hasEnded(pod)) : [];
  const ranks = [
    running(current, false),
    ended.slice(0, 1),
    running(old, false),
    running(current, true),
    running(old, true),
  ];
  return ranks.find((rank) => rank.length > 0) ?? [];
}

/** A vague trouble as the pod's Events explain it, once for each cause that they still report, newest first. */
export function explainedByEvents(trouble: Trouble, events: readonly KubeObject[]): Trouble[] {
  const isStarting = textAt(trouble.pod, 'status', 'phase') !== 'Running';
  const telling = events.flatMap((event) => {
    const [reason = '', message = ''] = [textAt(event, 'reason'), textAt(event, 'message')?.trim()];
    const isProbe = reason === 'Unhealthy';
    const isTelling = isProbe ? /^(Readiness|Startup) probe/.test(message) : isStarting && EVENT_REASONS.has(reason);
    const summary = isProbe ? trouble.summary : reason;
    return isTelling ? { summary, message, at: lastTimeOf(event) } : [];
  });
  telling.sort((a, b) => b.at - a.at);
  return telling
    .filter(({ at }) => at >= (telling[0]?.at ?? 0) - EVENT_REPEAT_MS)
    .map(({ summary, message }) => ({ ...trouble, summary, detail: message }));
}

/** The newest of a workload's FailedCreate Events, without the pod's random name, unless a pod was created after it. */
export function refusalIn(events: readonly KubeObject[], lastCreatedAt: number): string | undefined {
  const [newest] = events.toSorted((a, b) => lastTimeOf(b) - lastTimeOf(a));
  if (newest === undefined || lastTimeOf(newest) < lastCreatedAt) return undefined;
  return textAt(newest, 'message')
    ?.replace(/^\(combined from similar events\): /, '')
    .replace(/^Error creating: (pods "[^"]*" is )?/, '');
}

function lastTimeOf(event: KubeObject): number {
  const time = textAt(event, 'series', 'lastObservedTime') ?? textAt(event, 'lastTimestamp');
  return Date.parse(time ?? event.metadata.creationTimestamp ?? '');
}

/** Which of its probes the kubelet last killed a container for. */
export function fatalProbeOf(container: string, events: readonly KubeObject[]): string | undefined {
  const messages = events.map((event) => textAt(event, 'message') ?? '');
  return ['liveness', 'startup'].find((probe) =>
    messages.some((message) => message.startsWith(`Container ${container} failed ${probe} probe`)),
  );
}

/** The log that a message shows, and the gist of a different one that the container wrote at its last crash. */
export interface ShownLog {
  log?: string;
  nextGist?: string;
}

/** A log is replaced once two crashes in a row agree on another, so random words in it change nothing. */
export function nextLog({ log, nextGist }: ShownLog, read: string | undefined): ShownLog {
  if (log === undefined || isWithheld(log)) return { log: read ?? log };
  if (read === undefined || isWithheld(read)) return { log, nextGist };
  const gist = gistOf(read);
  if (gist === nextGist) return { log: read };
  return gist === gistOf(log) ? { log } : { log, nextGist: gist };
}
