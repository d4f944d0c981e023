import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';

const POLL_MS = 50;
const START_TIMEOUT_MS = 120_000;
const QUOTED_LOG_LINES = 15;

export type Environment = Readonly<Record<string, string | undefined>>;

export interface SubprocessOptions {
  command: string;
  args: readonly string[];
  /** The whole environment: nothing is inherited. */
  env: Environment;
  cwd: string;
  logFile: string;
}

/** A long-running program in its own process group, so that Ctrl-C reaches only the process that started it. */
export class Subprocess {
  /** Undefined when the program could not be started. */
  readonly pid: number | undefined;
  readonly logFile: string;
  /** The exit code as a shell gives it: 128 plus the number of a signal, or 127 if it never started. */
  readonly exited: Promise<number>;
  private exit: { how: string; log: string } | undefined;

  constructor(
    readonly name: string,
    { command, args, env, cwd, logFile }: SubprocessOptions,
  ) {
    const output = openSync(logFile, 'a');
    const child = spawn(command, args, { cwd, env, stdio: ['ignore', output, output], detached: true });
    closeSync(output);
    this.pid = child.pid;
    this.logFile = logFile;
    this.exited = new Promise((resolve) => {
      const end = (code: number, how: string): void => {
        this.exit ??= { how, log: this.log() };
        resolve(code);
      };
      child.once('error', (error) => end(127, `could not be started (${error.message})`));
      child.once('exit', (code, signal) => {
        if (signal === null) end(code ?? 0, `exited with code ${code}`);
        else end(128 + constants.signals[signal], `was ended by ${signal}`);
      });
    });
  }

  /** All output so far. It stays readable after the log file is gone. */
  log(): string {
    return this.exit?.log ?? readFileSync(this.logFile, 'utf8');
  }

  /** An error that says how the program ended, and quotes the end of its log. */
  failure(how: string = this.exit?.how ?? 'failed'): Error {
    const tail = this.log().trimEnd().split('\n').slice(-QUOTED_LOG_LINES).join('\n');
    return new Error(`${this.name} ${how}${tail === '' ? '' : `. Its log ends:\n${tail}`}`);
  }

  /** Polls until `probe` gives a truthy value. Fails as soon as the program ends. */
  async until<T>(goal: string, probe: () => T | Promise<T>, signal?: AbortSignal): Promise<NonNullable<T>> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (Date.now() < deadline) {
      signal?.throwIfAborted();
      if (this.exit !== undefined) throw this.failure();
      try {
        const value = await probe();
        if (value) return value;
      } catch {
        // A program that is starting refuses connections and lacks its files.
      }
      await delay(POLL_MS);
    }
    throw this.failure(`did not ${goal} within ${START_TIMEOUT_MS / 1000} s`);
  }

  /** Signals the whole group, and resolves with the exit code. */
  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number> {
    try {
      if (this.pid !== undefined && this.exit === undefined) process.kill(-this.pid, signal);
    } catch {
      // The process has just ended, and its exit event is pending.
    }
    return this.exited;
  }
}
