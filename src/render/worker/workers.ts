import { LRUCache } from 'lru-cache';
import { textAt } from '../../api/json.ts';
import { OutOfMemoryError, type MemoryBudget, type WatchJob } from '../../host/memory/budget.ts';
import { packagePath } from '../../host/package.ts';
import { WorkerPool } from '../../host/worker-pool.ts';
import { unwrap } from '../../host/worker-thread.ts';
import type { StepContext } from '../engine.ts';
import {
  timedOut,
  MANIFEST_TIME_MS,
  MIB,
  outOfMemory,
  TEMPLATE_TIME_MS,
  tooLarge,
  WORKER_HEAP_BYTES,
} from '../limits.ts';
import { isQuickToParse, PARSERS } from '../manifests/read.ts';
import { serveFiles } from './file-channel.ts';
import type { TaskKind, TaskRequest, HANDLERS, Task, TaskResponse, TaskResult } from './main.ts';

const QUICK_TIME_MS = 250;
const MAX_QUICK_BYTES = MIB / 2;
const MAX_KNOWN_SLOW = 10_000;

type Pool = WorkerPool<typeof HANDLERS>;
type Caller = Pick<StepContext, 'request' | 'workspace'>;

function createPool(size: number, sizePerOwner: number, idleMs: number): Pool {
  const resourceLimits = { maxOldGenerationSizeMb: WORKER_HEAP_BYTES / MIB, maxYoungGenerationSizeMb: 4 };
  const script = packagePath('dist/render/worker/main.js');
  return new WorkerPool({ script, size, sizePerOwner, idleMs, resourceLimits });
}

/**
 * Runs tasks off the main thread. Nearly all finish within the quick pool's short time limit. The others start again
 * in the slow pool, where they delay only other slow tasks, and where no namespace gets every worker.
 */
export class Workers {
  private readonly quick = createPool(1, 1, 10_000);
  private readonly slow = createPool(3, 2, 500);
  /** Apps whose last task was slow. Their next task skips the quick pool. */
  private readonly knownSlow = new LRUCache<string, true>({ max: MAX_KNOWN_SLOW });

  constructor(private readonly memory: MemoryBudget) {}

  async run<K extends TaskKind>(kind: K, task: Task<K>, caller: Caller): Promise<TaskResult<K>> {
    const { files = [] } = task;
    if (kind in PARSERS && isQuickToParse(files))
      return PARSERS[kind as keyof typeof PARSERS]({ ...task, files }) as TaskResult<K>;
    const { namespace, name } = caller.request.app.metadata;
    const key = `${namespace}/${name}/${kind}`;
    const size = files.reduce((sum, { bytes }) => sum + bytes.length, 0);
    const timeMs = ['manifests', 'generated', 'substitute'].includes(kind) ? MANIFEST_TIME_MS : TEMPLATE_TIME_MS;

    const mayBeQuick = size <= MAX_QUICK_BYTES && !this.knownSlow.has(key);
    let response = mayBeQuick ? await send(this.quick, { kind, task, timeMs: QUICK_TIME_MS }, caller) : undefined;
    if (response === undefined || 'timedOutIn' in response) {
      this.knownSlow.set(key, true);
      response = await this.sendToSlow({ kind, task, timeMs }, caller);
    }
    if ('timedOutIn' in response) throw timedOut(response.timedOutIn, 'rendering', timeMs, 'a loop or a pattern');
    if (response.tookMs < QUICK_TIME_MS) this.knownSlow.delete(key);
    return unwrap(response) as TaskResult<K>;
  }

  async close(): Promise<void> {
    await Promise.all([this.quick.close(), this.slow.close()]);
  }

  /** Only a slow task has the time to take much memory. */
  private async sendToSlow(message: TaskRequest, caller: Caller): Promise<TaskResponse> {
    const { app, signal } = caller.request;
    try {
      return await this.memory.run(app.metadata.namespace ?? '', signal, (watch) =>
        send(this.slow, message, caller, watch),
      );
    } catch (error) {
      throw error instanceof OutOfMemoryError ? outOfMemory(undefined, 'rendering', error) : error;
    }
  }
}

async function send(
  pool: Pool,
  message: TaskRequest,
  { request, workspace }: Caller,
  watch?: WatchJob,
): Promise<TaskResponse> {
  const files = serveFiles((path) => workspace.find(path));
  const owner = request.app.metadata.namespace ?? '';
  try {
    return await pool.call(
      'run',
      { ...message, files },
      { owner, transfer: [files.port], signal: request.signal, watch },
    );
  } catch (error) {
    if (textAt(error, 'code') !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
    throw tooLarge(undefined, `reading the files needs more than ${WORKER_HEAP_BYTES / MIB} MiB of memory`);
  } finally {
    files.port.close();
  }
}
