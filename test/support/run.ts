import { spawn, type ChildProcess } from 'node:child_process';
import type { Environment } from '../../src/host/subprocess.ts';

export interface RunOptions {
  cwd?: string;
  /** Added to the test's own environment. Undefined removes a variable. */
  env?: Environment;
  input?: string;
  uid?: number;
  gid?: number;
}

export interface RunResult {
  /** Null when a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  /** The output so far. */
  output: Omit<RunResult, 'code'>;
  done: Promise<RunResult>;
}

export function start(
  command: string,
  args: readonly string[],
  { cwd, env, input, uid, gid }: RunOptions = {},
): Running {
  const child = spawn(command, args, { cwd, uid, gid, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  // A program may end without reading its input.
  child.stdin.on('error', () => undefined).end(input);
  const done = new Promise<RunResult>((resolve, reject) => {
    child.once('error', reject).once('close', (code) => resolve({ code, ...output }));
  });
  return { child, output, done };
}

/** Runs a program to its end, whatever its exit code. */
export async function run(command: string, args: readonly string[], options?: RunOptions): Promise<RunResult> {
  const { child, done } = start(command, args, options);
  const result = await done;
  if (result.code !== null) return result;
  throw new Error(`${[command, ...args].join(' ')} was ended by ${child.signalCode}:\n${result.stderr}`);
}

/** The stdout of a program that must succeed. */
export async function outputOf(command: string, args: readonly string[], options?: RunOptions): Promise<string> {
  return stdoutOf([command, ...args], await run(command, args, options));
}

/** Throws unless the command has succeeded. */
export function stdoutOf(command: readonly string[], { code, stdout, stderr }: RunResult): string {
  if (code !== 0) throw new Error(`${command.join(' ')} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}
