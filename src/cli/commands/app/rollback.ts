import type { App } from '../../../api/app.ts';
import { ANNOTATION } from '../../../api/marks.ts';
import { recordOf, type Deploy } from '../../../api/record.ts';
import { requestOf } from '../../../api/requests.ts';
import { rollbackTargetOf, lastDeployIfStillApplied, whyNoRollbackTarget } from '../../../app/history.ts';
import { accessFailureOf, blockerOf, rollbackResult, type RequestResult } from '../../../client/request-result.ts';
import { revisionLine } from '../../../client/view/facts.ts';
import { followRequest, newRequestId, patchApp, printResult } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';
import { oneLine } from '../../output/terminal.ts';

export function runRollback(reference: string, number: number | undefined, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, async (app, cluster) => {
    const blocker = rollbackBlockerOf(app);
    if (blocker !== undefined) return printResult(app, blocker, flags);
    const target = targetOf(app, number, `${reference} -n ${cluster.namespace}`);
    const request = `${target.number}/${newRequestId()}`;
    const requested = await patchApp(cluster.client, app, { [ANNOTATION.rollback]: request });
    const commit = app.status?.history?.find(
      (entry) => entry.number === target.number && entry.revision === target.revision,
    )?.commit;
    console.error(
      oneLine(`Returning to deploy ${target.number}: ${revisionLine(target.revision, commit, target.images)}`),
    );
    await followRequest(cluster.client, requested, 'rollback', flags, (latest, answered) => {
      if (requestOf(latest, 'rollback') !== request) throw new Error('another rollback has been asked for meanwhile');
      return rollbackBlockerOf(latest) ?? (answered ? rollbackResult(latest) : accessFailureOf(latest, 'rollback'));
    });
  });
}

/** A pause does not block a rollback: a paused App rolls back, and stays there whatever is pushed. */
function rollbackBlockerOf(app: App): RequestResult | undefined {
  return blockerOf({ ...app, spec: { ...app.spec, paused: false } });
}

/** `appArguments` names the App in the commands that the errors suggest. */
function targetOf(app: App, number: number | undefined, appArguments: string): Deploy {
  const deploys = recordOf(app)?.deploys ?? [];
  const target = number === undefined ? rollbackTargetOf(deploys) : deploys.find((entry) => entry.number === number);
  const untouched = number === undefined ? lastDeployIfStillApplied(app.status ?? {}) : undefined;
  if (untouched !== undefined) {
    const further =
      target === undefined ? '' : ` To go back further: towline rollback ${appArguments} ${target.number}`;
    throw new Error(`what failed last applied nothing, so deploy ${untouched} is still in place.${further}`);
  }
  if (target?.render !== undefined) return target;
  const cause = number === undefined ? whyNoRollbackTarget(deploys) : `no render is stored for deploy ${number}`;
  throw new Error(`${cause}. See: towline history ${appArguments}`);
}
