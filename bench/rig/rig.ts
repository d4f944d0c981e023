import { delimiter } from 'node:path';
import { pathFolders } from '../../src/host/programs.ts';
import { Scratch } from '../../src/host/scratch.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import type { ControlPlanePrograms } from '../../src/sandbox/control-plane/find.ts';
import { RENDER_TOOLS } from '../../src/sandbox/render-tools.ts';
import { folderOf } from '../../src/sandbox/tool-cache.ts';
import { auditFlags } from '../../test/support/cluster-handle.ts';
import { startGitServer, type GitServer } from '../../test/support/git-server.ts';
import { startCluster } from '../../test/support/start-cluster.ts';
import type { Options } from '../options.ts';
import { MeasuredAgent } from './measured-agent.ts';

export interface Rig {
  options: Options;
  cluster: ControlPlane;
  git: GitServer;
  /** The agent, which the caller starts. */
  agent: MeasuredAgent;
  /** Aborts when the agent crashes or the rig is taken down. */
  signal: AbortSignal;
}

/** A new cluster and git server, so that no measurement pays for the objects of another. */
export async function withRig<T>(
  options: Options,
  programs: ControlPlanePrograms,
  work: (rig: Rig) => Promise<T>,
): Promise<T> {
  const ended = new AbortController();
  const scratch = new Scratch('bench');
  // Unlike the control plane of a test, this one may use every core.
  const cluster = await startCluster({ programs, apiServerFlags: auditFlags, env: {} });
  const git = await startGitServer({ root: scratch.path('git'), env: process.env });
  const toolPath = [...pathFolders(process.env), folderOf(RENDER_TOOLS, process.env)].join(delimiter);
  const setup = { access: cluster.access, secretFile: scratch.path('webhook-secret'), toolPath, options };
  const agent = new MeasuredAgent(setup, (error) => ended.abort(error));
  try {
    return await work({ options, cluster, git, agent, signal: ended.signal });
  } finally {
    ended.abort();
    await agent.close().finally(async () => {
      await Promise.all([git.stop(), cluster.stop()]);
      await scratch.remove();
    });
  }
}
