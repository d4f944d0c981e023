import { ANNOTATION } from '../../api/marks.ts';
import { promoteRequest } from '../../api/promotion.ts';
import { shortRevision } from '../../api/wording.ts';
import { suggestFor } from '../../host/suggest.ts';
import { accessFailureOf, blockerOf, promoteResult } from '../request-result.ts';
import { progressOfRequest, refuse, type Action } from './action.ts';
import { gateEffects } from './effects.ts';

/** The agent resolves the revision, since it has the login to the App's sources. */
export const promote: Action = {
  name: 'promote',
  plan(app, { revision }) {
    // An unset variable in a pipeline must not promote the newest revision.
    if (revision?.trim() === '') return refuse('the revision is empty. Name one, or leave it out for the newest');
    if (!app.spec.promotion?.from?.length) {
      return refuse(
        `the App has no promotion.from, so it waits for no other App. To deploy now: ${suggestFor(app, 'sync')}`,
      );
    }
    const refusal = blockerOf(app);
    if (refusal !== undefined) return { refusal };
    const subject = revision === undefined ? 'the newest revision' : shortRevision(revision);
    const applied = app.status?.appliedRevision;
    return {
      title: `Promote ${subject}`,
      effects: [
        `The App deploys ${subject}${applied ? ` in place of ${shortRevision(applied)}` : ''}, whether or not the earlier stages have verified it.`,
        'This holds for that one revision, and the history marks the deploy as promoted by hand.',
        ...gateEffects(app, ['hold', 'approval', 'windows']),
      ],
      pinned: { revision },
      change: (id) => ({ annotations: { [ANNOTATION.promote]: promoteRequest(id, revision) } }),
    };
  },
  progress: progressOfRequest(
    'promote',
    (app, answered) => blockerOf(app) ?? (answered ? promoteResult(app) : accessFailureOf(app, 'promotion')),
    'another promotion has been asked for meanwhile',
  ),
};
