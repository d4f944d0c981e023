import { readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { expect, inject } from 'vitest';
import { packagePath } from '../../src/host/package.ts';
import type { Environment } from '../../src/host/subprocess.ts';
import { shellWord } from '../../src/host/suggest.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { connectionFromKubeconfig } from '../../src/kube/kubeconfig/connect.ts';
import { Transport } from '../../src/kube/transport.ts';
import { isolatedEnvironment, runGit } from '../../src/sandbox/git.ts';
import { eventually } from './eventually.ts';
import { watchInvariants } from './invariants.ts';
import { run, start, type Running, type RunOptions, type RunResult } from './run.ts';
import { onTestFinished } from './test-end.ts';

export const MAIN = packagePath('dist/cli/main.js');

/** Runs the built command line on a pseudo-terminal, where stderr goes to stdout too. */
export function towlineOnTerminal(args: readonly string[], options: RunOptions): Promise<RunResult> {
  const command = [process.execPath, MAIN, ...args].map(shellWord).join(' ');
  return run('script', ['--quiet', '--return', '--command', command, '/dev/null'], options);
}

export function git(cwd: string, ...args: string[]): Promise<string> {
  return runGit(args, cwd, isolatedEnvironment(process.env));
}

/** Commits all of `dir`, which becomes a repository if it is none, and gives the commit id. */
export async function commitAll(dir: string): Promise<string> {
  await git(dir, 'init', '--initial-branch=main');
  await git(dir, 'add', '--all');
  await git(dir, 'commit', '--message', 'Change files');
  return git(dir, 'rev-parse', 'HEAD');
}

/** Variables under which a shell finds the Node and the kubectl of this test run. For cluster tests. */
export function toolEnvironment(): Environment {
  const folders = [process.execPath, inject('programs').kubectl].map(dirname);
  return { PATH: [...folders, process.env.PATH].join(delimiter) };
}

/** Starts a command that runs `towline dev`, and waits until the sandbox is up. It is stopped when the test ends. */
export async function startDev(
  command: string,
  args: readonly string[],
  options: RunOptions = {},
): Promise<Running & { kubeconfig: string }> {
  const dev = start(command, args, { ...options, env: { ...toolEnvironment(), ...options.env } });
  onTestFinished(async () => {
    dev.child.kill('SIGTERM');
    await dev.done;
  });
  const printed = (): string | undefined => /^export KUBECONFIG=(.*)$/m.exec(dev.output.stdout)?.[1];
  const isUp = (): boolean => printed() !== undefined && dev.output.stderr.includes('Ctrl-C removes');
  await eventually(() => isUp() || dev.child.exitCode !== null, { timeoutMs: 120_000 });
  const kubeconfig = printed();
  if (kubeconfig === undefined) throw new Error(`towline dev ended:\n${dev.output.stderr}`);
  const client = new KubeClient(new Transport(await connectionFromKubeconfig({ files: [kubeconfig], env: {} })));
  onTestFinished(watchInvariants(client));
  return { ...dev, kubeconfig };
}

/** The `sh` code blocks of a page of the docs, in order. */
export function shellBlocksOf(page: string): string[] {
  return [...readFileSync(packagePath(page), 'utf8').matchAll(/^```sh\n(.*?)^```$/gms)].map(([, code = '']) => code);
}

/** Runs commands of the docs in bash, as someone who has towline and kubectl. They must succeed. */
export async function shellWithTowline(
  script: string,
  { kubeconfig, ...options }: RunOptions & { kubeconfig: string },
): Promise<RunResult> {
  const env = { ...toolEnvironment(), KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig), MAIN, ...options.env };
  const result = await run('bash', ['-ec', `towline() { node "$MAIN" "$@"; }\n${script}`], {
    ...options,
    env,
  });
  expect(result.code, result.stdout + result.stderr).toBe(0);
  return result;
}
