// Reads a workload's pods, their Events and their logs, to say why it is not healthy.
import { clip } from '../../api/clip.ts';
import { listAt, textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { ApiError } from '../../kube/errors.ts';
import { EVENTS, PODS, REPLICA_SETS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { outputRedactorFor } from '../redact/container-output.ts';
import { maskedQuote, maskedReport } from '../redact/foreign-text.ts';
import {
  causeOf,
  distinctTroubles,
  explainedByEvents,
  fatalProbeOf,
  hasCause,
  nextLog,
  refusalIn,
  suspectOf,
} from './causes.ts';
import type { Cause, SeenPods, ShownLog } from './causes.ts';
import { logTailOf } from './log-tail.ts';
import { optionalRead } from './optional-read.ts';
import { describeTrouble, troubleOf, type Trouble } from './pod-trouble.ts';
import { hasEnded, isPodOf, needsReplicaSets, podSelectorOf } from './pods.ts';

const PAGE_SIZE = 250;
const MAX_PAGES = 20;
/** The status of a large workload changes all the time. Its pods are read again after this long for each further page. */
const PAUSE_PER_PAGE_MS = 3000;
const MAX_TEXT_LENGTH = 600;
/** A pod that is younger than this, and reports no error, is taken to be starting. */
const STARTING_MS = 5000;
/** Only an Event says that these cannot create a pod. The other workloads have a condition for it. */
const WITHOUT_REPLICA_FAILURE = new Set(['Job', 'StatefulSet', 'DaemonSet']);

/** Why a workload is not healthy, in masked words that are kept for as long as the cause lasts. */
export interface Explanation extends ShownLog {
  cause: Cause;
  /** There is none if the trouble is that a pod cannot be created. */
  pod?: string;
  text: string;
  /** For a crash: the run of the container whose log was read last. */
  run?: string;
  /** For a crashed container that runs again: when it counts as having recovered. */
  recoversAt?: number;
}

export interface Explained {
  /** Undefined if nothing is to blame, or the App may not list pods. */
  explanation?: Explanation;
  /** The pods are not to be read again before this time. */
  pausedUntil?: number;
}

interface ReadPods extends SeenPods {
  pages: number;
  /** When the newest pod was created. */
  lastCreatedAt: number;
}

/** `known` is the workload's last explanation. */
export async function explain(
  context: ApplyContext,
  workload: KubeObject,
  known: Explanation | undefined,
): Promise<Explained> {
  let seen: ReadPods;
  try {
    seen = await readPods(context, workload, known?.pod);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A list that fails for the moment says nothing new about the cause.
    return { explanation: error.code === 403 ? undefined : known };
  }
  const explanation = await explanationOf(context, workload, seen, known);
  return { explanation, pausedUntil: Date.now() + (seen.pages - 1) * PAUSE_PER_PAGE_MS };
}

async function explanationOf(
  context: ApplyContext,
  workload: KubeObject,
  seen: ReadPods,
  known: Explanation | undefined,
): Promise<Explanation | undefined> {
  const suspect = suspectOf(workload, seen, known);
  if (suspect === undefined) {
    if (workload.kind !== 'Job') return explainRefusal(context, workload, seen, known);
    if (seen.live.size > 0) return undefined;
    // A Job deletes the pod that it gives up on, and with it the only record of why.
    return known?.pod === undefined ? explainRefusal(context, workload, seen, known) : known;
  }
  if (!suspect.isVague) return describe(context, suspect, known);

  const isStarting = Date.now() - Date.parse(suspect.pod.metadata.creationTimestamp ?? '') < STARTING_MS;
  if (isStarting) return known?.pod !== undefined && !seen.live.has(known.pod) ? known : undefined;
  const explained = explainedByEvents(suspect, await eventsOf(context, suspect.pod, 'type=Warning'));
  const trouble = explained.find((one) => hasCause(one, known?.cause)) ?? explained[0];
  // A pod that is not ready and has no such Event adds nothing to a Job that has not finished.
  if (trouble === undefined && workload.kind === 'Job') return undefined;
  return describe(context, trouble ?? suspect, known);
}

/** Why a workload cannot create a pod, as under a quota, Pod Security or a missing service account. */
async function explainRefusal(
  context: ApplyContext,
  workload: KubeObject,
  { lastCreatedAt }: ReadPods,
  known: Explanation | undefined,
): Promise<Explanation | undefined> {
  if (!WITHOUT_REPLICA_FAILURE.has(workload.kind)) return undefined;
  const detail = refusalIn(await eventsOf(context, workload, 'reason=FailedCreate'), lastCreatedAt);
  if (detail === undefined) return undefined;
  const trouble = { pod: workload, summary: 'FailedCreate', detail };
  if (hasCause(trouble, known?.cause)) return known;
  const text = describeTrouble({ ...trouble, detail: await maskedQuote(context, workload, detail) });
  return { cause: causeOf(trouble), text: clip(text, MAX_TEXT_LENGTH) };
}

async function readPods({ client }: ApplyContext, workload: KubeObject, followed?: string): Promise<ReadPods> {
  const selected = { namespace: workload.metadata.namespace, labelSelector: podSelectorOf(workload) };
  const options = { ...selected, fieldSelector: 'status.phase!=Succeeded', pageSize: PAGE_SIZE };
  const live = new Set<string>();
  let troubles: Trouble[] = [];
  let [pages, lastCreatedAt] = [0, 0];
  const add = (pods: readonly KubeObject[]): void => {
    troubles = distinctTroubles([...troubles, ...pods.flatMap((pod) => troubleOf(pod, Date.now()) ?? [])], followed);
    for (const { metadata } of pods.filter((pod) => !hasEnded(pod))) {
      live.add(metadata.name);
      lastCreatedAt = Math.max(lastCreatedAt, Date.parse(metadata.creationTimestamp ?? ''));
    }
  };
  if (selected.labelSelector === undefined) add([workload]);
  else {
    for await (const { items } of client.pages(PODS, options)) {
      add(items.filter((pod) => pod.metadata.deletionTimestamp === undefined && isPodOf(workload, pod)));
      if (++pages === MAX_PAGES) break;
    }
  }
  const areMixed = troubles.length > 0 && needsReplicaSets(workload);
  const sets = areMixed ? await optionalRead(client.list(REPLICA_SETS, { ...selected, metadataOnly: true })) : [];
  return { troubles, live, replicaSets: sets ?? [], pages, lastCreatedAt };
}

async function eventsOf({ client }: ApplyContext, { metadata }: KubeObject, filter: string): Promise<KubeObject[]> {
  const fieldSelector = `involvedObject.uid=${metadata.uid ?? ''},${filter}`;
  return (await optionalRead(client.firstPage(EVENTS, { namespace: metadata.namespace, fieldSelector }))) ?? [];
}

/** A log is read once for each crash of the pod that is followed, and not at each check. */
async function describe(context: ApplyContext, trouble: Trouble, known: Explanation | undefined): Promise<Explanation> {
  const { pod, crash } = trouble;
  const { name } = pod.metadata;
  const lasting = known !== undefined && hasCause(trouble, known.cause) ? known : undefined;
  const isNewCrash = crash !== undefined && crash.run !== lasting?.run;
  const { log, nextGist } = nextLog(lasting ?? {}, isNewCrash ? await logTailOf(context, pod, crash) : undefined);
  const words =
    lasting !== undefined && log === lasting.log
      ? lasting
      : { cause: causeOf(trouble), pod: name, text: await maskedText(context, trouble) };
  return { ...words, log, nextGist, run: crash?.run, recoversAt: crash?.recoversAt };
}

async function maskedText(context: ApplyContext, trouble: Trouble): Promise<string> {
  const { pod, crash, isVague, detail } = trouble;
  const probe = crash?.isProbed && fatalProbeOf(crash.container, await eventsOf(context, pod, 'reason=Killing'));
  const text =
    isVague && detail !== undefined
      ? describeTrouble({ ...trouble, detail: await maskedEvent(context, pod, detail) })
      : await maskedReport(context, [pod], describeTrouble(trouble));
  return clip(context.report.redact(text), MAX_TEXT_LENGTH) + (probe ? `, after its ${probe} probe failed` : '');
}

/** The Event of a probe that runs a command quotes its output, and that command has the container's Secrets. */
async function maskedEvent(context: ApplyContext, pod: KubeObject, message: string): Promise<string> {
  const probe = /^(Readiness|Startup) probe \w+/.exec(message);
  const containers = [...listAt(pod, 'spec', 'containers'), ...listAt(pod, 'spec', 'initContainers')];
  const field = `${probe?.[1]?.toLowerCase() ?? ''}Probe`;
  if (!probe || !containers.some((one) => valueAt(one, field, 'exec'))) return maskedQuote(context, pod, message);
  const redact = await outputRedactorFor(context, pod, textAt(pod, 'status', 'startTime'));
  return typeof redact === 'string' ? `${probe[0]}: ${redact}` : redact(message);
}
