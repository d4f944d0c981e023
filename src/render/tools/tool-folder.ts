import { mkdir, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf } from '../../api/failure.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { codeOf } from '../../host/environment.ts';
import { OutOfMemoryError, type WatchJob } from '../../host/memory/budget.ts';
import { Scratch } from '../../host/scratch.ts';
import type { Environment } from '../../host/subprocess.ts';
import { cacheUnavailable, invalid, retriable } from '../errors.ts';
import { GO_RESERVED_BYTES } from '../limits.ts';
import { cleanPath } from '../paths.ts';
import { toolFailure } from './failures.ts';
import { startProcess, ToolExit } from './process.ts';

/** Contents by path. */
export type Files = Map<string, Uint8Array | string>;

const FILES_AT_ONCE = 8;
/** A proxy that refuses every connection, in case a tool finds a way to the network that is not blocked otherwise. */
const DEAD_PROXY = 'http://127.0.0.1:0';
/** Above this share of the memory limit, a tool collects its garbage rather than grow. */
const SOFT_MEMORY_SHARE = 3 / 8;
/** More than a file system keeps in an inode. */
const PROBE = Buffer.alloc(8192, 1);

interface ToolOptions {
  tool: string;
  program: string;
  /** The path of prlimit, if it is installed. */
  prlimit: string | undefined;
  cacheDir: string;
  timeMs: number;
  memoryLimitBytes: number;
  watch: WatchJob;
  signal: AbortSignal;
}

export interface Invocation {
  args: readonly string[];
  /** The file or field that a Failure names. */
  where: string;
  /** Relative to the tool's folder. */
  cwd?: string;
  env?: Environment;
  /** Rewrites the paths in an error message. They are relative to the tool's folder. */
  rewritePaths?: (message: string) => string;
  /** Gets what the tool wrote to standard error, if it succeeds. */
  onLog?: (log: string) => void;
}

/** A private folder, and the tool that runs in it. */
export class ToolFolder extends Scratch {
  /** The `where` of the last invocation. */
  where: string | undefined;
  /** The size of each file that was written for the tool. */
  private readonly sizes = new Map<string, number>();

  constructor(readonly options: ToolOptions) {
    super(options.tool, options.cacheDir);
  }

  /** Writes only regular files, and never overwrites one, even on a case-insensitive file system. */
  async write(files: Files): Promise<void> {
    await mapLimited([...files], FILES_AT_ONCE, async ([name, content]) => {
      if (cleanPath(name) !== name) throw invalid('InvalidPath', name, 'this is not a plain path');
      await mkdir(dirname(this.path(name)), { recursive: true });
      await writeFile(this.path(name), content, { flag: 'wx' });
      this.sizes.set(name, Buffer.byteLength(content));
    });
  }

  /** Returns the tool's standard output. The tool gets no shell, no PATH and none of this process's environment. */
  async run({ args, where, cwd = '', env, onLog, rewritePaths = (text) => text }: Invocation): Promise<Uint8Array> {
    const { tool, program, prlimit, timeMs, memoryLimitBytes, watch, signal } = this.options;
    this.where = where;
    // These limits end a tool that outlives a killed agent, and refuse one huge allocation at once.
    const limits = [`--as=${GO_RESERVED_BYTES + memoryLimitBytes}`, `--cpu=${Math.ceil((4 * timeMs) / 1000)}`];
    const limitedArgs = prlimit ? [...limits, '--core=0', '--', program, ...args] : args;
    const environment = {
      HOME: this.path('home'),
      TMPDIR: this.path(),
      PATH: this.path('no-programs'),
      HTTP_PROXY: DEAD_PROXY,
      HTTPS_PROXY: DEAD_PROXY,
      GOMAXPROCS: '2',
      GOMEMLIMIT: String(Math.floor(memoryLimitBytes * SOFT_MEMORY_SHARE)),
      MALLOC_ARENA_MAX: '1',
      ...env,
    };
    const options = { cwd: this.path(cwd), env: environment, timeMs, signal, onLog };
    try {
      return await watch(() => startProcess(prlimit ?? program, limitedArgs, options));
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof OutOfMemoryError) throw error;
      if (!(error instanceof ToolExit)) {
        throw retriable('ToolFailed', where, `${tool} could not be started (${codeOf(error) ?? messageOf(error)})`);
      }
      const real = await realpath(this.path());
      const relative = (text: string): string =>
        rewritePaths(text.replaceAll(`${real}/`, '').replaceAll(`${this.path()}/`, ''));
      throw toolFailure(error, { tool, where, timeMs, memoryLimitBytes, rewritePaths: relative });
    }
  }

  /**
   * Throws if the disk is full, or if a file for the tool is no longer whole. A tool need not notice either: it may
   * render the files that are left, ignore a write that failed, or blame its input.
   */
  async verify(): Promise<void> {
    try {
      await mapLimited([...this.sizes], FILES_AT_ONCE, async ([name, size]) => {
        if ((await stat(this.path(name))).size !== size) throw new Error('a file was changed');
      });
      await writeFile(this.path('.probe'), PROBE);
      await rm(this.path('.probe'));
    } catch (error) {
      throw cacheUnavailable(error);
    }
  }
}
