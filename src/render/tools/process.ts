import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { MemoryJob } from '../../host/memory/budget.ts';
import type { Environment } from '../../host/subprocess.ts';
import { MAX_OUTPUT_LENGTH } from '../limits.ts';

/** Far longer than a status message, so that a secret is not truncated before it is redacted. */
const MAX_MESSAGE_BYTES = 32_768;
const MAX_TAIL_BYTES = 4096;

export interface ProcessOptions {
  cwd: string;
  env: Environment;
  timeMs: number;
  signal: AbortSignal;
  /** Gets the start of the standard error, if the tool succeeds. */
  onLog?: (log: string) => void;
}

/** How a tool ended, other than with success. */
export class ToolExit extends Error {
  override readonly name = 'ToolExit';

  constructor(
    /** The exit code, or the name of a signal. */
    readonly code: number | string,
    /** The limit for which it was killed. */
    readonly exceeded: 'time' | 'output' | undefined,
    /** The start of its standard error. */
    readonly stderr: string,
    /** The end of its standard error. It may begin within a secret, and so is never shown. */
    readonly stderrTail: string,
  ) {
    super(typeof code === 'number' ? `exited with code ${code}` : `was ended by ${code}`);
  }
}

/** Starts a tool. The job gives its standard output, or rejects with a ToolExit or the error of the start. */
export function startProcess(command: string, args: readonly string[], options: ProcessOptions): MemoryJob<Uint8Array> {
  const { cwd, env, timeMs, signal } = options;
  signal.throwIfAborted();
  const child = spawn(command, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  // helm catches SIGTERM.
  const stop = (): void => void child.kill('SIGKILL');
  let exceeded: ToolExit['exceeded'];
  const exceed = (limit: ToolExit['exceeded']): void => {
    exceeded ??= limit;
    stop();
  };
  const printed = { stdout: 0, stderr: 0 };
  const fits = (stream: keyof typeof printed, { length }: Buffer): boolean => {
    if ((printed[stream] += length) > MAX_OUTPUT_LENGTH) exceed('output');
    return exceeded === undefined;
  };

  const finish = async (): Promise<Uint8Array> => {
    // A program that could not be started has no streams.
    await once(child, 'spawn');
    const stdout: Buffer[] = [];
    let [head, tail] = [Buffer.alloc(0), Buffer.alloc(0)];
    child.stdout.on('data', (chunk: Buffer) => fits('stdout', chunk) && stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => {
      if (!fits('stderr', chunk)) return;
      if (head.length < MAX_MESSAGE_BYTES) head = Buffer.concat([head, chunk]).subarray(0, MAX_MESSAGE_BYTES);
      tail = Buffer.concat([tail, chunk]).subarray(-MAX_TAIL_BYTES);
    });
    const [code, signalName] = (await once(child, 'close')) as [number | null, string];
    if (code !== 0 || exceeded) throw new ToolExit(code ?? signalName, exceeded, head.toString(), tail.toString());
    options.onLog?.(head.toString());
    return new Uint8Array(Buffer.concat(stdout));
  };
  const timer = setTimeout(exceed, timeMs, 'time');
  signal.addEventListener('abort', stop);
  const done = finish().finally(() => {
    clearTimeout(timer);
    signal.removeEventListener('abort', stop);
  });
  return { pid: child.pid, done, stop };
}
