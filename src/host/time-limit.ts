import { createContext, Script } from 'node:vm';

const TIME_LIMIT_MS = 250;

/** Node can put a time limit only on a script, so this script calls the work. */
const limited = { script: new Script('work()'), context: createContext({ work: undefined }) };

export class TooSlowError extends Error {
  override readonly name = 'TooSlowError';
}

/** Stops a loop, a regular expression or WebAssembly that runs too long, without ending the thread. */
export function withinTimeLimit<T>(work: () => T, timeout = TIME_LIMIT_MS): T {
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
