import { setImmediate } from 'node:timers/promises';
import { Failure, messageOf } from '../../../api/failure.ts';
import { textAt } from '../../../api/json.ts';
import { Sequence } from '../../../host/concurrency.ts';
import { serve } from '../../../host/worker-thread.ts';
import { cacheFailure } from '../../cache-folder.ts';
import { problem } from '../../problem.ts';
import type { LayersJob } from './archive/layers.ts';
import { type GcJob, collectGarbage } from './gc.ts';
import type { PackJob } from './pack.ts';

/** Each handler loads only its own libraries. */
export const HANDLERS = {
  pack: async (job: PackJob) => interleave((await import('./pack.ts')).unpackPack(job), job.limits.downloadMs),
  layers: async (job: LayersJob) =>
    interleave((await import('./archive/layers.ts')).unpackLayers(job), job.limits.downloadMs),
  gc: (job: GcJob) => interleave(collectGarbage(job), Infinity),
};

/** After this time the other jobs get their turn. */
const TURN_MS = 20;
const sequence = new Sequence();

/** Runs one job at a time, in turns. That bounds memory, and a large repository does not delay a small one. */
async function interleave<T>(steps: Generator<void, T> | AsyncGenerator<void, T>, timeoutMs: number): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  const takeTurn = async (): Promise<IteratorResult<void, T>> => {
    const endsAt = Math.min(deadline, performance.now() + TURN_MS);
    for (;;) {
      const step = await steps.next();
      if (step.done || performance.now() >= endsAt) return step;
    }
  };
  for (;;) {
    const step = await sequence.run(takeTurn);
    if (step.done) return step.value;
    await setImmediate();
    if (performance.now() < deadline) continue;
    const cause = `unpacking took longer than the limit of ${timeoutMs / 1000}s`;
    await steps.throw(problem('Timeout', cause, 'Deploy from a smaller source, or give the agent more CPU.'));
  }
}

serve(HANDLERS, (error, name) => {
  if (error instanceof Failure) return error;
  if (textAt(error, 'syscall') !== undefined) return cacheFailure(error);
  const cause = `the download cannot be unpacked (${messageOf(error).slice(0, 200)})`;
  const hint = name === 'layers' ? 'Publish it again.' : 'If it lasts, run git fsck on the repository.';
  return problem('InvalidDownload', cause, hint);
});
