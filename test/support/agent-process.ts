import { Scratch } from '../../src/host/scratch.ts';
import { startAgentIn, type AgentProcessOptions } from '../../src/sandbox/agent-process.ts';

export type { AgentProcessOptions };

export interface AgentProcess {
  pid: number;
  /** The `host:port` of /healthz, /readyz and /metrics. */
  address: string;
  /** Holds `token`, `ca.crt` and `namespace`. */
  serviceAccountDir: string;
  logFile: string;
  /** The log so far, as lines of JSON. It can still be read after the agent has ended. */
  log(): string;
  /** Resolves with the exit code, whatever ends the agent. */
  exited: Promise<number>;
  /** Sends SIGTERM. Resolves with the exit code, once the agent's folders are removed. */
  stop(): Promise<number>;
  /** Like `stop`, with SIGKILL. */
  kill(): Promise<number>;
}

/** Runs the sandbox's agent in a folder of its own. */
export async function startAgentProcess(options: AgentProcessOptions): Promise<AgentProcess> {
  const scratch = new Scratch('agent');
  try {
    const { agent, address } = await startAgentIn(scratch, options);
    const end = async (how: NodeJS.Signals): Promise<number> => {
      const code = await agent.kill(how);
      await scratch.remove();
      return code;
    };
    return {
      pid: agent.pid as number,
      address,
      serviceAccountDir: scratch.path('serviceaccount'),
      logFile: agent.logFile,
      log: () => agent.log(),
      exited: agent.exited,
      stop: () => end('SIGTERM'),
      kill: () => end('SIGKILL'),
    };
  } catch (error) {
    await scratch.remove();
    throw error;
  }
}
