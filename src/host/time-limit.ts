import { createContext, Script } from 'node:vm';

const CPU_LIMIT_MS = 250;

/** Node can put a time limit only on a script, so this script calls the work. */
const limited = { script: new Script('work()'), context: createContext({ work: undefined }) };

export class TooSlowError extends Error {
  override readonly name = 'TooSlowError';
}

/** Stops a loop, a regular expression or WebAssembly that runs too long, without ending the thread. */
export function withinTimeLimit<T>(work: () => T, timeout: number): T {
  limited.context.work = work;
  try {
    return limited.script.runInContext(limited.context, { timeout, displayErrors: false }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new TooSlowError(`it takes longer than ${timeout} ms`);
  } finally {
    limited.context.work = undefined;
  }
}

/** For work that can be repeated. In a throttled pod the time can pass with little CPU, and the work then starts again. */
export function withinCpuLimit<T>(work: () => T): T {
  const start = process.cpuUsage();
  for (;;) {
    try {
      return withinTimeLimit(work, CPU_LIMIT_MS);
    } catch (error) {
      const { user, system } = process.cpuUsage(start);
      if (!(error instanceof TooSlowError) || (user + system) / 1000 > 0.8 * CPU_LIMIT_MS) throw error;
    }
  }
}
