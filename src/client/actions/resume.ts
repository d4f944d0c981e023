import type { App } from '../../api/app.ts';
import { ANNOTATION } from '../../api/marks.ts';
import { shortVersion } from '../../api/wording.ts';
import type { Action, Proposal } from './action.ts';
import { definitionEffects, gateEffects, parentOf } from './effects.ts';

/** The fields that keep the App from deploying until it is resumed. */
export function stopsOf({ spec }: App): string[] {
  return (['paused', 'canceled'] as const).filter((field) => spec[field]);
}

export const resume: Action<Proposal, never> = {
  name: 'resume',
  plan(app) {
    const stopped = stopsOf(app);
    const [hold, parent] = [app.status?.hold, parentOf(app)];
    const heldBack = hold && shortVersion({ revision: hold.heldBack, images: hold.images });
    const effects = [
      stopped.length > 0 && `The App is no longer ${stopped.join(' or ')}: it deploys and corrects drift again.`,
      hold && `The hold at ${shortVersion(hold)} ends, and ${heldBack}, or what is newer, is deployed.`,
      hold?.reason === 'RollbackOnFailure' && `${heldBack} has failed before.`,
      stopped.length === 0 && !hold && 'The App is neither paused nor held.',
      ...gateEffects(app, ['approval', 'windows']),
      stopped.length > 0 &&
        parent &&
        `If its parent ${parent} sets ${stopped[0]}, it does so again when the App's manifest changes.`,
      ...definitionEffects(app, stopped),
    ];
    return {
      title: 'Resume',
      effects: effects.filter((effect) => typeof effect === 'string'),
      pinned: {},
      change: (id) => ({
        // Withdraw a rollback request that the agent has not seen yet, or it would take effect after the resume.
        annotations: { [ANNOTATION.resume]: id, [ANNOTATION.rollback]: null },
        // Remove the fields instead of setting them to false, so that a parent App can manage them again.
        spec: Object.fromEntries(stopped.map((field) => [field, null])),
      }),
    };
  },
  progress: () => ({ lines: [], result: { result: 'Succeeded', message: 'resumed' } }),
};
