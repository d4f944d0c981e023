import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../../api/failure.ts';
import { findProgram, pathFolders } from '../../host/programs.ts';
import { condaFolder, type CondaSet, type ToolOptions } from '../tool-cache.ts';

export const KUBERNETES_VERSION = '1.34.3';
const ETCD_VERSION = '3.4.16';
const KUBERNETES: CondaSet = {
  title: `Kubernetes ${KUBERNETES_VERSION}`,
  name: `kubernetes-${KUBERNETES_VERSION}-etcd-${ETCD_VERSION}`,
  packages: [
    `kubernetes-server=${KUBERNETES_VERSION}`,
    `kubernetes-client=${KUBERNETES_VERSION}`,
    `etcd=${ETCD_VERSION}`,
  ],
  programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'],
};
const PROGRAMS = 'etcd, kube-apiserver, kube-controller-manager and kubectl';
const OPTIONS = `Any one of these will do:
  - Set KUBEBUILDER_ASSETS to a folder that holds ${PROGRAMS}, or put that folder on PATH.
  - Install micromamba, mamba or conda. Towline then fetches those programs from conda-forge.
  - Start Docker and put kubectl on PATH. Towline then runs k3s in a container.`;

export interface LocalPrograms {
  kind: 'local';
  etcd: string;
  apiServer: string;
  controllerManager: string;
  kubectl: string;
}

export interface DockerPrograms {
  kind: 'docker';
  docker: string;
  kubectl: string;
}

/** Plain data, so that it can be handed to another process. */
export type ControlPlanePrograms = LocalPrograms | DockerPrograms;

/** Finds the programs for a control plane, and installs them into the user's cache folder if needed. */
export async function findControlPlane(options: ToolOptions): Promise<ControlPlanePrograms> {
  const assets = options.env.KUBEBUILDER_ASSETS;
  const path = pathFolders(options.env);
  const given = assets ? programsIn(assets, path) : undefined;
  if (given !== undefined) return given;
  if (assets) options.progress(`KUBEBUILDER_ASSETS (${assets}) does not hold all of ${PROGRAMS}.`);
  const onPath = path.map((folder) => programsIn(folder, path)).find(Boolean);
  if (onPath !== undefined) return onPath;
  const problems: string[] = [];
  for (const route of [fromCondaForge, fromDocker]) {
    try {
      const found = await route(options);
      if (found !== undefined) return found;
    } catch (error) {
      options.signal?.throwIfAborted();
      problems.push(messageOf(error));
    }
  }
  throw new Error([`found no way to run a Kubernetes control plane. ${OPTIONS}`, ...problems].join('\n\n'));
}

/** The Kubernetes programs must match in version, so they come from one folder. Only etcd may be `elsewhere`. */
function programsIn(folder: string, elsewhere: readonly string[] = []): LocalPrograms | undefined {
  const names = ['kube-apiserver', 'kube-controller-manager', 'kubectl'];
  const [apiServer, controllerManager, kubectl] = names.map((name) => findProgram(name, [folder]));
  const etcd = findProgram('etcd', [folder, ...elsewhere]);
  if (!etcd || !apiServer || !controllerManager || !kubectl) return undefined;
  return { kind: 'local', etcd, apiServer, controllerManager, kubectl };
}

async function fromCondaForge(options: ToolOptions): Promise<LocalPrograms | undefined> {
  const folder = await condaFolder(KUBERNETES, options);
  return folder === undefined ? undefined : programsIn(folder);
}

async function fromDocker(options: ToolOptions): Promise<DockerPrograms | undefined> {
  const path = pathFolders(options.env);
  const [docker, kubectl] = ['docker', 'kubectl'].map((name) => findProgram(name, path));
  if (docker === undefined || kubectl === undefined) return undefined;
  await promisify(execFile)(docker, ['info'], { env: options.env, timeout: 15_000 }).catch(() => {
    throw new Error('Docker is installed, but `docker info` fails.');
  });
  return { kind: 'docker', docker, kubectl };
}
