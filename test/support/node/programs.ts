import { dirname, join } from 'node:path';
import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { findControlPlane, KUBERNETES_VERSION, type LocalPrograms } from '../../../src/sandbox/control-plane/find.ts';
import { RENDER_TOOLS } from '../../../src/sandbox/render-tools.ts';
import { condaFolder, type CondaSet } from '../../../src/sandbox/tool-cache.ts';
import { unpackedPackages } from '../servers/debian.ts';
import { program } from '../servers/programs.ts';

/** The variable in which `main.ts` hands a `Prepared` to the tests. */
export const PREPARED = 'TOWLINE_NODE_PREPARED';

const RUNTIME = ['containerd', 'runc', 'containernetworking-plugins', 'busybox-static'];
const KUBERNETES: CondaSet = {
  title: `the kubelet and the scheduler of Kubernetes ${KUBERNETES_VERSION}`,
  name: `kubernetes-node-${KUBERNETES_VERSION}`,
  packages: [`kubernetes-node=${KUBERNETES_VERSION}`, `kubernetes-server=${KUBERNETES_VERSION}`],
  programs: ['kubelet', 'kube-scheduler'],
};

export interface NodePrograms {
  controlPlane: LocalPrograms;
  /** For PATH: the kubelet, the scheduler, containerd, runc, busybox, the render tools, a registry and crane. */
  folders: string[];
  cniPlugins: string;
  busybox: string;
}

export interface Prepared extends NodePrograms {
  agentArchive: string;
}

export function prepared(): Prepared {
  const json = process.env[PREPARED];
  if (json === undefined) throw new Error('These tests need namespaces of their own. Run them with npm run test:node.');
  return JSON.parse(json) as Prepared;
}

export async function requiredCondaFolder(set: CondaSet): Promise<string> {
  const folder = await condaFolder(set, { env: process.env, progress: console.error });
  if (folder === undefined) throw new Error(`Installing ${set.title} needs micromamba, mamba or conda on PATH.`);
  return folder;
}

export async function obtainPrograms(): Promise<NodePrograms> {
  if (findProgram('apt-get', pathFolders(process.env)) === undefined) {
    throw new Error(`Unpacking ${RUNTIME.join(', ')} needs apt-get on PATH.`);
  }
  const [controlPlane, runtime, registry, renderTools, crane] = await Promise.all([
    findControlPlane({ env: process.env, progress: console.error }),
    unpackedPackages(RUNTIME),
    unpackedPackages(['docker-registry']),
    requiredCondaFolder(RENDER_TOOLS),
    program('crane'),
  ]);
  if (controlPlane.kind !== 'local') throw new Error('A real node cannot join a control plane that runs in Docker.');
  // conda-forge's control plane comes with the node's programs. One from KUBEBUILDER_ASSETS or PATH may not.
  const beside = dirname(controlPlane.apiServer);
  const isWhole = KUBERNETES.programs.every((name) => findProgram(name, [beside]));
  const kubernetes = isWhole ? beside : await requiredCondaFolder(KUBERNETES);
  const unpacked = ['usr/bin', 'usr/sbin', 'bin'].map((folder) => join(runtime, folder));
  return {
    controlPlane,
    folders: [kubernetes, ...unpacked, join(registry, 'usr/bin'), renderTools, dirname(crane)],
    cniPlugins: join(runtime, 'usr/lib/cni'),
    busybox: findProgram('busybox', unpacked) ?? 'busybox',
  };
}
