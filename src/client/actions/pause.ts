import type { Action, Proposal } from './action.ts';
import { definitionEffects, parentOf } from './effects.ts';

export const pause: Action<Proposal, never> = {
  name: 'pause',
  plan(app) {
    if (app.spec.paused) return { title: 'Pause', effects: ['The App is already paused.'], pinned: {} };
    const parent = parentOf(app);
    return {
      title: 'Pause',
      effects: [
        'Nothing is deployed and no drift is corrected until the App is resumed. A deploy that is under way finishes.',
        'Its objects keep running, and the Apps that it deploys are not paused.',
        ...(parent ? [`Its parent ${parent} leaves the pause alone.`] : []),
        ...definitionEffects(app, ['paused']),
      ],
      pinned: {},
      change: () => ({ spec: { paused: true } }),
    };
  },
  progress: () => ({ lines: [], result: { result: 'Succeeded', message: 'paused' } }),
};
