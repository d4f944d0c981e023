import { Failure } from '../../api/failure.ts';
import type { Facts } from '../decide/facts.ts';
import type { Stage } from '../promotion/stages.ts';
import { isPromotedByHand, lacksPin } from '../promotion/state.ts';
import { promotionWaitOf } from '../promotion/status.ts';
import { refuseCycle } from './cycles.ts';
import { orFailedWait, type Gate, type Wait } from './gate.ts';

/** The fetch is pinned to what the Apps in `promotion.from` have verified, so only a mistake in that list stops a release. */
export const promotionGate: Gate = (_candidate, _state, facts) => waitForPromotion(facts);

export function waitForPromotion(facts: Facts): Wait | undefined {
  return orFailedWait(() => {
    if (facts.promotion === undefined) return undefined;
    refuseCycle(facts.app, facts.findApp);
    for (const [index, stage] of facts.promotion.stages.entries()) checkStage(stage, `spec.promotion.from[${index}]`);
    if (!lacksPin(facts)) return undefined;
    const message = promotionWaitOf(facts) ?? 'waiting for a revision that all Apps in promotion.from have verified';
    return { reason: 'AwaitingPromotion', message };
  });
}

/** The same gate, but open for a release that `towline promote` asked for. */
export function unlessPromotedByHand(gate: Gate): Gate {
  return (candidate, state, facts) => (isPromotedByHand(facts) ? undefined : gate(candidate, state, facts));
}

function checkStage({ name, namespace, cluster, waitsForThisApp, hasNoCommonSource }: Stage, where: string): void {
  if (waitsForThisApp) {
    const cause = `this App and the App ${namespace}/${name} in ${cluster} wait for each other`;
    const hint = 'Remove one of the two promotion.from entries.';
    throw new Failure({ stage: 'dependencies', reason: 'PromotionCycle', where, cause, hint });
  }
  if (hasNoCommonSource) {
    const cause = `the App ${name} has no git repository, image or chart in common with this one`;
    const hint = 'Name an App that deploys the same source, or use dependsOn.';
    throw new Failure({ stage: 'dependencies', reason: 'NoCommonSource', where, cause, hint });
  }
}
