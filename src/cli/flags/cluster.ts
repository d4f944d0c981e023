import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { Command } from 'commander';
import type { Connection } from '../../kube/connection.ts';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
}

export interface NamespaceFlags extends ClusterFlags {
  namespace?: string;
}

export function withClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, else ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context to use");
}

export function withNamespaceFlags(command: Command): Command {
  return withClusterFlags(command.option('-n, --namespace <name>', "the namespace (default: the context's)"));
}

export async function connectionFromFlags({ kubeconfig, context }: ClusterFlags): Promise<Connection> {
  const candidates = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const files = kubeconfig === undefined ? candidates.filter((file) => existsSync(file)) : [kubeconfig];
  if (files.length === 0) {
    throw new Error(
      `there is no kubeconfig at ${candidates.join(' or ')}. Name one with --kubeconfig, or try: towline dev`,
    );
  }
  return (await import('../../kube/kubeconfig.ts')).connectionFromKubeconfig({ files, context });
}
