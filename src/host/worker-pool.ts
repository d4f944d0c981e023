import type { Transferable } from 'node:worker_threads';
import { untilAborted } from './concurrency.ts';
import { FairQueue } from './fair-queue.ts';
import type { MemoryJob, WatchJob } from './memory/budget.ts';
import { WorkerThread, type Handlers, type Input, type Output, type ThreadOptions } from './worker-thread.ts';

export interface PoolOptions extends ThreadOptions {
  size: number;
  sizePerOwner: number;
}

interface CallOptions {
  owner: string;
  signal: AbortSignal;
  transfer?: Transferable[];
  /** Puts the call under a memory budget. */
  watch?: WatchJob;
}

const unwatched: WatchJob = (start) => start().done;

/** Worker threads behind a FairQueue. Each runs one call at a time, so aborting a call can terminate its thread. */
export class WorkerPool<H extends Handlers> {
  private readonly queue: FairQueue;
  private readonly threads: WorkerThread<H>[];
  private readonly free: WorkerThread<H>[];

  constructor(options: PoolOptions) {
    this.queue = new FairQueue(options.size, options.sizePerOwner);
    this.threads = Array.from({ length: options.size }, () => new WorkerThread(options));
    this.free = [...this.threads];
  }

  call<N extends keyof H>(
    name: N,
    input: Input<H, N>,
    { owner, signal, transfer, watch = unwatched }: CallOptions,
  ): Promise<Output<H, N>> {
    return this.queue.run(owner, signal, async (): Promise<Output<H, N>> => {
      signal.throwIfAborted();
      const thread = this.free.pop() as WorkerThread<H>;
      try {
        const start = (): MemoryJob<Output<H, N>> => {
          signal.throwIfAborted();
          return { done: thread.call(name, input, transfer), stop: () => void thread.terminate() };
        };
        return await untilAborted(watch(start), signal);
      } finally {
        if (signal.aborted) await thread.terminate();
        this.free.push(thread);
      }
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map((thread) => thread.close()));
  }
}
