import { FairQueue } from '../../host/fair-queue.ts';
import { findProgram } from '../../host/programs.ts';
import { retriable } from '../errors.ts';
import { TOOL_TIME_MS, TOOLS_AT_ONCE, TOOLS_PER_NAMESPACE } from '../limits.ts';
import type { RenderRequest } from '../request.ts';
import type { Files, ToolFolder } from './tool-folder.ts';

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

  constructor(private readonly settings: ToolSettings) {}

  /** Gives `work` a private folder that holds only `files`, and removes it afterwards. */
  async use<T>(tool: Tool, files: Files, request: RenderRequest, work: (folder: ToolFolder) => Promise<T>): Promise<T> {
    const { toolFolders, cacheDir, toolTimeMs: timeMs = TOOL_TIME_MS } = this.settings;
    const program = findProgram(tool, toolFolders);
    if (program === undefined) {
      const hint = `Install it as ${INSTALL_URLS[tool]} says, in a folder on Towline's PATH.`;
      throw retriable('ToolNotFound', undefined, `${tool} is not installed`, hint);
    }
    const { signal, app } = request;
    const prlimit = findProgram('prlimit', toolFolders);
    const { ToolFolder } = await import('./tool-folder.ts');
    return this.queue.run(app.metadata.namespace ?? '', signal, async () => {
      const folder = new ToolFolder({ tool, program, prlimit, cacheDir, timeMs, signal });
      try {
        await folder.write(files);
        return await work(folder);
      } finally {
        await folder.remove();
      }
    });
  }
}
