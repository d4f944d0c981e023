import { packagePath } from '../../../host/package.ts';
import { WorkerThread } from '../../../host/worker-thread.ts';
import type { HANDLERS } from './worker.ts';

/** One thread unpacks the downloads of all sources, and interleaves them. */
export class Unpacker extends WorkerThread<typeof HANDLERS> {
  constructor() {
    const resourceLimits = { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 128 };
    super({ script: packagePath('dist/fetch/store/unpack/worker.js'), idleMs: 5000, resourceLimits });
  }
}
