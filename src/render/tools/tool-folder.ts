import { execFile } from 'node:child_process';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { type Failure, messageOf } from '../../api/failure.ts';
import { textAt, valueAt } from '../../api/json.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { Scratch } from '../../host/scratch.ts';
import type { Environment } from '../../host/subprocess.ts';
import { retriable, invalid } from '../errors.ts';
import { timedOut, MAX_OUTPUT_LENGTH, MIB, TOOL_ADDRESS_SPACE_BYTES, tooLarge } from '../limits.ts';
import { cleanPath } from '../paths.ts';

/** Contents by path. */
export type Files = Map<string, Uint8Array | string>;

const WRITES_AT_ONCE = 8;
/** Far longer than a status message, so that a secret is not truncated before it is redacted. */
const MAX_MESSAGE_LENGTH = 32_768;
/** A proxy that refuses every connection, in case a tool finds a way to the network that is not blocked otherwise. */
const DEAD_PROXY = 'http://127.0.0.1:0';
const LOG_LINE = /^(# Warning: |level=(WARN|INFO) |WARNING: |\w+\.go:\d+: |Use --debug flag|\s*$)/;
const OUT_OF_MEMORY =
  /^(fatal error: .*(out of memory|cannot allocate)|runtime.*(out of memory|pthread_create failed))/m;

interface ToolOptions {
  tool: string;
  program: string;
  /** The path of prlimit, which limits memory, if it is installed. */
  prlimit: string | undefined;
  cacheDir: string;
  timeMs: number;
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
  constructor(readonly options: ToolOptions) {
    super(options.tool, options.cacheDir);
  }

  /** Writes only regular files, and never overwrites one, even on a case-insensitive file system. */
  async write(files: Files): Promise<void> {
    await mapLimited([...files], WRITES_AT_ONCE, async ([name, content]) => {
      if (cleanPath(name) !== name) throw invalid('InvalidPath', name, 'this is not a plain path');
      await mkdir(dirname(this.path(name)), { recursive: true });
      await writeFile(this.path(name), content, { flag: 'wx' });
    });
  }

  /** Returns the tool's standard output. The tool gets no shell, no PATH and none of this process's environment. */
  async run(invocation: Invocation): Promise<Uint8Array> {
    const { program, prlimit, timeMs, signal } = this.options;
    const { args, cwd = '', env } = invocation;
    // The limit on CPU time ends a tool that outlives a killed agent.
    const limits = [`--as=${TOOL_ADDRESS_SPACE_BYTES}`, `--cpu=${Math.ceil((4 * timeMs) / 1000)}`, '--core=0', '--'];
    const running = promisify(execFile)(prlimit ?? program, prlimit ? [...limits, program, ...args] : args, {
      cwd: this.path(cwd),
      env: {
        HOME: this.path('home'),
        TMPDIR: this.path(),
        PATH: this.path('no-programs'),
        HTTP_PROXY: DEAD_PROXY,
        HTTPS_PROXY: DEAD_PROXY,
        GOMAXPROCS: '2',
        GOMEMLIMIT: '384MiB',
        MALLOC_ARENA_MAX: '1',
        ...env,
      },
      encoding: 'buffer',
      maxBuffer: MAX_OUTPUT_LENGTH,
      timeout: timeMs,
      killSignal: 'SIGKILL',
    });
    // execFile's own `signal` option sends SIGTERM, which helm catches.
    const kill = (): void => void running.child.kill('SIGKILL');
    signal.addEventListener('abort', kill);
    if (signal.aborted) kill();
    running.child.stdin?.end();
    try {
      const { stdout, stderr } = await running;
      invocation.onLog?.(stderr.toString('utf8', 0, MAX_MESSAGE_LENGTH));
      return new Uint8Array(stdout);
    } catch (error) {
      signal.throwIfAborted();
      throw await this.failureOf(error, invocation);
    } finally {
      signal.removeEventListener('abort', kill);
    }
  }

  private async failureOf(error: unknown, { where, rewritePaths = (text) => text }: Invocation): Promise<Failure> {
    const { tool, timeMs } = this.options;
    const [code, stderr] = [valueAt(error, 'code'), valueAt(error, 'stderr')];
    const output = Buffer.isBuffer(stderr) ? stderr.toString('utf8', 0, MAX_MESSAGE_LENGTH) : '';
    if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
      return tooLarge(where, `${tool} printed more than ${MAX_OUTPUT_LENGTH / MIB} MiB`);
    }
    if (valueAt(error, 'killed') === true) return timedOut(where, tool, timeMs, 'a loop');
    if (OUT_OF_MEMORY.test(output)) return tooLarge(where, `${tool} ran out of memory`);
    if (typeof code !== 'number' || code > 125) {
      const why = output.trim() || (textAt(error, 'signal') ?? messageOf(error));
      return retriable('ToolFailed', where, `${tool} could not run: ${why}`);
    }
    const lines = output.split('\n').filter((line) => !LOG_LINE.test(line));
    const local = lines.join('\n').replaceAll(`${await realpath(this.path())}/`, '');
    const message = rewritePaths(local.replaceAll(`${this.path()}/`, '')).replace(/^(ytt: )?Error:\s+/, '');
    return invalid('TemplateFailed', where, `${tool}: ${message || `exited with code ${code}`}`);
  }
}
