import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { ClusterAccess } from '../../src/sandbox/control-plane/access.ts';
import { startAgentProcess, type AgentProcess } from '../../test/support/agent-process.ts';
import type { Options } from '../options.ts';
import { atMost, under, type Figure } from '../report.ts';
import { INSPECT_FLAG, Profiler } from './profiler.ts';
import { usageOf, type Usage } from './usage.ts';

const STALL_METER = new URL('stall-meter.js', import.meta.url).href;
const SAMPLE_MS = 1000;
const QUOTED_LINES = 10;
const MAX_MIB = 300;
/** The default timeout of a probe. */
const MAX_STALL_SECONDS = 1;

/** The agent, through any restarts, with a record of its memory and its stalls. */
export class MeasuredAgent {
  private readonly secret = randomUUID();
  private readonly prober = new Worker(new URL('prober.ts', import.meta.url));
  private process: AgentProcess | undefined;
  private sampler: NodeJS.Timeout | undefined;
  private profiler: Profiler | undefined;
  private part = 'start';
  private peakMib = 0;
  private leasesLost = 0;

  constructor(
    private readonly setup: { access: ClusterAccess; secretFile: string; toolPath: string; options: Options },
    private readonly onCrash: (error: Error) => void,
  ) {}

  /** Starts the agent with an empty cache, as in a new pod. Resolves once it is the leader. */
  async start({ metersStalls = false } = {}): Promise<void> {
    const { access, secretFile, toolPath, options } = this.setup;
    const { agentFlags, nodeOptions, cpuProfile, heapSnapshot, timeoutSeconds } = options;
    await writeFile(secretFile, this.secret);
    const inspected = cpuProfile !== undefined || heapSnapshot !== undefined;
    // On a busy machine a Lease is lost in a short stall, and the input would be started again and again.
    const election = metersStalls ? [] : ['--leader-elect'];
    const added = [...(inspected ? [INSPECT_FLAG] : []), ...(metersStalls ? [`--import=${STALL_METER}`] : [])];
    const agent = await startAgentProcess({
      access,
      args: [...election, '--webhook-secret-file', secretFile, ...agentFlags],
      env: { PATH: toolPath, NODE_OPTIONS: [...nodeOptions, ...added].join(' ') },
    });
    this.process = agent;
    const failure = (what: string): Error => new Error(`the agent ${what}. Its log ends:\n${agent.log().slice(-2000)}`);
    void agent.exited.then((code) => this.process === agent && this.onCrash(failure(`exited with code ${code}`)));
    this.sampler = setInterval(() => this.usage(), SAMPLE_MS);
    if (inspected) this.profiler = await Profiler.attach(agent.log());
    if (cpuProfile !== undefined) await this.profiler?.startCpuProfile();
    await this.probe(agent.address);
    for (const deadline = Date.now() + timeoutSeconds * 1000; !(await leads(agent));) {
      if (Date.now() > deadline) throw failure('did not take the lease');
      await delay(20);
    }
  }

  async stop(): Promise<void> {
    const agent = this.process;
    if (agent === undefined) return;
    this.usage();
    clearInterval(this.sampler);
    await this.probe(undefined);
    this.process = undefined;
    this.leasesLost += agent.log().split('"msg":"lost the lease"').length - 1;
    await this.saveProfiles().finally(() => agent.stop());
  }

  /** What the agent does from now on is profiled under this name. */
  async enter(part: string): Promise<void> {
    const { cpuProfile } = this.setup.options;
    const { profiler } = this;
    if (cpuProfile !== undefined && profiler !== undefined) {
      await this.withoutProbes(async () => {
        await profiler.saveCpuProfile(cpuProfile, this.part);
        await profiler.startCpuProfile();
      });
    }
    this.part = part;
  }

  async close(): Promise<void> {
    await this.stop().finally(() => this.prober.terminate());
  }

  usage(): Usage {
    const usage = usageOf(this.running.pid);
    this.peakMib = Math.max(this.peakMib, usage.peakMib);
    return usage;
  }

  /** The most CPU time that one turn of the event loop has taken since the agent began to listen. */
  async longestStallMs(): Promise<number> {
    // The turn that is under way is logged before this is answered.
    await leads(this.running);
    const log = this.running.log();
    const stalls = log.slice(log.indexOf('"msg":"listening"')).matchAll(/^stall (\d+)/gm);
    return [...stalls].reduce((longest, [, ms]) => Math.max(longest, Number(ms)), 0);
  }

  /** The last warnings and errors in the log of the running agent. */
  recentWarnings(): string[] {
    return (this.process?.log().match(/^\{"level":"(warn|error)".*/gm) ?? []).slice(-QUOTED_LINES);
  }

  /** Pauses the probes, which would be most of an idle agent's work. */
  async withoutProbes<T>(work: () => Promise<T>): Promise<T> {
    await this.probe(undefined);
    const result = await work();
    await this.probe(this.running.address);
    return result;
  }

  async notify(repository: string, payload: object = {}): Promise<void> {
    const response = await fetch(`http://${this.running.address}/webhook`, {
      method: 'POST',
      headers: { authorization: `Bearer ${this.secret}` },
      body: JSON.stringify({ ...payload, repository }),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`the webhook answered ${response.status}: ${text}`);
  }

  /** Stops the agent and returns the figures for its whole run. */
  async finish(): Promise<Figure[]> {
    await this.stop();
    const stall = (await this.probe(undefined)) / 1000;
    return [
      atMost(MAX_MIB, { name: 'peak memory', value: this.peakMib, unit: 'MiB' }),
      under(MAX_STALL_SECONDS, { name: 'longest stall', value: stall, unit: 's', detail: 'the slowest /healthz' }),
      atMost(0, { name: 'leases lost', value: this.leasesLost }),
    ];
  }

  private get running(): AgentProcess {
    if (this.process === undefined) throw new Error('the agent is not running');
    return this.process;
  }

  /** Comes after the last measurement, because a snapshot stalls the agent and doubles its memory. */
  private async saveProfiles(): Promise<void> {
    const { cpuProfile, heapSnapshot } = this.setup.options;
    const { profiler } = this;
    this.profiler = undefined;
    try {
      if (cpuProfile !== undefined) await profiler?.saveCpuProfile(cpuProfile, this.part);
      if (heapSnapshot !== undefined) await profiler?.saveHeapSnapshot(heapSnapshot, this.part);
    } finally {
      profiler?.detach();
    }
  }

  private async probe(address: string | undefined): Promise<number> {
    this.prober.postMessage(address);
    const [slowestMs] = (await once(this.prober, 'message')) as [number];
    return slowestMs;
  }
}

async function leads({ address }: AgentProcess): Promise<boolean> {
  return (await (await fetch(`http://${address}/metrics`)).text()).includes('\ntowline_leader 1\n');
}
