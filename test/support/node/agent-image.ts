import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { cp, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { packagePath } from '../../../src/host/package.ts';
import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { Scratch } from '../../../src/host/scratch.ts';
import type { CondaSet } from '../../../src/sandbox/tool-cache.ts';
import { replayDockerfile } from '../dockerfile.ts';
import { outputOf } from '../run.ts';
import { runningTest } from '../test-end.ts';
import { addBusybox, saveImage } from './images.ts';
import { requiredCondaFolder, type NodePrograms } from './programs.ts';

export const AGENT_IMAGE = 'example.com/towline:1';

const NODE: CondaSet = {
  title: 'Node.js 24',
  name: 'nodejs-24.16.0',
  packages: ['nodejs=24.16.0'],
  programs: ['node'],
};
const CACHE = packagePath('node_modules/.cache/towline-image');
/** With the build context, these decide what the image holds. */
const RECIPE = ['Dockerfile', 'test/support/dockerfile.ts', 'test/support/node/agent-image.ts'];

/** The archive of the Dockerfile's result on a stand-in for its base image. It is kept until a source changes. */
export async function buildAgentImage({ busybox }: NodePrograms): Promise<string> {
  const archive = join(CACHE, `${digestOfSources()}.tar`);
  if (existsSync(archive)) return archive;
  console.error("Assembling the agent's image from the Dockerfile.");
  await rm(CACHE, { recursive: true, force: true });
  await mkdir(CACHE, { recursive: true });
  const scratch = new Scratch('image', CACHE);
  // The scratch folder is removed however this process ends, so it takes all temporary folders, and they need no clean-up.
  const { TMPDIR = '/tmp' } = process.env;
  const temporary = new Scratch('build');
  process.env.TMPDIR = temporary.dir;
  try {
    const [{ root, workDir, settings }] = await Promise.all([
      runningTest.run(() => undefined, replayDockerfile),
      assembleBase(scratch.path('base'), busybox),
    ]);
    await saveImage(scratch.path('image.tar'), AGENT_IMAGE, [scratch.path('base'), root], {
      User: settings.USER,
      WorkingDir: workDir,
      Entrypoint: JSON.parse(settings.ENTRYPOINT ?? '[]') as string[],
      Cmd: JSON.parse(settings.CMD ?? '[]') as string[],
    });
    await rename(scratch.path('image.tar'), archive);
    return archive;
  } finally {
    process.env.TMPDIR = TMPDIR;
    await Promise.all([scratch.remove(), temporary.remove()]);
  }
}

function digestOfSources(): string {
  const context = readFileSync(packagePath('.dockerignore'), 'utf8').match(/(?<=^!).+/gm) ?? [];
  const filesIn = (path: string): string[] =>
    statSync(path).isFile() ? [path] : readdirSync(path).flatMap((name) => filesIn(join(path, name)));
  const hash = createHash('sha256');
  for (const file of [...RECIPE, ...context].map((name) => packagePath(name)).flatMap(filesIn)) {
    hash.update(`${file}\0`).update(readFileSync(file));
  }
  return hash.digest('hex');
}

/** What the agent uses of `node:24-slim`: Node, the C libraries, prlimit, a shell and the user `node`. */
async function assembleBase(root: string, busybox: string): Promise<void> {
  const conda = dirname(await requiredCondaFolder(NODE));
  const prlimit = findProgram('prlimit', pathFolders(process.env)) ?? 'prlimit';
  const programs = { '/usr/local/bin/node': join(conda, 'bin/node'), '/usr/bin/prlimit': prlimit };
  const copy = (from: string, to: string): Promise<void> => cp(from, join(root, to), { dereference: true });
  await addBusybox(root, busybox);
  for (const [path, program] of Object.entries(programs)) {
    await copy(program, path);
    for (const library of (await outputOf('ldd', [program])).match(/\/\S+(?= \(0x)/g) ?? []) {
      // A program from conda-forge looks for its own libraries in ../lib.
      await copy(library, library.startsWith(conda) ? `/usr/local/lib/${basename(library)}` : library);
    }
  }
  await mkdir(join(root, 'etc'));
  await writeFile(join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n');
}
