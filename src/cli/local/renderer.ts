import { setMaxListeners } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../api/failure.ts';
import type { References } from '../../api/references.ts';
import { redactor } from '../../apply/redact.ts';
import type { CloudIdentity } from '../../cloud/identity.ts';
import type { Fetcher } from '../../fetch/fetcher.ts';
import type { GeneratorInputs } from '../../fetch/generators/generator.ts';
import type { Limits } from '../../fetch/limits.ts';
import type { RegistryLogins } from '../../fetch/source.ts';
import { MemoryBudget } from '../../host/memory/budget.ts';
import { pathFolders } from '../../host/programs.ts';
import { Renderer } from '../../render/renderer.ts';
import type { Rendered, RenderRequest } from '../../render/request.ts';
import { Trace } from '../../render/trace.ts';
import { RENDER_TOOLS } from '../../sandbox/render-tools.ts';
import { folderOf } from '../../sandbox/tool-cache.ts';
import { memoryLimitFromEnvironment } from '../memory-limit.ts';
import { localGenerators, type Generate } from './generators.ts';
import { proxyFromEnvironment } from './proxy.ts';
import type { Downloader } from './sources.ts';

export interface Inputs {
  references: References;
  secretTexts: readonly string[];
  /** Only a command that reaches the App's cluster has this. */
  cloud?: CloudIdentity;
  /** For the fetcher, over its defaults. */
  limits?: Partial<Limits>;
  /** It is called only for an App that looks up clusters. */
  clusterSecrets(): Promise<GeneratorInputs['clusterSecrets']>;
}

/** A request's own `references` and `download` replace the renderer's. */
export type LocalRequest = Omit<RenderRequest, 'references' | 'download' | 'signal'> &
  Partial<Pick<RenderRequest, 'references' | 'download'>>;

/** Fetches and renders with the agent's code, for the length of one command. */
export interface LocalRenderer {
  references: References;
  downloader: Downloader;
  /** Each render adds the secrets that it decrypts. */
  secretTexts: Set<string>;
  generate: Generate;
  /** Looks up the App's generators, unless the request has their answers. */
  render(request: LocalRequest, trace?: Trace): Promise<Rendered>;
}

/** Secrets are redacted from any error that `work` throws. */
export async function withLocalRenderer<T>(inputs: Inputs, work: (renderer: LocalRenderer) => Promise<T>): Promise<T> {
  const { references, cloud } = inputs;
  const { signal } = new AbortController();
  // Renders that run side by side all listen to it.
  setMaxListeners(0, signal);
  const memory = new MemoryBudget(memoryLimitFromEnvironment());
  const renderer = openRenderer(memory);
  const secretTexts = new Set(inputs.secretTexts);
  let opened: ReturnType<typeof openFetcher> | undefined;
  const fetcher = async (): Promise<Fetcher> => (await (opened ??= openFetcher(memory, inputs.limits))).fetcher;
  const logins = async (): Promise<RegistryLogins> => cloud ?? (await import('./registry-logins.ts')).USERS_LOGINS;
  const downloader: Downloader = async (source, where, pins) =>
    (await fetcher()).fetchOne({ source, where, pins, references, cloud: await logins(), signal });
  const generate = localGenerators(async (entry, repository, pins) => {
    const clusterSecrets = entry.kind === 'clusters' ? await inputs.clusterSecrets() : [];
    const request = {
      generators: [entry],
      repository,
      pins,
      clusterSecrets,
      references,
      cloud: await logins(),
      signal,
    };
    return (await fetcher()).generate(request);
  });
  const render: LocalRenderer['render'] = async (request, trace = new Trace()) => {
    try {
      return await renderer.render(
        {
          references,
          download: downloader,
          ...request,
          generated: request.generated ?? (await generate(request)),
          decrypt: cloud?.decrypt,
          signal,
        },
        trace,
      );
    } finally {
      for (const text of trace.secretTexts) secretTexts.add(text);
    }
  };
  try {
    return await work({ references, downloader, secretTexts, generate, render });
  } catch (error) {
    throw new Error(redactor(secretTexts)(messageOf(error)));
  } finally {
    await Promise.all([renderer.close(), opened?.then(({ close }) => close())]);
  }
}

export function openRenderer(memory: MemoryBudget): Renderer {
  // Tools on PATH take precedence over those that towline dev has installed.
  const toolFolders = [...pathFolders(process.env), folderOf(RENDER_TOOLS, process.env)];
  return new Renderer({ toolFolders, cacheDir: tmpdir(), memory });
}

/** The fetcher is loaded at the first download, and its cache lasts for one command. */
export async function openFetcher(
  memory: MemoryBudget,
  limits?: Partial<Limits>,
): Promise<{ fetcher: Fetcher; close: () => Promise<void> }> {
  const { Fetcher } = await import('../../fetch/fetcher.ts');
  const cacheDir = await mkdtemp(join(tmpdir(), 'towline-render-'));
  const fetcher = new Fetcher({ cacheDir, proxy: proxyFromEnvironment(), memory, limits });
  return { fetcher, close: () => fetcher.close().finally(() => rm(cacheDir, { recursive: true, force: true })) };
}
