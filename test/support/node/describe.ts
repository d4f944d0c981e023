import { dirname, join } from 'node:path';
import { SYSTEM_NAMESPACE } from '../../../src/host/manifests.ts';
import type { ClusterHandle } from '../cluster-handle.ts';
import { run } from '../run.ts';

/** What helps to understand a failure: Apps, pods, warnings, and the end of the agent's and the node's logs. */
export async function describeNode({ kubectl, kubeconfig }: ClusterHandle, logs: string): Promise<string> {
  const columns = 'NAMESPACE:.metadata.namespace,APP:.metadata.name,STATE:.status.friendlyDescription';
  const commands = [
    [kubectl, 'get', 'apps', '-A', '-o', `custom-columns=${columns},ERROR:.status.usefulErrorMessage`],
    [kubectl, 'get', 'pods,jobs,deployments', '-A'],
    [kubectl, 'events', '-A', '--types=Warning'],
    [kubectl, 'logs', '-n', SYSTEM_NAMESPACE, '-l', 'app.kubernetes.io/name=towline', '--prefix', '--tail=40'],
    ['tail', '-n', '15', 'kubelet.log', 'containerd.log', 'kube-scheduler.log'],
  ];
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(dirname(kubeconfig), 'kubectl-cache') };
  const outputs = commands.map(async ([command = '', ...args]) => {
    const { stdout, stderr } = await run(command, args, { cwd: logs, env });
    return `--- ${args.join(' ')}\n${stdout}${stderr}`;
  });
  return (await Promise.all(outputs)).join('\n');
}
