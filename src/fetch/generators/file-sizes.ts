import { describeBytes } from '../limits.ts';
import { invalid } from '../problem.ts';

/** About as much as an App can hold. */
const MAX_FILE_SIZE = 2 ** 20;
/** As much as all of an App's values may take. */
const MAX_TOTAL_SIZE = 8 * 2 ** 20;

/** Enforces the limits of one `files` entry, for each file and for their sum. */
export class SizeCheck {
  private total = 0;

  add(path: string, size: number): void {
    if (size > MAX_FILE_SIZE) {
      const cause = `the content is larger than the limit of ${describeBytes(MAX_FILE_SIZE)}`;
      throw invalid('LimitExceeded', cause, 'Split the file, or exclude it in match.', path);
    }
    if ((this.total += size) > MAX_TOTAL_SIZE) {
      const cause = `the files add up to more than the limit of ${describeBytes(MAX_TOTAL_SIZE)}`;
      throw invalid('LimitExceeded', cause, 'Narrow the globs, or split the App into several.', 'match');
    }
  }
}
