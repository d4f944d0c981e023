import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { Sequence } from '../../src/host/concurrency.ts';
import { packagePath } from '../../src/host/package.ts';
import { run, stdoutOf, type RunOptions, type RunResult } from './run.ts';
import { runningTest } from './test-end.ts';
import { MAIN } from './towline.ts';

/** These leave a timer or a signal handler behind, so each gets a process of its own. */
const UNSHARED = ['agent', 'dev', '__complete'];

/** The process serves all the test files of one worker, and ends with it. */
let sharedHost: ChildProcess | undefined;
const turns = new Sequence();

/**
 * Runs the built command line, in a process that runs one command after another. It finds no cluster unless the test
 * names one. To test a signal, a terminal or a variable that Node reads at its start, use `start` or `run`.
 */
export function towline(args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const { cwd = process.cwd(), input = '' } = options;
  const env = { ...process.env, KUBECONFIG: packagePath('no-kubeconfig'), ...options.env };
  if (UNSHARED.includes(args[0] ?? '')) return run(process.execPath, [MAIN, ...args], { cwd, env, input });
  let stopIfRunning = (): unknown => undefined;
  // A command may wait for an hour, and must not hold up the tests after its own.
  runningTest.getStore()?.(() => void stopIfRunning());
  return turns.run(async () => {
    if (!sharedHost?.connected) sharedHost = fork(packagePath('test/support/command-host.js'), { execArgv: [] });
    const host = sharedHost;
    stopIfRunning = () => host.kill('SIGKILL');
    const ended = new AbortController();
    const onExit = (code: number | null): void => ended.abort(new Error(`towline ${args.join(' ')} crashed (${code})`));
    host.once('exit', onExit).send({ args, cwd, env, input });
    const [result] = (await once(host, 'message', { signal: ended.signal })) as [RunResult];
    host.off('exit', onExit);
    stopIfRunning = () => undefined;
    return result;
  });
}

/** The stdout of a command that must succeed. */
export async function towlineOutput(args: readonly string[], options?: RunOptions): Promise<string> {
  return stdoutOf(['towline', ...args], await towline(args, options));
}
