import { mkdir, writeFile } from 'node:fs/promises';
import { listAt, textAt } from '../../../src/api/json.ts';
import type { Scratch } from '../../../src/host/scratch.ts';
import type { Subprocess } from '../../../src/host/subprocess.ts';
import type { Resource } from '../../../src/kube/resources.ts';
import type { ControlPlane } from '../../../src/sandbox/control-plane.ts';
import { outputOf } from '../run.ts';
import { addImage, CONTAINERD_SOCKET, ctr } from './images.ts';
import { API_ADDRESS, forward, NODE_ADDRESS, POD_SUBNET } from './network.ts';
import { prepared } from './programs.ts';

/** containerd reads how to reach a registry from `HOST/hosts.toml` in this folder, at each pull. */
export const REGISTRY_HOSTS = '/run/towline/hosts';

const NODES: Resource = { apiVersion: 'v1', kind: 'Node', plural: 'nodes', namespaced: false };
const PAUSE_IMAGE = 'example.com/pause:1';

const KUBELET_CONFIG = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: `unix://${CONTAINERD_SOCKET}`,
  // Nothing outside the network namespace reaches the kubelet.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  // With these the kubelet leaves the machine as it is. So no limit of CPU or memory is enforced.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  oomScoreAdj: 0,
  makeIPTablesUtilChains: false,
  failSwapOn: false,
  volumePluginDir: '/var/lib/kubelet/volume-plugins',
  // No DNS server runs. Without the address of one, the kubelet would warn about every pod.
  clusterDNS: [NODE_ADDRESS],
  resolvConf: '',
  // What else fills the machine must not cost a pod or an image.
  evictionHard: { 'memory.available': '0%' },
  imageGCHighThresholdPercent: 100,
  localStorageCapacityIsolation: false,
  serializeImagePulls: false,
};

function containerdConfig(scratch: Scratch): string {
  return `version = 2
root = "${scratch.path('containerd')}"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[grpc]
address = "${CONTAINERD_SOCKET}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "${prepared().cniPlugins}", conf_dir = "${scratch.path('cni')}" }
registry = { config_path = "${REGISTRY_HOSTS}" }
`;
}

const CNI_CONFIG = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [{ type: 'ptp', ipam: { type: 'host-local', subnet: POD_SUBNET, routes: [{ dst: '0.0.0.0/0' }] } }],
};

/** Starts containerd, a kubelet and the scheduler, and waits until the node takes pods. Their logs are in `scratch`. */
export async function startNode(scratch: Scratch, { access, client, kubeconfig }: ControlPlane): Promise<void> {
  const start = (command: string, ...args: string[]): Subprocess =>
    scratch.start(command, { command, args, env: { PATH: process.env.PATH } });
  for (const address of [NODE_ADDRESS, API_ADDRESS]) {
    await outputOf('busybox', ['ip', 'address', 'add', `${address}/32`, 'dev', 'lo']);
  }
  await forward({ host: API_ADDRESS, port: 443 }, Number(new URL(access.server).port));
  await mkdir(scratch.path('cni'));
  await writeFile(scratch.path('cni/pods.conflist'), JSON.stringify(CNI_CONFIG));
  await writeFile(scratch.path('containerd.toml'), containerdConfig(scratch));
  await writeFile(scratch.path('kubelet.json'), JSON.stringify(KUBELET_CONFIG));

  start('kube-scheduler', `--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0');
  await start('containerd', '--config=containerd.toml').until('listen', () => ctr('version'));
  await addImage(PAUSE_IMAGE, { config: { Entrypoint: ['sleep', 'infinity'], User: '65535:65535' } });
  const kubelet = start('kubelet', '--config=kubelet.json', `--kubeconfig=${kubeconfig}`, `--node-ip=${NODE_ADDRESS}`);
  await kubelet.until('become ready', async () => {
    const [node] = await client.list(NODES, {});
    const ready = listAt(node, 'status', 'conditions').find((condition) => textAt(condition, 'type') === 'Ready');
    return textAt(ready, 'status') === 'True' && listAt(node, 'spec', 'taints').length === 0;
  });
}
