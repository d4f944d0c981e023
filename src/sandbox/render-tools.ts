import { delimiter } from 'node:path';
import { messageOf } from '../api/failure.ts';
import { findProgram, pathFolders } from '../host/programs.ts';
import { condaFolder, type CondaSet, type ToolOptions } from './tool-cache.ts';

const PACKAGES = ['kubernetes-helm=4.2.0', 'kustomize=5.8.1', 'cue=0.16.1'];

/** The same tools as in the agent's image. */
export const RENDER_TOOLS: CondaSet = {
  title: 'helm, kustomize and cue',
  name: PACKAGES.join('-').replaceAll('=', '-'),
  packages: PACKAGES,
  programs: ['helm', 'kustomize', 'cue'],
};

/** The user's PATH, followed by the tools that it lacks. A failed install is not fatal: most Apps need no tool. */
export async function pathWithRenderTools(options: ToolOptions): Promise<string> {
  const folders = pathFolders(options.env);
  if (RENDER_TOOLS.programs.every((name) => findProgram(name, folders))) return folders.join(delimiter);
  const installed = await condaFolder(RENDER_TOOLS, options).catch((error: unknown) => {
    options.signal?.throwIfAborted();
    options.progress(`Going on without ${RENDER_TOOLS.title}: ${messageOf(error)}`);
  });
  return [...folders, installed ?? []].flat().join(delimiter);
}
