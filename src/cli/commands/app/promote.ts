import { ANNOTATION } from '../../../api/marks.ts';
import { promoteRequest } from '../../../api/promotion.ts';
import { requestOf } from '../../../api/requests.ts';
import { accessFailureOf, blockerOf, promoteResult } from '../../../client/request-result.ts';
import { followRequest, newRequestId, patchApp, printResult } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';

/** The agent resolves `revision`, since it has the login to the App's sources. */
export async function runPromote(reference: string, revision: string | undefined, flags: FollowFlags): Promise<void> {
  // An unset variable in a pipeline must not promote the newest revision.
  if (revision?.trim() === '') throw new Error('the revision is empty. Name one, or leave it out for the newest');
  await withApp(reference, flags, async (app, cluster) => {
    if (!app.spec.promotion?.from?.length) {
      const sync = `towline sync ${reference} -n ${cluster.namespace}`;
      throw new Error(`the App has no promotion.from, so it waits for no other App. To deploy now: ${sync}`);
    }
    const blocker = blockerOf(app);
    if (blocker !== undefined) return printResult(app, blocker, flags);
    const requested = await patchApp(cluster.client, app, {
      [ANNOTATION.promote]: promoteRequest(newRequestId(), revision),
    });
    await followRequest(cluster.client, requested, 'promote', flags, (latest, answered) => {
      if (requestOf(latest, 'promote') !== requestOf(requested, 'promote')) {
        throw new Error('another promotion has been asked for meanwhile');
      }
      return blockerOf(latest) ?? (answered ? promoteResult(latest) : accessFailureOf(latest, 'promotion'));
    });
  });
}
