import { tmpdir } from 'node:os';
import { messageOf } from '../../api/failure.ts';
import type { References } from '../../api/references.ts';
import { redactor } from '../../apply/redact.ts';
import { pathFolders } from '../../host/programs.ts';
import { Renderer } from '../../render/renderer.ts';
import type { Rendered, RenderRequest } from '../../render/request.ts';
import { Trace } from '../../render/trace.ts';
import { folderOf } from '../../sandbox/conda.ts';
import { RENDER_TOOLS } from '../../sandbox/render-tools.ts';
import { Downloader } from './sources.ts';

export interface Inputs {
  references: References;
  secretTexts: readonly string[];
}

/** The agent's fetch and render, for the length of one command. */
export interface LocalRenderer {
  downloader: Downloader;
  /** Grows with what each render decrypts. */
  secretTexts: Set<string>;
  render(request: Omit<RenderRequest, 'references' | 'download' | 'signal'>, trace?: Trace): Promise<Rendered>;
}

/** No error of `work` shows a secret. */
export async function withLocalRenderer<T>(inputs: Inputs, work: (rendering: LocalRenderer) => Promise<T>): Promise<T> {
  const { references } = inputs;
  const { signal } = new AbortController();
  // What towline dev has installed comes last.
  const toolFolders = [...pathFolders(process.env), folderOf(RENDER_TOOLS, process.env)];
  const renderer = new Renderer({ toolFolders, cacheDir: tmpdir() });
  const downloader = new Downloader(references, signal);
  const secretTexts = new Set(inputs.secretTexts);
  const render: LocalRenderer['render'] = async (request, trace = new Trace()) => {
    try {
      return await renderer.render({ ...request, references, download: downloader.fetch, signal }, trace);
    } finally {
      for (const text of trace.secretTexts) secretTexts.add(text);
    }
  };
  try {
    return await work({ downloader, secretTexts, render });
  } catch (error) {
    throw new Error(redactor(secretTexts)(messageOf(error)));
  } finally {
    await Promise.all([renderer.close(), downloader.close()]);
  }
}
