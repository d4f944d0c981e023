import { setTimeout as delay } from 'node:timers/promises';
import type { KubeClient } from '../../src/kube/client.ts';
import { NAMESPACES } from '../../src/kube/resources.ts';
import {
  awaitingApproval,
  componentsOf,
  createSketched,
  failed,
  progressing,
  report,
  succeeded,
  type Sketch,
} from '../../test/support/sketches.ts';
import { namespace as namespaceOf } from '../../test/support/manifests.ts';
import { inParallel } from './timing.ts';

export const ROOT = { namespace: 'team-0', name: 'root' };
const TEAMS = 50;
const STAGES = ['dev', 'staging', 'prod'];
const TICK_MS = 100;
/** Each App has a full history. */
const PAST = Array.from({ length: 9 }, (_, index) => succeeded(index + 1));

/** One parent with `count` children, in chains of three stages. One in fifty has failed, and as many wait. */
export async function createPageFleet(client: KubeClient, count: number): Promise<Sketch[]> {
  const children = Array.from({ length: count }, (_, index): Sketch => {
    const [service, stage] = [Math.floor(index / STAGES.length), index % STAGES.length];
    const nameOf = (at: number): string => `service-${service}-${STAGES[at]}`;
    const last = index % 50 === 1 ? failed(10) : index % 50 === 2 ? awaitingApproval(10) : succeeded(10);
    const spec = stage === 0 ? {} : { promotion: { from: [{ name: nameOf(stage - 1) }] } };
    return { namespace: `team-${service % TEAMS}`, name: nameOf(stage), parent: ROOT, spec, reports: [...PAST, last] };
  });
  const deploysTo = [...new Set(children.map(({ namespace }) => namespace))];
  await inParallel(deploysTo, (name) => client.create(NAMESPACES, namespaceOf(name)));
  const root = { ...ROOT, deploysTo, reports: [succeeded(1, { components: componentsOf(children) })] };
  await inParallel([root, ...children], (sketch) => createSketched(client, sketch));
  return children;
}

/** Has the Apps start and end deploys, in turn, until `signal` aborts. Returns the changes that it made in a second. */
export async function churn(
  client: KubeClient,
  apps: readonly Sketch[],
  rate: number,
  signal: AbortSignal,
): Promise<number> {
  const start = performance.now();
  const seconds = (): number => (performance.now() - start) / 1000;
  let count = 0;
  while (!signal.aborted) {
    // A server that cannot keep up gets no backlog.
    const length = Math.min(Math.ceil(seconds() * rate) - count, Math.ceil(rate / 4));
    const due = Array.from({ length }, (_, index) => count + index);
    await Promise.all([
      delay(TICK_MS),
      inParallel(due, async (turn) => {
        const [app, commit] = [apps[(turn * 7) % apps.length], Math.round(start) + turn];
        if (app)
          await report(client, {
            ...app,
            reports: [...PAST, turn % 4 === 0 ? progressing(commit) : succeeded(commit)],
          });
      }),
    ]);
    count += due.length;
  }
  return count / seconds();
}
