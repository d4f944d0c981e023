import type { App } from '../../api/app.ts';
import { ANNOTATION } from '../../api/marks.ts';
import { recordOf, type Deploy } from '../../api/record.ts';
import { lastDeployIfStillApplied, rollbackTargetOf, whyNoRollbackTarget } from '../../app/history.ts';
import { suggestFor } from '../../host/suggest.ts';
import { accessFailureOf, blockerOf, rollbackResult, whatEndsHold, type RequestResult } from '../request-result.ts';
import { revisionLine } from '../view/facts.ts';
import { progressOfRequest, refuse, type Action, type Proposal, type Refusal } from './action.ts';

/** `subject` names the deploy that the App returns to. */
export const rollback: Action<Proposal & { subject: string }> = {
  name: 'rollback',
  plan(app, { number }) {
    const refusal = rollbackBlockerOf(app);
    if (refusal !== undefined) return { refusal };
    const deploys = recordOf(app)?.deploys ?? [];
    const deploy = deployToReturnTo(app, deploys, number);
    if ('refusal' in deploy) return deploy;
    const [subject, current = deploy] = [describe(app, deploy), deploys[0]];
    const hold = app.spec.paused
      ? 'The App is paused, and stays there until it is resumed.'
      : `The App is then held there. The hold ends when it is resumed, or with ${whatEndsHold(deploy.images)}.`;
    return {
      title: `Roll back to ${subject}`,
      effects: [
        `The stored manifests of deploy ${deploy.number} replace those of ${describe(app, current)}.`,
        ...(deploy.phase === 'Deployed' ? [] : [`Deploy ${deploy.number} did not succeed.`]),
        'Objects that they lack are pruned. Only post-rollback hooks run, and no data is restored.',
        'It waits for no approval and no window.',
        hold,
      ],
      pinned: { number: deploy.number },
      change: (id) => ({ annotations: { [ANNOTATION.rollback]: `${deploy.number}/${id}` } }),
      subject,
    };
  },
  progress: progressOfRequest(
    'rollback',
    (app, answered) => rollbackBlockerOf(app) ?? (answered ? rollbackResult(app) : accessFailureOf(app, 'rollback')),
    'another rollback has been asked for meanwhile',
  ),
};

/** A pause does not block a rollback: a paused App rolls back, and stays there whatever is pushed. */
function rollbackBlockerOf(app: App): RequestResult | undefined {
  return blockerOf({ ...app, spec: { ...app.spec, paused: false } });
}

function describe({ status }: App, { number, revision, images }: Deploy): string {
  const commit = status?.history?.find((entry) => entry.number === number && entry.revision === revision)?.commit;
  return `deploy ${number}: ${revisionLine(revision, commit, images)}`;
}

function deployToReturnTo(app: App, deploys: Deploy[], number: number | undefined): Deploy | Refusal {
  const deploy = number === undefined ? rollbackTargetOf(deploys) : deploys.find((entry) => entry.number === number);
  const untouched = number === undefined ? lastDeployIfStillApplied(app.status ?? {}) : undefined;
  if (untouched !== undefined) {
    const further =
      deploy === undefined ? '' : ` To go back further: ${suggestFor(app, 'rollback', `${deploy.number}`)}`;
    return refuse(`what failed last applied nothing, so deploy ${untouched} is still in place.${further}`);
  }
  if (deploy?.render !== undefined) return deploy;
  const cause = number === undefined ? whyNoRollbackTarget(deploys) : `no render is stored for deploy ${number}`;
  return refuse(`${cause}. See: ${suggestFor(app, 'history')}`);
}
