const MIB = 2 ** 20;

/** The limit that `deploy/` gives the agent's container. */
export const DEFAULT_MEMORY_LIMIT = 1024 * MIB;

/** Left unused, for what jobs allocate between two readings and for the kernel's own needs. */
const RESERVE = 0.1;
/** Stopping a smaller job would free little. helm takes about 45 MiB to start. */
const SMALL_BYTES = 64 * MIB;
/** Jobs get this much even if the process itself has outgrown the assumed limit, as far as the container allows. */
const LEAST_ROOM_BYTES = 256 * MIB;

export interface MemoryLimits {
  /** What the kernel enforces. Infinity if it enforces nothing. */
  container: number;
  /** What Towline keeps to where the container allows more. */
  assumed: number;
}

export interface JobUsage {
  /** The resident memory of a tool. For a thread, how much the process has grown since the job began. */
  bytes: number;
  isThread: boolean;
  /** The job was stopped once, and the others now give way to it. */
  hasPriority: boolean;
  /** The job was stopped, and its memory is about to be free. */
  isStopped: boolean;
}

/** The job to stop, if memory is short. `isAlone` says that no other job's memory is to blame. */
export function jobToStop<J extends JobUsage>(
  jobs: readonly J[],
  processBytes: number,
  { container, assumed }: MemoryLimits,
): { job: J; isAlone: boolean } | undefined {
  const running = jobs.filter(({ isStopped }) => !isStopped);
  const total = processBytes - threadBytes(jobs.filter(({ isStopped }) => isStopped)) + toolBytes(running);
  const isOverAssumed = total > assumed * (1 - RESERVE) && toolBytes(running) + threadBytes(running) > LEAST_ROOM_BYTES;
  if (!isOverAssumed && total <= container * (1 - RESERVE)) return undefined;
  const [job, other] = running
    .filter(({ bytes }) => bytes > SMALL_BYTES)
    .sort((a, b) => Number(a.hasPriority) - Number(b.hasPriority) || b.bytes - a.bytes);
  return job && { job, isAlone: other === undefined };
}

function toolBytes(jobs: readonly JobUsage[]): number {
  return jobs.reduce((sum, { bytes, isThread }) => sum + (isThread ? 0 : bytes), 0);
}

/** Threads share one process, so the growth that each has seen includes that of the later ones. */
function threadBytes(jobs: readonly JobUsage[]): number {
  return jobs.reduce((most, { bytes, isThread }) => Math.max(most, isThread ? bytes : 0), 0);
}
