// Runs on a thread of its own, because a tool can take hundreds of megabytes while the main thread is busy.
import { openSync, readSync, closeSync } from 'node:fs';
import { asFailure } from '../../api/failure.ts';
import { attempt } from '../attempt.ts';
import { serve } from '../worker-thread.ts';
import { jobToStop, type JobUsage, type MemoryLimits } from './pressure.ts';

const INTERVAL_MS = 10;

export interface WatchRequest {
  id: number;
  /** Undefined for a job on a worker thread. */
  pid: number | undefined;
  hasPriority: boolean;
  limits: MemoryLimits;
}

/** Why a job was stopped. */
export interface Stop {
  bytes: number;
  isAlone: boolean;
}

interface Job extends WatchRequest, JobUsage {
  processBytesAtStart: number;
  /** The tool's open `/proc/PID/status`, which never describes a later process of the same id. */
  status: number | undefined;
  settle(stop?: Stop): void;
}

const jobs = new Map<number, Job>();
const buffer = Buffer.alloc(4096);
let processBytes = 0;
let timer: NodeJS.Timeout | undefined;

export const HANDLERS = {
  ready: async (): Promise<void> => undefined,

  /** Resolves when the job is stopped, or with undefined at `forget`. Its caller has to stop a thread. */
  watch: (request: WatchRequest): Promise<Stop | undefined> =>
    new Promise((settle) => {
      const isThread = request.pid === undefined;
      const usage = { bytes: 0, isThread, isStopped: false, processBytesAtStart: readProcessBytes() };
      jobs.set(request.id, { ...request, ...usage, status: undefined, settle });
      timer ??= setInterval(check, INTERVAL_MS);
    }),

  async forget(id: number): Promise<void> {
    const job = jobs.get(id);
    jobs.delete(id);
    job?.settle();
    if (job?.status !== undefined) closeSync(job.status);
    if (jobs.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  },
};

function check(): void {
  const now = readProcessBytes();
  const all = [...jobs.values()];
  for (const job of all) job.bytes = job.isThread ? Math.max(0, now - job.processBytesAtStart) : readToolBytes(job);
  const limits = all.at(-1)?.limits;
  const { job, isAlone = false } = (limits && jobToStop(all, now, limits)) ?? {};
  if (job === undefined) return;
  const { pid, bytes } = job;
  job.isStopped = true;
  job.settle({ bytes, isAlone });
  if (pid !== undefined) attempt(() => process.kill(pid, 'SIGKILL'));
}

/** The last reading stands in while the process has no file descriptor to spare. */
function readProcessBytes(): number {
  return (processBytes = attempt(() => process.memoryUsage.rss()) ?? processBytes);
}

/** Zero for a tool that has ended, and on a system without `/proc`. */
function readToolBytes(job: Job): number {
  const status = attempt(() => {
    job.status ??= openSync(`/proc/${job.pid}/status`, 'r');
    return buffer.toString('latin1', 0, readSync(job.status, buffer, 0, buffer.length, 0));
  });
  return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(status ?? '')?.[1] ?? 0);
}

serve(HANDLERS, (error) => asFailure(error, 'render'));
