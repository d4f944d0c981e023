// Loaded into the agent. Logs the CPU time that the main thread spends between two turns of its event loop, which
// unlike the time on the clock does not depend on what else the machine runs.
import { openSync, readSync, writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

const INTERVAL_MS = 2;
const LOGGED_FROM_MS = 20;

if (isMainThread) {
  // The first field is the thread's time on a CPU, in nanoseconds.
  const file = openSync('/proc/thread-self/schedstat', 'r');
  const buffer = Buffer.alloc(64);
  const cpuMs = () => parseInt(buffer.toString('latin1', 0, readSync(file, buffer, 0, buffer.length, 0)), 10) / 1e6;
  let last = { cpuMs: cpuMs(), clock: process.hrtime.bigint() };
  setInterval(() => {
    const now = { cpuMs: cpuMs(), clock: process.hrtime.bigint() };
    const ms = Math.round(now.cpuMs - last.cpuMs);
    // The times are in microseconds, as in a CPU profile.
    if (ms >= LOGGED_FROM_MS) writeSync(2, `stall ${ms} from ${last.clock / 1000n} to ${now.clock / 1000n}\n`);
    last = now;
  }, INTERVAL_MS).unref();
}
