import { messageOf } from '../../../../api/failure.ts';
import { printError } from '../../../output/terminal.ts';

const INTERRUPTED = 130;

/** Adds `state`, what a step leaves behind if it does not end, to Ctrl-C and to each error that `leavesIt`. */
export async function ifStoppedHalfway<T>(
  state: string,
  step: () => Promise<T>,
  leavesIt: (error: unknown) => boolean = () => true,
): Promise<T> {
  const interrupt = (): void => {
    printError(`interrupted. ${state}`);
    process.exit(INTERRUPTED);
  };
  process.once('SIGINT', interrupt);
  try {
    return await step();
  } catch (error) {
    throw leavesIt(error) ? new Error(`${messageOf(error)}\n${state}`) : error;
  } finally {
    process.off('SIGINT', interrupt);
  }
}
