import type { App } from '../../api/app.ts';
import { ANNOTATION, FORCE_PREFIX } from '../../api/marks.ts';
import { shortVersion } from '../../api/wording.ts';
import { blockerOf, syncResult } from '../request-result.ts';
import { progressOfRequest, type Action } from './action.ts';
import { gateEffects } from './effects.ts';

export const sync: Action = {
  name: 'sync',
  plan(app, { force = false }) {
    const refusal = blockerOf(app);
    if (refusal !== undefined) return { refusal };
    const newest = app.spec.promotion?.from?.length ? 'revision that the earlier stages have verified' : 'revision';
    return {
      title: force ? 'Force a sync' : 'Sync now',
      effects: [
        `The sources are fetched now, the newest ${newest} is deployed, and every object is checked.`,
        ...(force ? forceEffects(app) : []),
        ...gateEffects(app, force ? ['hold', 'approval'] : ['hold', 'approval', 'windows', 'soak']),
      ],
      pinned: { force },
      change: (id) => ({ annotations: { [ANNOTATION.sync]: (force ? FORCE_PREFIX : '') + id } }),
    };
  },
  progress: progressOfRequest('sync', (app, answered) => blockerOf(app) ?? (answered ? syncResult(app) : undefined)),
};

function forceEffects({ spec, status: { verification, drifted } = {} }: App): string[] {
  const soaking = verification?.state === 'Soaking' ? verification : undefined;
  return [
    spec.windows?.length && 'The change that it finds is deployed even if the windows are closed.',
    soaking && `If a change waits for the soak, the soak ends and ${shortVersion(soaking)} stays unverified.`,
    drifted?.length && 'Drift that is only reported is corrected, once.',
  ].filter((effect) => typeof effect === 'string');
}
