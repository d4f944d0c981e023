import { setMaxListeners } from 'node:events';
import { textAt } from '../../api/json.ts';
import { type MemoryBudget, OutOfMemoryError } from '../../host/memory/budget.ts';
import { packagePath } from '../../host/package.ts';
import { WorkerPool } from '../../host/worker-pool.ts';
import { type Input, type Output, WorkerThread } from '../../host/worker-thread.ts';
import type { Limits } from '../limits.ts';
import { withDeadline } from '../net/failures.ts';
import { problem } from '../problem.ts';
import type { HANDLERS as UNPACK_HANDLERS } from '../store/unpack/worker.ts';
import type { HANDLERS } from './worker.ts';

type Handlers = typeof HANDLERS;

const HEAP_MIB = 384;
const ACTIVITIES = {
  readIndex: 'reading the index',
  checkSignatures: 'checking the signature',
  checkCosign: 'checking the signatures',
  deriveKey: 'decrypting the SSH key',
  parseContents: 'parsing the files',
};

/** Runs work that cannot be interrupted on a thread of its own, which is terminated at the deadline. */
export class Tasks {
  private readonly lifetime = new AbortController();
  private readonly pool = new WorkerPool<Handlers>({
    script: packagePath('dist/fetch/tasks/worker.js'),
    size: 1,
    sizePerOwner: 1,
    idleMs: 2000,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB },
  });

  constructor(
    private readonly limits: Limits,
    private readonly memory: MemoryBudget,
  ) {
    setMaxListeners(0, this.lifetime.signal);
  }

  run<N extends keyof Handlers>(name: N, input: Input<Handlers, N>, owner: string): Promise<Output<Handlers, N>> {
    const what = ACTIVITIES[name];
    return withDeadline(what, this.limits.pollMs, this.lifetime.signal, (signal) =>
      this.memory.run(owner, signal, (watch) => this.pool.call(name, input, { owner, signal, watch })),
    ).catch((error: unknown) => {
      if (error instanceof OutOfMemoryError) {
        throw problem('OutOfMemory', `${what} ran out of memory: ${error.message}`, 'Raise the memory limit.');
      }
      if (textAt(error, 'code') !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
      throw problem('LimitExceeded', `${what} needs more than the limit of ${HEAP_MIB} MiB`, 'Make it smaller.');
    });
  }

  close(): Promise<void> {
    this.lifetime.abort();
    return this.pool.close();
  }
}

/** One thread unpacks the downloads of all sources, and interleaves them. */
export class Unpacker extends WorkerThread<typeof UNPACK_HANDLERS> {
  constructor() {
    const resourceLimits = { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 128 };
    super({ script: packagePath('dist/fetch/store/unpack/worker.js'), idleMs: 5000, resourceLimits });
  }
}
