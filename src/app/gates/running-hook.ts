import type { ReleaseState } from '../../api/record.ts';
import { shortRevision } from '../../api/wording.ts';
import { deadlineOf } from '../decide/deploys.ts';
import type { Facts } from '../decide/facts.ts';
import type { Gate, Wait } from './gate.ts';

/** A pod that cannot start changes nothing that the agent watches, so the hook is polled. */
const POLL_MS = 2000;

/** A release waits for a running hook of the deploy before it, such as a migration, until that deploy's timeout. */
export const runningHookGate: Gate = (candidate, state, facts) =>
  candidate.isCurrent ? undefined : waitForRunningHook(shortRevision(candidate.revision), state, facts);

export function waitForRunningHook(
  who: string,
  { deploys: [deploy] = [] }: ReleaseState,
  facts: Facts,
): Wait | undefined {
  const { runningHook, now } = facts;
  if (deploy === undefined || runningHook === undefined || now >= deadlineOf(deploy, facts)) return undefined;
  const message = `${who} waits for the hook ${runningHook} to end`;
  return { reason: 'HookRunning', message, retryAt: now + POLL_MS };
}
