import type { App } from '../../api/app.ts';
import { ANNOTATION } from '../../api/marks.ts';
import { recordOf, type DeployEntry } from '../../api/record.ts';
import { rollbackTargetOf, untouchedSuccessOf } from '../../app/history.ts';
import { requestOf } from '../../app/status/status.ts';
import { haltOf, rollbackEnding, type RequestResult } from '../../client/endings.ts';
import { revisionLine } from '../../client/view/facts.ts';
import { findApp, withCluster } from '../target.ts';
import { oneLine } from '../terminal.ts';
import { end, followRequest, freshText, steer, type FollowFlags } from './request.ts';

export function runRollback(reference: string, number: number | undefined, flags: FollowFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const app = await findApp(cluster, reference);
    const obstacle = obstacleIn(app);
    if (obstacle !== undefined) return end(app, obstacle, flags);
    const target = targetOf(app, number, `${reference} -n ${cluster.namespace}`);
    const request = `${target.number}/${freshText()}`;
    const asked = await steer(cluster.client, app, { [ANNOTATION.rollback]: request });
    const commit = app.status?.history?.find(
      (entry) => entry.number === target.number && entry.revision === target.revision,
    )?.commit;
    console.error(oneLine(`Returning to deploy ${target.number}: ${revisionLine(target.revision, commit)}`));
    await followRequest(cluster.client, asked, 'rollback', flags, (now, answered) => {
      if (requestOf(now, 'rollback') !== request) throw new Error('another rollback has been asked for meanwhile');
      return obstacleIn(now) ?? (answered ? rollbackEnding(now) : lockoutOf(now));
    });
  });
}

/** A paused App can be rolled back, and then stays there whatever is pushed. */
function obstacleIn(app: App): RequestResult | undefined {
  return haltOf({ ...app, spec: { ...app.spec, paused: false } });
}

/** The agent takes up no request while it cannot act as the App. */
function lockoutOf({ status: { usefulErrorMessage = '' } = {} }: App): RequestResult | undefined {
  if (!usefulErrorMessage.startsWith('access: ')) return undefined;
  return { result: 'Failed', message: `${usefulErrorMessage}\nThe rollback starts once that is mended.` };
}

/** `named` is the App as a command names it. */
function targetOf(app: App, number: number | undefined, named: string): DeployEntry {
  const deploys = recordOf(app)?.deploys ?? [];
  const target =
    number === undefined
      ? rollbackTargetOf(deploys, app.status ?? {})
      : deploys.find((entry) => entry.number === number);
  const untouched = number === undefined ? untouchedSuccessOf(app.status ?? {}) : undefined;
  if (untouched !== undefined) {
    const further = target === undefined ? '' : ` To go back further: towline rollback ${named} ${target.number}`;
    throw new Error(`what failed last applied nothing, so deploy ${untouched} is still in place.${further}`);
  }
  if (target?.render !== undefined) return target;
  const cause =
    number === undefined ? 'no earlier deploy has succeeded and is stored' : `no render is stored for deploy ${number}`;
  throw new Error(`${cause}. See: towline history ${named}`);
}
