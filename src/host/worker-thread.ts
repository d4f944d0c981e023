import { parentPort, Worker, type ResourceLimits, type Transferable } from 'node:worker_threads';
import { Failure, type FailureDetails } from '../api/failure.ts';
import { isModuleUnread } from './environment.ts';

/** The functions that a worker script offers, by name. */
export type Handlers = Record<string, (input: never) => Promise<unknown>>;
export type Input<H extends Handlers, N extends keyof H> = Parameters<H[N]>[0];
export type Output<H extends Handlers, N extends keyof H> = Awaited<ReturnType<H[N]>>;

/** A result or a Failure, in a form that can be sent to another thread. */
export type Outcome<T> = { result: T } | { failure: FailureDetails };

export function unwrap<T>(outcome: Outcome<T>): T {
  if ('failure' in outcome) throw new Failure(outcome.failure);
  return outcome.result;
}

/** Called by a worker script, to answer the calls of its WorkerThread. */
export function serve<H extends Handlers>(handlers: H, toFailure: (error: unknown, name: keyof H) => Failure): void {
  parentPort?.on('message', ({ id, name, input }: { id: number; name: keyof H; input: never }) => {
    (handlers[name] as H[keyof H])(input).then(
      (result) => parentPort?.postMessage({ id, result }),
      (error: unknown) => {
        parentPort?.postMessage({ id, failure: toFailure(error, name).details });
        // Node never tries again to load a module that it could not read, so the next call needs a new thread.
        if (isModuleUnread(error)) process.exit(1);
      },
    );
  });
}

export interface ThreadOptions {
  /** A module that calls `serve`. */
  script: string;
  idleMs: number;
  resourceLimits: ResourceLimits;
}

interface Thread {
  worker: Worker;
  pending: Map<number, { resolve(outcome: Outcome<unknown>): void; reject(error: Error): void }>;
}

/** Calls the handlers of a worker script. The thread starts on demand and stops when idle, which frees its memory. */
export class WorkerThread<H extends Handlers> {
  private thread: Thread | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private lastId = 0;
  private closed = false;

  constructor(private readonly options: ThreadOptions) {}

  async call<N extends keyof H>(name: N, input: Input<H, N>, transfer?: Transferable[]): Promise<Output<H, N>> {
    if (this.closed) throw new Error('the workers were stopped');
    clearTimeout(this.idleTimer);
    const { worker, pending } = (this.thread ??= this.start());
    const id = ++this.lastId;
    try {
      worker.ref();
      worker.postMessage({ id, name, input }, transfer);
      const outcome = await new Promise<Outcome<unknown>>((resolve, reject) => pending.set(id, { resolve, reject }));
      return unwrap(outcome) as Output<H, N>;
    } finally {
      pending.delete(id);
      if (pending.size === 0 && this.thread?.worker === worker) {
        worker.unref();
        this.idleTimer = setTimeout(() => void this.terminate(), this.options.idleMs).unref();
      }
    }
  }

  /** Fails the pending calls. The next call starts a new thread. */
  async terminate(): Promise<void> {
    clearTimeout(this.idleTimer);
    const worker = this.thread?.worker;
    this.thread = undefined;
    await worker?.terminate();
  }

  close(): Promise<void> {
    this.closed = true;
    return this.terminate();
  }

  private start(): Thread {
    const { script, resourceLimits } = this.options;
    const worker = new Worker(script, { resourceLimits, execArgv: [], env: {} });
    const pending: Thread['pending'] = new Map();
    const fail = (error: Error): void => {
      if (this.thread?.worker === worker) this.thread = undefined;
      for (const call of pending.values()) call.reject(error);
    };
    worker.on('message', (response: { id: number } & Outcome<unknown>) => pending.get(response.id)?.resolve(response));
    worker.on('error', fail).on('exit', () => fail(new Error('a worker was stopped')));
    return { worker, pending };
  }
}
