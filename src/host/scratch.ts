import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Subprocess, type SubprocessOptions } from './subprocess.ts';

/**
 * Reads the running process groups from stdin, one list a line. The kernel closes stdin however this process dies, so
 * the cleanup needs no exit handler.
 */
const CLEANUP_SCRIPT = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -KILL "-$group"; done
[ -z "$groups" ] || sleep 1
rm -rf -- "$1"
`;

/** A private folder and the programs that work in it. Neither outlives this process, even after SIGKILL. */
export class Scratch {
  readonly dir: string;
  private readonly running = new Set<Subprocess>();
  private readonly cleaner: ChildProcess;
  private readonly cleaned: Promise<unknown>;
  private removed = false;

  constructor(name: string, parent: string = tmpdir()) {
    this.dir = mkdtempSync(resolve(parent, `towline-${name}-`));
    this.cleaner = spawn('/bin/sh', ['-c', CLEANUP_SCRIPT, 'towline-cleanup', this.dir], {
      cwd: '/',
      env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    this.cleaned = once(this.cleaner, 'exit').catch(() => undefined);
    // The cleaner has no stdin if there was no file descriptor left to start it.
    const stdin = this.cleaner.stdin as Socket | undefined;
    stdin?.on('error', () => undefined).unref();
    this.cleaner.unref();
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  /** Starts a program in this folder. Its output is appended to `NAME.log` there. */
  start(name: string, options: Omit<SubprocessOptions, 'cwd' | 'logFile'>): Subprocess {
    if (this.removed) throw new Error(`cannot start ${name}: its folder was removed`);
    const child = new Subprocess(name, { ...options, cwd: this.dir, logFile: this.path(`${name}.log`) });
    this.running.add(child);
    this.reportRunning();
    void child.exited.then(() => {
      this.running.delete(child);
      this.reportRunning();
    });
    return child;
  }

  /** Kills the programs that still run and deletes the folder. */
  async remove(): Promise<void> {
    this.removed = true;
    await Promise.all([...this.running].map((child) => child.kill()));
    this.cleaner.ref();
    this.cleaner.stdin?.end();
    await this.cleaned;
    // The cleaner may have been killed, or have failed to start.
    await rm(this.dir, { recursive: true, force: true }).catch(() => undefined);
  }

  private reportRunning(): void {
    this.cleaner.stdin?.write(`${[...this.running].flatMap(({ pid }) => pid ?? []).join(' ')}\n`);
  }
}
