import { mkdir } from 'node:fs/promises';
import { isEnvironmentFault } from '../../host/environment.ts';
import { FairQueue } from '../../host/fair-queue.ts';
import { OutOfMemoryError, type MemoryBudget, type WatchJob } from '../../host/memory/budget.ts';
import { findProgram } from '../../host/programs.ts';
import { cacheUnavailable, retriable } from '../errors.ts';
import { outOfMemory, TOOL_TIME_MS, TOOLS_AT_ONCE, TOOLS_PER_NAMESPACE } from '../limits.ts';
import type { RenderRequest } from '../request.ts';
import { ToolFolder, type Files } from './tool-folder.ts';

export type Tool = keyof typeof INSTALL_URLS;

const INSTALL_URLS = {
  helm: 'https://helm.sh/docs/intro/install',
  kustomize: 'https://kubectl.docs.kubernetes.io/installation/kustomize',
  cue: 'https://cuelang.org/docs/introduction/installation',
  ytt: 'https://carvel.dev/ytt',
};

export interface ToolSettings {
  /** The folders in which to look for the tools. */
  toolFolders: readonly string[];
  /** The parent of the tools' temporary folders. */
  cacheDir: string;
  toolTimeMs?: number;
}

/** Runs external tools on untrusted files. */
export class Tools {
  private readonly queue = new FairQueue(TOOLS_AT_ONCE, TOOLS_PER_NAMESPACE);

  constructor(
    private readonly settings: ToolSettings,
    private readonly memory: MemoryBudget,
  ) {}

  /** Gives `work` a private folder that holds only `files`, and removes it afterwards. It may be called twice. */
  async use<T>(tool: Tool, files: Files, request: RenderRequest, work: (folder: ToolFolder) => Promise<T>): Promise<T> {
    const { toolFolders, cacheDir, toolTimeMs: timeMs = TOOL_TIME_MS } = this.settings;
    const program = findProgram(tool, toolFolders);
    if (program === undefined) {
      const hint = `Install it as ${INSTALL_URLS[tool]} says, in a folder on Towline's PATH.`;
      throw retriable('ToolNotFound', undefined, `${tool} is not installed`, hint);
    }
    const { signal, app } = request;
    const prlimit = findProgram('prlimit', toolFolders);
    const owner = app.metadata.namespace ?? '';
    let where: string | undefined;
    const inNewFolder = async (watch: WatchJob): Promise<T> => {
      const memoryLimitBytes = this.memory.limitBytes;
      // The cache directory is disposable, so it may have been removed.
      await mkdir(cacheDir, { recursive: true });
      const folder = new ToolFolder({ tool, program, prlimit, cacheDir, timeMs, memoryLimitBytes, watch, signal });
      try {
        await folder.write(files);
        return await work(folder).finally(() => (signal.aborted ? undefined : folder.verify()));
      } finally {
        where = folder.where;
        await folder.remove();
      }
    };
    try {
      return await this.memory.run(owner, signal, (watch) => this.queue.run(owner, signal, () => inNewFolder(watch)));
    } catch (error) {
      if (error instanceof OutOfMemoryError) throw outOfMemory(where, tool, error);
      throw isEnvironmentFault(error) ? cacheUnavailable(error) : error;
    }
  }
}
