import { Command, InvalidArgumentError, Option } from 'commander';
import { INPUTS } from './inputs.ts';

/** These share one fleet of Apps, in this order. */
export const FLEET_PARTS = ['install', 'idle', 'drift', 'push', 'restart', 'commits'] as const;
/** Each of these gets a cluster and an agent of its own. */
export const SCENARIOS = ['parent', 'fairness', 'large-app', 'large-repo', 'secrets', 'limits'] as const;
const PARTS: readonly string[] = ['floor', ...FLEET_PARTS, ...SCENARIOS, 'check', 'page'];

export interface Options {
  apps: number;
  templates?: boolean;
  repoPerApp?: boolean;
  instances?: boolean;
  checkApps: number;
  pageApps: number;
  pageChanges: number;
  pageSeconds: number;
  only: readonly string[];
  syncSeconds: number;
  idleSeconds: number;
  commits: number;
  objects: number;
  repoMib: number;
  secrets: number;
  inputs?: readonly string[];
  percent: number;
  agentFlags: readonly string[];
  nodeOptions: readonly string[];
  timeoutSeconds: number;
  cpuProfile?: string;
  heapSnapshot?: string;
  json?: string;
}

export function parseOptions(): Options {
  return new Command('npm run bench --')
    .description('Measures the agent, as a real process, on a local control plane and git server. Needs Linux.')
    .option('--apps <n>', 'Apps in the fleet', count, 100)
    .option('--templates', 'render the fleet with nunjucks')
    .option('--repo-per-app', 'give each App of the fleet its own repository')
    .addOption(
      new Option('--instances', 'make the fleet instances of one AppDefinition')
        .implies({ templates: true })
        .conflicts('repoPerApp'),
    )
    .option('--only <parts>', 'the parts to run, with commas', parts, PARTS)
    .option('--sync-seconds <n>', "each App's syncPeriod", count, 30)
    .option('--idle-seconds <n>', 'the length of the idle part', count, 60)
    .option('--commits <n>', 'commits in the commits part', count, 200)
    .option('--check-apps <n>', 'Apps in the checkout of the check part', count, 200)
    .option('--page-apps <n>', 'Apps in the page part', count, 5000)
    .option('--page-changes <n>', 'Apps that change each second in the page part', count, 200)
    .option('--page-seconds <n>', 'how long they do so for each view', count, 10)
    .option('--objects <n>', 'objects in the large App', count, 5000)
    .option('--repo-mib <n>', 'the size of the large repository', count, 100)
    .option('--secrets <n>', 'unrelated Secrets', count, 10_000)
    .option('--inputs <names>', 'the inputs of the limits part, with commas (default: all)', inputs)
    .option('--percent <n>', 'their size, as a share of each limit', count, 100)
    .option('--agent-flags <flags>', 'more flags for the agent, such as "--concurrency 16"', words, [])
    .option('--node-options <flags>', "the agent's NODE_OPTIONS", words, [])
    .option('--timeout-seconds <n>', 'the longest wait for any one thing', count, 1200)
    .option('--cpu-profile <dir>', "profile the agent's main thread in each part; this adds to its CPU and memory")
    .option('--heap-snapshot <dir>', "save the heap of the agent's main thread before each stop")
    .option('--json <file>', 'also write the figures as JSON')
    .parse()
    .opts<Options>();
}

function count(text: string): number {
  if (!/^[1-9]\d{0,6}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 9999999.');
  return Number(text);
}

function words(text: string): readonly string[] {
  return text.match(/\S+/g) ?? [];
}

function inputs(text: string): readonly string[] {
  const names = text.split(',');
  if (names.every((name) => name in INPUTS)) return names;
  throw new InvalidArgumentError(`The inputs are ${Object.keys(INPUTS).join(', ')}.`);
}

function parts(text: string): readonly string[] {
  const names = text.split(',');
  if (names.every((name) => PARTS.includes(name))) return names;
  throw new InvalidArgumentError(`The parts are ${PARTS.join(', ')}.`);
}
