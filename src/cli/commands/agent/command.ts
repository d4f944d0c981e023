import { InvalidArgumentError, Option, type Command } from 'commander';
import { messageOf } from '../../../api/failure.ts';
import { HostPolicy } from '../../../fetch/net/policy.ts';
import { DEFAULT_MEMORY_LIMIT } from '../../../host/memory/pressure.ts';
import { SERVICE_ACCOUNT_DIR } from '../../../kube/in-pod.ts';
import { CLUSTER_NAME_VARIABLE, parseClusterName } from '../../cluster-name.ts';
import { durationBetween, lazy, parseDnsLabel, repeated, wholeNumberBetween, withClusterFlags } from '../../flags.ts';
import { MEMORY_LIMIT_VARIABLE, parseMemoryLimit } from '../../memory-limit.ts';

const MAX_CONCURRENCY = 256;

export function addAgentCommand(program: Command): void {
  const levels = ['debug', 'info', 'warn', 'error'];
  withClusterFlags(program.command('agent'))
    .description('Run the agent, in a pod or from a kubeconfig')
    .addOption(
      new Option('--listen <host:port>', 'serve /healthz, /readyz and /metrics here; :PORT for every address')
        .argParser(parseAddress)
        .default(parseAddress('127.0.0.1:8080'), '127.0.0.1:8080'),
    )
    .option('--cache-dir <dir>', 'keep fetched repositories here (default: the temporary folder)')
    .addOption(
      new Option('--cluster-name <name>', 'what notifications call this cluster')
        .env(CLUSTER_NAME_VARIABLE)
        .argParser(parseClusterName),
    )
    .option('--leader-elect', 'serve Apps only while holding a Lease', false)
    .option(
      '--shard <name>',
      'serve the Apps labelled towline.dev/shard=NAME (default: those without the label)',
      parseDnsLabel,
    )
    .option(
      '-n, --namespace <name>',
      'serve only the Apps in this namespace; repeatable',
      (name, names: string[] | undefined) => repeated(parseDnsLabel(name), names),
    )
    .option('--webhook-secret-file <file>', 'accept push webhooks at /webhook that are signed with this secret')
    .option('--allow-host <host>', 'let Apps reach only these: a name, *.domain, address or range; repeatable', addHost)
    .option('--deny-host <host>', 'let no App reach these: as for --allow-host, or loopback; repeatable', addHost)
    .option(
      '--concurrency <n>',
      'how many Apps talk to one cluster at a time',
      wholeNumberBetween(1, MAX_CONCURRENCY),
      8,
    )
    .addOption(
      new Option('--memory-limit <size>', "keep the agent and its tools within this, or the container's limit if lower")
        .env(MEMORY_LIMIT_VARIABLE)
        .argParser(parseMemoryLimit)
        .default(DEFAULT_MEMORY_LIMIT, '1Gi'),
    )
    .addOption(
      new Option('--watch-timeout <duration>', 'renew each watch after this long, and drop a silent one')
        .argParser(durationBetween('1s', '1h'))
        .default(60_000, '1m'),
    )
    .option('--service-account-dir <dir>', "where a pod's token is mounted", SERVICE_ACCOUNT_DIR)
    .addOption(new Option('--log-level <level>', 'the lowest level to log').choices(levels).default('info'))
    .addHelpText(
      'after',
      `
Examples:
  towline agent --kubeconfig ./kubeconfig        Serve all Apps of that cluster
  towline agent -n team-a -n team-b              Serve two namespaces, with Roles alone
  towline agent --leader-elect --shard blue      Be one of the replicas of a shard`,
    )
    .action(lazy(async () => (await import('./run.ts')).runAgent));
}

export function parseAddress(text: string): { host: string; port: number } {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError('Use HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080, or :PORT for every address.');
  return { host, port: Number(port) };
}

function addHost(rule: string, rules: string[] = []): string[] {
  try {
    new HostPolicy({ deny: [rule] });
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
  return [...rules, rule];
}
