import { approvalGate, windowGate } from './change-control.ts';
import { dependencyGate } from './dependencies.ts';
import { orFailedWait, type Gate } from './gate.ts';
import { holdGate } from './hold.ts';
import { promotionGate, unlessPromotedByHand } from './promotion.ts';
import { runningHookGate } from './running-hook.ts';
import { soakGate } from './soak.ts';

/** A release waits at the first of these that stops it. */
const GATES: readonly Gate[] = [
  promotionGate,
  holdGate,
  unlessPromotedByHand(soakGate),
  approvalGate,
  windowGate,
  dependencyGate,
  runningHookGate,
];

export const firstWait: Gate = (candidate, state, facts) => {
  for (const gate of GATES) {
    const wait = orFailedWait(() => gate(candidate, state, facts));
    if (wait !== undefined) return wait;
  }
  return undefined;
};
