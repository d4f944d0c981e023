import { healthySoakOf } from '../promotion/verdict.ts';
import type { Gate } from './gate.ts';
import { pendingWait } from './pending.ts';

/**
 * A healthy soak ends before the App takes a newer revision, or a busy branch would keep it from verifying any. A changed
 * spec or Secret and `sync --force` do not wait, and neither does the fix that follows a rollback.
 */
export const soakGate: Gate = (candidate, state, facts) => {
  const [deploy] = state.deploys ?? [];
  if (candidate.isCurrent || healthySoakOf(state, facts) === undefined || deploy?.kind === 'rollback') return undefined;
  if (candidate.versions !== deploy?.versions || state.forced === candidate.id) return undefined;
  return pendingWait('Soaking', candidate);
};
