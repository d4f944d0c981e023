import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { destination, pino, stdTimeFunctions } from 'pino';
import { Agent, type AgentOptions } from '../../../agent/agent.ts';
import { defaultClusterName } from '../../../agent/cluster-name.ts';
import { messageOf } from '../../../api/failure.ts';
import { HostPolicy } from '../../../fetch/net/policy.ts';
import { MemoryBudget } from '../../../host/memory/budget.ts';
import { pathFolders } from '../../../host/programs.ts';
import type { Connection } from '../../../kube/connection.ts';
import { connectionInPod } from '../../../kube/in-pod.ts';
import { loadEngines } from '../../../render/plan.ts';
import { connectionFromFlags } from '../../cluster/target.ts';
import type { ClusterFlags } from '../../flags.ts';
import { proxyFromEnvironment } from '../../local/proxy.ts';

interface AgentFlags extends ClusterFlags, Pick<AgentOptions, 'listen' | 'leaderElect' | 'shard' | 'concurrency'> {
  cacheDir?: string;
  clusterName?: string;
  namespace?: string[];
  webhookSecretFile?: string;
  allowHost?: string[];
  denyHost?: string[];
  memoryLimit: number;
  watchTimeout: number;
  serviceAccountDir: string;
  logLevel: string;
}

export async function runAgent(flags: AgentFlags): Promise<never> {
  // By default the heap may grow to four times what is in use before it is collected.
  setFlagsFromString('--heap-growing-percent=30');
  const stopping = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT'] as const) process.once(name, () => stopping.abort());
  const log = pino(
    {
      level: flags.logLevel,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    destination({ dest: process.stderr.fd, sync: true }),
  );
  await loadEngines();
  const connection = await connect(flags);
  const agent = new Agent({
    connection,
    clusterName: flags.clusterName ?? (await defaultClusterName(connection)),
    listen: flags.listen,
    leaderElect: flags.leaderElect,
    shard: flags.shard,
    concurrency: flags.concurrency,
    cacheDir: flags.cacheDir ?? tmpdir(),
    toolFolders: pathFolders(process.env),
    memory: new MemoryBudget(flags.memoryLimit),
    proxy: proxyFromEnvironment(),
    hosts: new HostPolicy({ allow: flags.allowHost, deny: flags.denyHost }),
    namespaces: flags.namespace ?? [],
    webhookSecret: await webhookSecretReader(flags.webhookSecretFile),
    watchTimeoutMs: flags.watchTimeout,
    log,
  });
  await agent.run(stopping.signal);
  // Exit explicitly, because a request to an unresponsive host may still be open.
  process.exit(0);
}

async function connect(flags: AgentFlags): Promise<Connection> {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (!host || flags.kubeconfig || KUBECONFIG) return connectionFromFlags(flags);
  return connectionInPod({ host, port, directory: flags.serviceAccountDir });
}

/** Also reads the file once now, so that a wrong path fails at startup. */
async function webhookSecretReader(file: string | undefined): Promise<AgentOptions['webhookSecret']> {
  if (file === undefined) return undefined;
  const read = (): Promise<string> => readFile(file, 'utf8');
  await read().catch((error: unknown) => {
    throw new Error(`cannot read --webhook-secret-file: ${messageOf(error)}`);
  });
  return read;
}
