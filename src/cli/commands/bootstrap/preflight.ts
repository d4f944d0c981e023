import { isDeepStrictEqual } from 'node:util';
import { appKey, type App } from '../../../api/app.ts';
import { isMap, listAt, textAt, valueAt } from '../../../api/json.ts';
import { ANNOTATION, annotationOf, provenOwnerOf } from '../../../api/marks.ts';
import type { KubeObject } from '../../../api/object.ts';
import { repositoryOf } from '../../../api/repository-url.ts';
import { otherDeployerOf } from '../../../apply/other-tools.ts';
import { isApp } from '../../../client/kinds.ts';
import { cleanPath } from '../../../fetch/paths.ts';
import { SYSTEM_NAMESPACE } from '../../../host/manifests.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { resourceOf } from '../../../kube/install.ts';
import { CLUSTER_NAME_VARIABLE } from '../../cluster-name.ts';
import { nameOf } from '../../output/format.ts';
import { ROOT } from './files.ts';

/**
 * Returns the objects to install. One that the root App already deploys is left to git, since the agent would undo
 * any other change of it. Throws if the cluster has an agent or a root App that the files would damage.
 */
export async function objectsToInstall(client: KubeClient, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const found = await Promise.all(objects.map((object) => client.get(resourceOf(object), object.metadata)));
  for (const [index, object] of objects.entries()) {
    const live = found[index];
    const obstacle = live && obstacleTo(object, live);
    if (obstacle !== undefined) throw new Error(`${nameOf(object)} ${obstacle}`);
  }
  return objects.filter((_, index) => found[index] === undefined || provenOwnerOf(found[index]) === undefined);
}

export function obstacleTo(object: KubeObject, live: KubeObject): string | undefined {
  const owner = provenOwnerOf(live);
  if (owner !== undefined && owner !== appKey(ROOT)) {
    return `belongs to the App ${owner}. Go on deploying the agent with that App, or delete it with --cascade=orphan`;
  }
  const deployer = otherDeployerOf(live);
  if (deployer !== undefined) return `is managed by ${deployer}. Remove the agent from ${deployer} first`;
  const elsewhere = listAt(live, 'subjects').find((subject) => textAt(subject, 'namespace') !== SYSTEM_NAMESPACE);
  if (elsewhere !== undefined && owner === undefined) {
    return `serves an agent outside ${SYSTEM_NAMESPACE}, which would lose its rights`;
  }
  if (!isApp(object) || !isApp(live) || live.status?.appliedRevision === undefined) return undefined;
  if (sourceOf(live) === sourceOf(object)) return undefined;
  return `deploys ${sourceOf(live)}, and would prune what ${sourceOf(object)} lacks. Is this the right cluster? To move it, apply root.yaml with kubectl`;
}

function sourceOf({ spec }: App): string {
  const { url = '', subPath = '' } = spec.fetch[0]?.git ?? {};
  return `the folder ${cleanPath(subPath, 'subPath') || '.'} of ${repositoryOf(url, { anyPort: true })}`;
}

/** Throws if an agent that was installed in another way has settings that it would lose to `deployment`. */
export async function refuseLostSettings(client: KubeClient, deployment: KubeObject, file: string): Promise<void> {
  const resource = resourceOf(deployment);
  const live = await client.get(resource, deployment.metadata);
  if (live === undefined || annotationOf(live, ANNOTATION.prune) !== undefined) return;
  // The dry run adds the defaults that the live object has.
  const wanted = await client.update(resource, deployment, { dryRun: 'All' });
  const [before, after] = [settingsOf(live), settingsOf(wanted)];
  const lost = Object.keys(before).filter((key) => key !== 'image' && !isDeepStrictEqual(before[key], after[key]));
  if (lost.length === 0) return;
  throw new Error(`the installed agent has other ${lost.join(', ')} than ${file}. Copy them there, and run this again`);
}

function settingsOf(deployment: KubeObject): Record<string, unknown> {
  const pod = valueAt(deployment, 'spec', 'template', 'spec');
  const [agent, ...sidecars] = listAt(pod, 'containers');
  const replicas = valueAt(deployment, 'spec', 'replicas');
  // The cluster's name is bootstrap's to set.
  const env = listAt(agent, 'env').filter((entry) => textAt(entry, 'name') !== CLUSTER_NAME_VARIABLE);
  const container = { ...(isMap(agent) ? agent : {}), ...(env.length > 0 && { env }) };
  return { ...(isMap(pod) ? pod : {}), ...container, containers: sidecars, replicas };
}
