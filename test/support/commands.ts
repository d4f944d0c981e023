import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { packagePath } from '../../src/host/package.ts';
import { run, stdoutOf, type RunOptions, type RunResult } from './run.ts';
import { MAIN } from './towline.ts';

/** These leave a timer or a signal handler behind, so each gets a process of its own. */
const UNSHARED = ['agent', 'dev', '__complete'];

/** On the global object, so that they also serve the worker's next test files. They end with the worker. */
const idle = ((globalThis as { idleCommandHosts?: ChildProcess[] }).idleCommandHosts ??= []);

/**
 * Runs the built command line, in a process that may have run an earlier command. It finds no cluster unless the test
 * names one. To test a signal, a terminal or a variable that Node reads at its start, use `start` or `run`.
 */
export async function towline(args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const { cwd = process.cwd(), input = '' } = options;
  const env = { ...process.env, KUBECONFIG: packagePath('no-kubeconfig'), ...options.env };
  if (UNSHARED.includes(args[0] ?? '')) return run(process.execPath, [MAIN, ...args], { cwd, env, input });
  const host = idle.pop() ?? fork(packagePath('test/support/command-host.js'), { execArgv: [] });
  const ended = new AbortController();
  const onExit = (code: number | null): void => ended.abort(new Error(`towline ${args.join(' ')} crashed (${code})`));
  host.once('exit', onExit).send({ args, cwd, env, input });
  const [result] = (await once(host, 'message', { signal: ended.signal })) as [RunResult];
  idle.push(host.off('exit', onExit));
  return result;
}

/** The stdout of a command that must succeed. */
export async function towlineOutput(args: readonly string[], options?: RunOptions): Promise<string> {
  return stdoutOf(['towline', ...args], await towline(args, options));
}
