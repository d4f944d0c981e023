import { setMaxListeners } from 'node:events';
import { startControlPlane } from '../../../../sandbox/control-plane.ts';
import { findControlPlane, type ControlPlanePrograms } from '../../../../sandbox/control-plane/find.ts';
import { printable } from '../../../output/terminal.ts';
import type { Trial } from '../apps.ts';
import type { Finding } from '../report.ts';
import { changedClusters, type ClusterSides } from './clusters.ts';
import { Deploy } from './deploy.ts';
import { findingsOf } from './findings.ts';
import { layoutOf } from './layout.ts';
import { sandboxOn } from './sandbox.ts';

/** Each cluster takes a control plane of its own, one after another. */
const MAX_CLUSTERS = 20;

const API_SERVER_FLAGS = [
  // The first two would call other hosts. The others would refuse a pod for what only the real cluster has.
  'disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ServiceAccount,Priority,RuntimeClass',
  // The real cluster's range is not known.
  'service-node-port-range=1-65535',
];
/** None of these makes a pod, or deletes an object. */
const CONTROLLERS = ['clusterrole-aggregation-controller', 'resourcequota-controller', 'serviceaccount-controller'];

/** Tries the change on a throwaway control plane for each cluster whose Apps it touches. */
export const trySandbox: Trial = async (sides, signal) => {
  const progress = (line: string): void => console.error(printable(line));
  const clusters = changedClusters(sides);
  if (clusters.length === 0) {
    progress('No App deploys anything new, so the sandbox has nothing to try.');
    return [];
  }
  // Each request that is under way listens.
  setMaxListeners(0, signal);
  const programs = await findControlPlane({ env: process.env, progress, signal });
  const findings: Finding[][] = [];
  for (const [index, cluster] of clusters.slice(0, MAX_CLUSTERS).entries()) {
    const which = clusters.length > 1 ? ` for cluster ${index + 1} of ${clusters.length}` : '';
    progress(`Starting a throwaway control plane on 127.0.0.1${which}.`);
    findings.push(await tryCluster(cluster, programs, signal));
  }
  const message = `the sandbox tries at most ${MAX_CLUSTERS} clusters, and not the one of this App`;
  const untried = clusters.slice(MAX_CLUSTERS).flatMap(({ head }) => head);
  return [
    ...findings.flat(),
    ...untried.map(({ label, file, line }): Finding => {
      return { level: 'notChecked', reason: 'TooManyClusters', app: label, file, line, message };
    }),
  ];
};

async function tryCluster(
  sides: ClusterSides,
  programs: ControlPlanePrograms,
  signal: AbortSignal,
): Promise<Finding[]> {
  const apiServerFlags = (): string[] => API_SERVER_FLAGS;
  const controlPlane = await startControlPlane({ programs, signal, apiServerFlags, controllers: CONTROLLERS });
  try {
    const sandbox = await sandboxOn(controlPlane.client, signal);
    const base = sides.base && (await new Deploy(sandbox, await layoutOf(sandbox, sides.base, [])).run());
    const layout = await layoutOf(sandbox, sides.head, sides.untouched, base?.layout);
    return findingsOf(await new Deploy(sandbox, layout, base).run(), sandbox.builtInRoles);
  } finally {
    await controlPlane.stop();
  }
}
