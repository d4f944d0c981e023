// What `delete` and `stack uninstall` share: asking, and following a deletion.
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { isInstanceOf, pluralOf, type Definition, type Instance } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import { phaseConditionOf } from '../../api/status.ts';
import { isApp } from '../../client/kinds.ts';
import { statusOf } from '../../client/view/summary.ts';
import { isCrdOf, resourceOf } from '../../controllers/definitions/crd.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoreCodes, isOutage } from '../../kube/errors.ts';
import { APPS, CRDS, PREDEFINED_APPS, type Resource } from '../../kube/resources.ts';
import { nameOf } from '../output/format.ts';
import { oneLine } from '../output/terminal.ts';
import { printProgress } from './request.ts';
import type { ClusterSession } from './target.ts';

const POLL_MS = 500;
/** A read may end this long after the deadline. */
const LAST_READ_MS = 2000;
/** How many generations of child Apps are asked why a teardown waits. */
const MAX_DEPTH = 10;

/** Objects of one kind. */
export interface Batch {
  resource: Resource;
  objects: KubeObject[];
}

export interface Deleting {
  state: string;
  hasFailed: boolean;
}

/** Returns nothing if the CRD of that name belongs to something other than this definition. */
export async function instancesOf(client: KubeClient, definition: Definition): Promise<Batch[]> {
  const { crd } = definition.spec;
  const live = crd && (await client.get(CRDS, { name: `${pluralOf(crd)}.${crd.apiGroup}` }));
  if (crd !== undefined && (live === undefined || !isCrdOf(definition, live))) return [];
  const resource = live ? resourceOf(live) : PREDEFINED_APPS;
  const objects = (await ignoreCodes([404], client.list<Instance>(resource))) ?? [];
  return [{ resource, objects: objects.filter((object) => isInstanceOf(definition, object)) }];
}

/** Asks on the terminal, unless `yes` is set. End of input counts as no. */
export async function whyNotConfirmed(
  { context, server }: ClusterSession,
  { yes }: { yes?: boolean },
): Promise<string | undefined> {
  if (yes) return undefined;
  if (!process.stdin.isTTY) return 'there is no terminal to ask on. Add --yes';
  process.stderr.write(`${oneLine(`This is the cluster ${context ?? server}.`)} Go on? [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value = '' } = (await lines[Symbol.asyncIterator]().next()) as { value?: string };
  lines.close();
  return /^y(es)?$/i.test(value.trim()) ? undefined : 'you did not answer yes';
}

/** Prints the progress of a deletion until the object is gone. Returns its state if the deadline or `isOver` ends that. */
export async function followDeletion(
  client: KubeClient,
  { resource, object }: { resource: Resource; object: KubeObject },
  deadline: number,
  isOver: (deleting: Deleting) => boolean = () => false,
): Promise<Deleting | undefined> {
  const signal = AbortSignal.timeout(Math.max(0, deadline - Date.now()) + LAST_READ_MS);
  const read = async (): Promise<Deleting | undefined> => {
    const reader = client.with({ signal });
    const live = await reader.get(resource, object.metadata);
    return live && live.metadata.uid === object.metadata.uid ? deletingOf(reader, live, MAX_DEPTH) : undefined;
  };
  for (let shown: string[] = []; ; await delay(POLL_MS)) {
    const deleting = await untilAborted(read(), signal).catch((error: unknown) => {
      if (!signal.aborted && !isOutage(error)) throw error;
      return { state: signal.aborted ? 'the API server does not answer' : messageOf(error), hasFailed: false };
    });
    if (deleting === undefined) {
      console.log(`${nameOf(object)} deleted`);
      return undefined;
    }
    if (Date.now() > deadline || isOver(deleting)) return deleting;
    const lines = deleting.state.split('\n');
    for (const line of lines) if (!shown.includes(line)) printProgress(line);
    shown = lines;
  }
}

/** A parent waits for its children, so the cause of its wait is in theirs. */
async function deletingOf(client: KubeClient, live: KubeObject, depth: number): Promise<Deleting> {
  const status = statusOf(live);
  const phase = phaseConditionOf(status);
  if (!phase?.type.startsWith('Delet') || status.observedGeneration !== live.metadata.generation) {
    return { state: `${nameOf(live)}: waiting for the agent`, hasFailed: false };
  }
  const own = { state: `${nameOf(live)}: ${phase.type}: ${phase.message}`, hasFailed: phase.type === 'DeleteFailed' };
  const awaited =
    depth > 0 && isApp(live) && !live.spec.cluster ? status.components?.find((one) => isApp(one)) : undefined;
  const child = awaited && (await ignoreCodes([403], client.get(APPS, awaited)));
  if (child?.metadata.deletionTimestamp === undefined) return own;
  const { state, hasFailed } = await deletingOf(client, child, depth - 1);
  return { state: `${own.state}\n${state}`, hasFailed: own.hasFailed || hasFailed };
}
