// Reads a workload's pods, their Events and their logs, to say why it is not healthy.
import { clip } from '../../api/clip.ts';
import type { KubeObject } from '../../api/object.ts';
import { ApiError } from '../../kube/errors.ts';
import { EVENTS, PODS, REPLICA_SETS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { maskedQuote, maskedReport } from '../redact/foreign-text.ts';
import { causeOf, explainedByEvents, fatalProbeOf, hasCause, nextLog, suspectOf } from './causes.ts';
import type { Cause, SeenPods, ShownLog } from './causes.ts';
import { logTailOf } from './log-tail.ts';
import { ifAllowed } from './optional-read.ts';
import { describeTrouble, troubleOf, type Trouble } from './pod-trouble.ts';
import { hasEnded, isPodOf, needsReplicaSets, podSelectorOf } from './pods.ts';

const PAGE_SIZE = 250;
const MAX_PAGES = 20;
const MAX_TEXT_LENGTH = 600;
/** A pod that is younger than this, and reports no error, is taken to be starting. */
const STARTING_MS = 5000;

/** Why a workload is not healthy, in masked words that are kept for as long as the cause lasts. */
export interface Explanation extends ShownLog {
  cause: Cause;
  pod: string;
  text: string;
  /** For a crash: the run of the container whose log was read last. */
  run?: string;
  /** For a crashed container that runs again: when it counts as having recovered. */
  recoversAt?: number;
}

/** `known` is the workload's last explanation. Undefined if no pod is to blame, or the App may not list pods. */
export async function explain(
  context: ApplyContext,
  workload: KubeObject,
  known: Explanation | undefined,
): Promise<Explanation | undefined> {
  const now = Date.now();
  let seen: SeenPods;
  try {
    seen = await readPods(context, workload, now);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A list that fails for the moment says nothing new about the cause.
    return error.code === 403 ? undefined : known;
  }
  const suspect = suspectOf(workload, seen, known);
  // A Job deletes the pod that it gives up on, and with it the only record of why.
  if (suspect === undefined) return workload.kind === 'Job' && seen.live.size === 0 ? known : undefined;
  if (!suspect.isVague) return describe(context, suspect, known);

  const isStarting = now - Date.parse(suspect.pod.metadata.creationTimestamp ?? '') < STARTING_MS;
  if (isStarting) return known && !seen.live.has(known.pod) ? known : undefined;
  const explained = explainedByEvents(suspect, await eventsOf(context, suspect.pod, 'type=Warning'));
  const trouble = explained.find((one) => hasCause(one, known?.cause)) ?? explained[0];
  // A pod that is not ready and has no such Event adds nothing to a Job that has not finished.
  if (trouble === undefined && workload.kind === 'Job') return undefined;
  return describe(context, trouble ?? suspect, known);
}

async function readPods({ client }: ApplyContext, workload: KubeObject, now: number): Promise<SeenPods> {
  const [troubles, live] = [[] as Trouble[], new Set<string>()];
  const add = (pod: KubeObject): void => {
    const trouble = troubleOf(pod, now);
    if (trouble !== undefined) troubles.push(trouble);
    if (!hasEnded(pod)) live.add(pod.metadata.name);
  };
  const selected = { namespace: workload.metadata.namespace, labelSelector: podSelectorOf(workload) };
  if (selected.labelSelector === undefined) add(workload);
  else {
    let pages = 0;
    const options = { ...selected, fieldSelector: 'status.phase!=Succeeded', pageSize: PAGE_SIZE };
    for await (const { items } of client.pages(PODS, options)) {
      for (const pod of items) if (pod.metadata.deletionTimestamp === undefined && isPodOf(workload, pod)) add(pod);
      if (++pages === MAX_PAGES) break;
    }
  }
  const areMixed = troubles.length > 0 && needsReplicaSets(workload);
  const sets = areMixed ? await ifAllowed(client.list(REPLICA_SETS, { ...selected, metadataOnly: true })) : [];
  return { troubles, live, replicaSets: sets ?? [] };
}

async function eventsOf({ client }: ApplyContext, { metadata }: KubeObject, filter: string): Promise<KubeObject[]> {
  const fieldSelector = `involvedObject.uid=${metadata.uid ?? ''},${filter}`;
  return (await ifAllowed(client.firstPage(EVENTS, { namespace: metadata.namespace, fieldSelector }))) ?? [];
}

/** A log is read once for each crash of the pod that is followed, and not at each check. */
async function describe(context: ApplyContext, trouble: Trouble, known: Explanation | undefined): Promise<Explanation> {
  const { pod, crash } = trouble;
  const { name } = pod.metadata;
  const lasting = known !== undefined && hasCause(trouble, known.cause) ? known : undefined;
  const isNewCrash = crash !== undefined && crash.run !== lasting?.run;
  const { log, challenger } = nextLog(lasting ?? {}, isNewCrash ? await logTailOf(context, pod, crash) : undefined);
  const words =
    lasting !== undefined && log === lasting.log
      ? lasting
      : { cause: causeOf(trouble), pod: name, text: await maskedText(context, trouble) };
  return { ...words, log, challenger, run: crash?.run, recoversAt: crash?.recoversAt };
}

async function maskedText(context: ApplyContext, trouble: Trouble): Promise<string> {
  const { pod, crash, isVague, detail } = trouble;
  const probe = crash?.isProbed && fatalProbeOf(crash.container, await eventsOf(context, pod, 'reason=Killing'));
  // A vague trouble's detail is from an Event, which may quote the output of a probe.
  const text =
    isVague && detail !== undefined
      ? describeTrouble({ ...trouble, detail: await maskedQuote(context, pod, detail) })
      : await maskedReport(context, [pod], describeTrouble(trouble));
  return clip(context.report.redact(text), MAX_TEXT_LENGTH) + (probe ? `, after its ${probe} probe failed` : '');
}
