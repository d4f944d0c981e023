import { InvalidArgumentError, Option, type Command } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../../../api/duration.ts';
import { messageOf } from '../../../api/failure.ts';
import { HostPolicy } from '../../../fetch/net/policy.ts';
import { SERVICE_ACCOUNT_DIR } from '../../../kube/in-pod.ts';
import { withClusterFlags } from '../../flags/cluster.ts';
import type { AgentFlags } from './run.ts';

const MAX_CONCURRENCY = 256;
/** What is left of a label value once it is part of a Lease's name. */
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

export function addAgentCommand(program: Command): void {
  const levels = ['debug', 'info', 'warn', 'error'];
  withClusterFlags(program.command('agent'))
    .description('Run the agent, in a pod or from a kubeconfig')
    .addOption(
      new Option('--listen <host:port>', 'serve /healthz, /readyz and /metrics here')
        .argParser(parseAddress)
        .default(parseAddress('127.0.0.1:8080'), '127.0.0.1:8080'),
    )
    .option('--cache-dir <dir>', 'keep fetched repositories here (default: the temporary folder)')
    .option('--leader-elect', 'serve Apps only while holding a Lease', false)
    .option(
      '--shard <name>',
      'serve the Apps labelled towline.dev/shard=NAME (default: those without the label)',
      parseName,
    )
    .option(
      '-n, --namespace <name>',
      'serve only the Apps in this namespace; repeatable',
      (name, names: string[] | undefined) => [...(names ?? []), parseName(name)],
    )
    .option('--webhook-secret-file <file>', 'accept push webhooks at /webhook that prove this secret')
    .option('--allow-host <host>', 'let Apps reach only these: a name, *.domain, address or range; repeatable', addHost)
    .option('--deny-host <host>', 'let no App reach these: the same, or loopback; repeatable', addHost)
    .option('--concurrency <n>', 'how many Apps talk to one cluster at a time', parseConcurrency, 8)
    .addOption(
      new Option('--watch-timeout <duration>', 'renew each watch after this long, and drop a silent one')
        .argParser(parseTimeout)
        .default(60_000, '1m'),
    )
    .option('--service-account-dir <dir>', "where a pod's token is mounted", SERVICE_ACCOUNT_DIR)
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(levels).default('info'))
    .addHelpText(
      'after',
      `
Examples:
  towline agent --kubeconfig ./kubeconfig        Serve all Apps of that cluster
  towline agent -n team-a -n team-b              Serve two namespaces, with Roles alone
  towline agent --leader-elect --shard blue      Be one of the replicas of a shard`,
    )
    .action(async (flags: AgentFlags) => (await import('./run.ts')).runAgent(flags));
}

function parseAddress(text: string): AgentFlags['listen'] {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError('Use HOST:PORT, such as 0.0.0.0:8080.');
  return { host, port: Number(port) };
}

function parseName(text: string): string {
  if (!DNS_LABEL.test(text)) throw new InvalidArgumentError('Use up to 63 lower-case letters, digits and dashes.');
  return text;
}

function addHost(rule: string, rules: string[] = []): string[] {
  try {
    new HostPolicy({ deny: [rule] });
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
  return [...rules, rule];
}

function parseConcurrency(text: string): number {
  const count = Number(text);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_CONCURRENCY) return count;
  throw new InvalidArgumentError(`Use a whole number from 1 to ${MAX_CONCURRENCY}.`);
}

function parseTimeout(text: string): number {
  const ms = DURATION_PATTERN.test(text) ? parseDuration(text) : 0;
  if (ms < 1000 || ms > 3_600_000) throw new InvalidArgumentError('Use a duration from 1s to 1h.');
  return ms;
}
