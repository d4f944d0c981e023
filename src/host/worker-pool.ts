import { once } from 'node:events';
import { Worker, type ResourceLimits, type Transferable } from 'node:worker_threads';
import { FairQueue } from './fair-queue.ts';

export interface PoolOptions {
  /** A module that answers each message with one message. */
  script: string;
  size: number;
  /** How many workers one owner's jobs may hold at once. */
  sizePerOwner: number;
  idleMs: number;
  resourceLimits: ResourceLimits;
}

export interface Job {
  owner: string;
  message: unknown;
  transfer: Transferable[];
  signal: AbortSignal;
}

/** Threads that start on demand and end when idle. Owners take turns, however many jobs each has waiting. */
export class WorkerPool {
  private readonly queue: FairQueue;
  private readonly idle = new Map<Worker, NodeJS.Timeout>();
  private readonly workers = new Set<Worker>();
  private readonly closing = new AbortController();

  constructor(private readonly options: PoolOptions) {
    this.queue = new FairQueue(options.size, options.sizePerOwner);
  }

  /** The worker's answer. Aborting a job that has started ends its worker. */
  run<Answer>(job: Job): Promise<Answer> {
    return this.queue.run(job.owner, job.signal, () => {
      job.signal.throwIfAborted();
      this.closing.signal.throwIfAborted();
      return this.ask<Answer>(this.takeWorker(), job);
    });
  }

  async close(): Promise<void> {
    this.closing.abort(new Error('the workers were stopped'));
    await Promise.all([...this.workers].map((worker) => this.end(worker)));
  }

  private takeWorker(): Worker {
    const [rested] = this.idle.keys();
    if (rested !== undefined) {
      this.wake(rested);
      return rested;
    }
    const { script, resourceLimits } = this.options;
    const worker = new Worker(script, { resourceLimits, execArgv: [], env: {} });
    this.workers.add(worker);
    return worker.on('error', () => void this.end(worker));
  }

  private async ask<Answer>(worker: Worker, { message, transfer, signal }: Job): Promise<Answer> {
    const done = new AbortController();
    try {
      worker.postMessage(message, transfer);
      const [answer] = await Promise.race([
        once(worker, 'message', { signal }),
        once(worker, 'exit', { signal: done.signal }).then(() => Promise.reject(new Error('a worker was stopped'))),
      ]);
      this.idle.set(worker, setTimeout(() => void this.end(worker), this.options.idleMs).unref());
      worker.unref();
      return answer as Answer;
    } catch (error) {
      await this.end(worker);
      throw signal.aborted ? signal.reason : error;
    } finally {
      done.abort();
    }
  }

  private wake(worker: Worker): void {
    clearTimeout(this.idle.get(worker));
    this.idle.delete(worker);
    worker.ref();
  }

  private async end(worker: Worker): Promise<void> {
    this.wake(worker);
    await worker.terminate();
    this.workers.delete(worker);
  }
}
