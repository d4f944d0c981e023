import { ANNOTATION } from '../../api/marks.ts';
import { isPendingPrune } from '../../api/removals.ts';
import type { Pending } from '../../api/status.ts';
import { namesRevision, shortVersion } from '../../api/wording.ts';
import { blockerOf, deployResult, pruneResult, soakHint } from '../request-result.ts';
import { revisionLine } from '../view/facts.ts';
import { progressOfRequest, refuse, type Action, type Proposal } from './action.ts';
import { gateEffects } from './effects.ts';

/** `subject` says what is approved, and `pending` has its changes. */
export const approve: Action<Proposal & { subject: string; pending: Pending }> = {
  name: 'approve',
  plan(app, { revision: reviewed }) {
    const refusal = blockerOf(app);
    if (refusal !== undefined) return { refusal };
    const { pending, friendlyDescription = 'No agent has seen the App yet' } = app.status ?? {};
    if (pending?.reason === 'Soaking') {
      const later = app.spec.approval === 'manual' ? 'and can be approved only then' : 'not for approval';
      return refuse(`${shortVersion(pending)} waits for the soak to end, ${later}${soakHint(app)}`);
    }
    if (pending?.reason !== 'AwaitingApproval') return refuse(`nothing waits for approval. ${friendlyDescription}`);
    const { id, revision, commit, images, summary } = pending;
    const waiting = revisionLine(revision, commit, images);
    if (reviewed !== undefined && reviewed !== id && !namesRevision(reviewed, revision)) {
      return refuse(`what waits for approval is ${waiting}, not ${reviewed}`);
    }
    const isPrune = isPendingPrune(pending);
    const subject = isPrune ? `the removals of ${waiting}` : waiting;
    return {
      title: `Approve ${subject}`,
      effects: [
        `${isPrune ? 'The removals will be carried out' : 'The change will be deployed'}: ${summary}.`,
        'The approval is for this change alone, and for no later one.',
        ...(isPrune ? [] : gateEffects(app, ['windows'])),
      ],
      pinned: { revision: id },
      change: () => ({ annotations: { [ANNOTATION.approve]: id } }),
      subject,
      pending,
    };
  },
  progress: progressOfRequest(
    'approve',
    (app, answered, id) =>
      blockerOf(app) ?? (answered ? (isPendingPrune({ id }) ? pruneResult : deployResult)(app, id) : undefined),
    'another change has been approved meanwhile',
  ),
};
