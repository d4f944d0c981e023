import { FairQueue } from '../fair-queue.ts';
import { packagePath } from '../package.ts';
import { WorkerThread } from '../worker-thread.ts';
import { DEFAULT_MEMORY_LIMIT, type MemoryLimits } from './pressure.ts';
import type { HANDLERS, Stop } from './watchdog.ts';

const MIB = 2 ** 20;

/** A tool that has been started, or a task on a worker thread. */
export interface MemoryJob<T> {
  /** Undefined for a thread. */
  pid?: number;
  done: Promise<T>;
  /** Must make `done` settle, once the memory is free. */
  stop: () => void;
}

/** Starts a job, and stops it if memory runs short. It then rejects with an OutOfMemoryError. */
export type WatchJob = <T>(start: () => MemoryJob<T>) => Promise<T>;

export class OutOfMemoryError extends Error {
  override readonly name = 'OutOfMemoryError';

  constructor(
    readonly stop: Stop,
    readonly limitBytes: number,
  ) {
    super(`it needs more than is left of ${describeLimit(limitBytes)}`);
  }

  /** The job had a fair share of the limit to itself, so it would not fit another time either. */
  get isOwnFault(): boolean {
    return this.stop.isAlone && this.stop.bytes >= this.limitBytes / 2;
  }
}

export function describeLimit(bytes: number): string {
  return `the memory limit of ${Math.floor(bytes / MIB)} MiB`;
}

/** Keeps this process, with its worker threads and its tools, within the memory limit. */
export class MemoryBudget {
  private readonly watchdog = new WorkerThread<typeof HANDLERS>({
    script: packagePath('dist/host/memory/watchdog.js'),
    idleMs: 10_000,
    resourceLimits: { maxYoungGenerationSizeMb: 1 },
  });
  private readonly priority = new FairQueue(1, 1);
  private lastId = 0;

  constructor(private readonly assumedBytes = DEFAULT_MEMORY_LIMIT) {}

  get limitBytes(): number {
    const { container, assumed } = this.limits;
    return Math.min(container, assumed);
  }

  /** Work whose job was stopped beside others is repeated once, when it is its turn to have them give way. */
  async run<T>(owner: string, signal: AbortSignal, work: (watch: WatchJob) => Promise<T>): Promise<T> {
    try {
      return await work((start) => this.watch(start, false));
    } catch (error) {
      if (!(error instanceof OutOfMemoryError) || error.isOwnFault) throw error;
      return this.priority.run(owner, signal, () => work((start) => this.watch(start, true)));
    }
  }

  /** Read for each job, since a pod can be resized while it runs. */
  private get limits(): MemoryLimits {
    return { container: process.constrainedMemory() || Infinity, assumed: this.assumedBytes };
  }

  private async watch<T>(start: () => MemoryJob<T>, hasPriority: boolean): Promise<T> {
    await this.watchdog.call('ready', undefined);
    const id = ++this.lastId;
    const job = start();
    const watched = this.watchdog.call('watch', { id, pid: job.pid, hasPriority, limits: this.limits });
    // No job runs on without the watchdog.
    watched.then((stop) => stop && job.stop(), job.stop);
    const [outcome] = await Promise.allSettled([job.done]);
    const [stop] = await Promise.all([watched, this.watchdog.call('forget', id)]);
    if (outcome.status === 'fulfilled') return outcome.value;
    throw stop === undefined ? outcome.reason : new OutOfMemoryError(stop, this.limitBytes);
  }
}
