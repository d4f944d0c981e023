import { applyRelease } from '../apply/apply-release.ts';
import type { Requeue } from '../host/queue.ts';
import { conclude } from './conclude/conclude.ts';
import { decide } from './decide/decide.ts';
import { retireHelmReleases } from './helm-releases.ts';
import { factsAfterApply, observe } from './observe/observe.ts';
import { persistConclusion, persistDecision } from './persist.ts';
import { publish, publishError, publishFetching, publishStart } from './publish.ts';
import type { Run } from './run.ts';

/**
 * One run over an App. A run never waits for health, a hook or a gate: it does what is due, and returns when the next
 * run is needed. observe/next-release.ts says whether anything has changed, `decide` when that release starts or waits,
 * and `conclude` when its deploy succeeds, fails or is rolled back.
 */
export async function reconcile(run: Run): Promise<Requeue> {
  try {
    // 1. Observe: read the stored state, fetch and render.
    publishFetching(run);
    const observation = await observe(run);
    const { context, facts } = observation;

    // 2. Decide: answer requests, and start a deploy, make it wait, or continue the current one.
    const decision = decide(context.store.record, facts);

    // 3. Persist: save the decision, and a new deploy's render, before anything is applied.
    const request = await persistDecision(run, observation, decision);
    publishStart(run, decision);

    // 4. Apply: run hooks, apply objects and prune, as far as the decision allows.
    const result = request && (await applyRelease(context, request));
    run.signal.throwIfAborted();

    // 5. Conclude: turn the result into the deploy's phase, and save that. A success retires Helm's record.
    const conclusion = conclude(context.store.record, factsAfterApply(observation), decision, result);
    await persistConclusion(observation, decision, conclusion);
    const { helmReleases, dueAt } = await retireHelmReleases(observation, request);

    // 6. Publish: status, Events and metrics.
    for (const report of conclusion.reports) publish(run, { ...report, helmReleases });
    return { ...conclusion.requeue, dueAt: Math.min(conclusion.requeue.dueAt ?? Infinity, dueAt) };
  } catch (error) {
    return publishError(run, error);
  }
}
