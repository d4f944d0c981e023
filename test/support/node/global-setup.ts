import { writeFile } from 'node:fs/promises';
import { relative } from 'node:path';
import type { TestProject } from 'vitest/node';
import { SYSTEM_NAMESPACE } from '../../../src/host/manifests.ts';
import { packagePath } from '../../../src/host/package.ts';
import { Scratch } from '../../../src/host/scratch.ts';
import { startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { auditFlags, type ClusterHandle } from '../cluster-handle.ts';
import { outputOf } from '../run.ts';
import { AGENT_IMAGE } from './agent-image.ts';
import { describeNode } from './describe.ts';
import { addImage, BUSYBOX_IMAGE, importImage } from './images.ts';
import { prepared } from './programs.ts';
import { startNode } from './start-node.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The folder with the logs of the kubelet, containerd and the scheduler. */
    nodeLogs: string;
  }
}

/** Starts a cluster with one real node, and installs the agent. The containers end with the PID namespace. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const { controlPlane: programs, agentArchive } = prepared();
  const plane = await startControlPlane({
    programs,
    apiServerFlags: (...place) => [...auditFlags(...place), 'kubelet-preferred-address-types=InternalIP'],
  });
  const cluster: ClusterHandle = { access: plane.access, kubeconfig: plane.kubeconfig, kubectl: plane.kubectl };
  const scratch = new Scratch('node');
  project.provide('programs', programs);
  project.provide('cluster', cluster);
  project.provide('nodeLogs', scratch.dir);
  try {
    await startNode(scratch, plane);
    await Promise.all([importImage(agentArchive), addImage(BUSYBOX_IMAGE)]);
    await installAgent(scratch, cluster);
  } catch (error) {
    console.error(await describeNode(cluster, scratch.dir));
    throw error;
  }
  return async () => {
    await Promise.all([scratch.remove(), plane.stop()]);
  };
}

/** As `deploy/kustomization.yaml` tells users to. */
async function installAgent(scratch: Scratch, { kubectl, kubeconfig }: ClusterHandle): Promise<void> {
  const [newName, newTag] = AGENT_IMAGE.split(':');
  const resources = [relative(scratch.dir, packagePath('deploy'))];
  const images = [{ name: 'towline', newName, newTag }];
  await writeFile(scratch.path('kustomization.yaml'), JSON.stringify({ resources, images }));
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: scratch.path('kubectl-cache') };
  await outputOf(kubectl, ['apply', '--server-side', '--kustomize', scratch.dir], { env });
  await outputOf(kubectl, ['-n', SYSTEM_NAMESPACE, 'rollout', 'status', 'deployment/towline', '--timeout=2m'], { env });
}
