import { delimiter } from 'node:path';
import type { TestProject } from 'vitest/node';
import { findProgram, pathFolders } from '../../src/host/programs.ts';
import { RENDER_TOOLS } from '../../src/sandbox/render-tools.ts';
import { condaFolder, type CondaSet } from '../../src/sandbox/tool-cache.ts';
import { outputOf } from './run.ts';
import { obtainDebianPrograms } from './servers/debian.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The folder of helm 3. The helm on PATH is helm 4. */
    helm3: string;
  }
}

const TEST_TOOLS: CondaSet = {
  title: 'helm 3, sops, age, zsh and fish',
  name: 'helm-3.19.0-sops-3.13.1-age-1.3.1-zsh-5.9-fish-4.6.0',
  packages: ['kubernetes-helm=3.19.0', 'go-sops=3.13.1', 'age=1.3.1', 'zsh=5.9', 'fish=4.6.0'],
  programs: ['helm', 'sops', 'age-keygen', 'zsh', 'fish'],
};

/** Puts the tools first on the PATH of every test, and of every agent that a test starts. */
export default async function setup(project: TestProject): Promise<void> {
  const options = { env: process.env, progress: console.error };
  const [debian, current, others] = await Promise.all([
    obtainDebianPrograms(),
    ...[RENDER_TOOLS, TEST_TOOLS].map((set) => condaFolder(set, options)),
  ]);
  if (current === undefined || others === undefined) {
    const tools = `${RENDER_TOOLS.title}, and ${TEST_TOOLS.title}`;
    console.error(`With no micromamba, mamba or conda, ${tools} must be on PATH. A test that lacks its tool fails.`);
  }
  const folders = [current, others, debian, ...pathFolders(process.env)].filter((folder) => folder !== undefined);
  process.env.PATH = [...new Set(folders)].join(delimiter);
  project.provide('helm3', (await folderOfHelm3(folders)) ?? '');
  if (project.name === 'unit' && findProgram('ytt', pathFolders(process.env)) === undefined) {
    console.error('ytt is not on PATH, and conda-forge has none. Its step is tested only for saying so.');
  }
}

async function folderOfHelm3(folders: readonly string[]): Promise<string | undefined> {
  for (const folder of folders) {
    const helm = findProgram('helm', [folder]);
    if (helm !== undefined && (await outputOf(helm, ['version', '--short'])).startsWith('v3.')) return folder;
  }
  return undefined;
}
