import { ANNOTATION } from '../../../api/marks.ts';
import { isPendingPrune } from '../../../api/removals.ts';
import { requestOf } from '../../../api/requests.ts';
import { namesRevision, shortVersion } from '../../../api/wording.ts';
import { blockerOf, deployResult, pruneResult, soakHint } from '../../../client/request-result.ts';
import { changeLines } from '../../../client/view/alerts.ts';
import { revisionLine } from '../../../client/view/facts.ts';
import { followRequest, patchApp, printResult } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';
import { oneLine } from '../../output/terminal.ts';

/** `reviewed` is the revision that the user has looked at, in full or as status shows it. */
export function runApprove(reference: string, reviewed: string | undefined, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, async (app, cluster) => {
    const blocker = blockerOf(app);
    if (blocker !== undefined) return printResult(app, blocker, flags);
    const { pending, friendlyDescription = 'No agent has seen the App yet' } = app.status ?? {};
    if (pending?.reason === 'Soaking') {
      const later = app.spec.approval === 'manual' ? 'and can be approved only then' : 'not for approval';
      throw new Error(`${shortVersion(pending)} waits for the soak to end, ${later}${soakHint(app)}`);
    }
    if (pending?.reason !== 'AwaitingApproval') throw new Error(`nothing waits for approval. ${friendlyDescription}`);
    const { id, revision, commit, images, summary } = pending;
    if (reviewed !== undefined && reviewed !== id && !namesRevision(reviewed, revision)) {
      throw new Error(`what waits for approval is ${revisionLine(revision, commit, images)}, not ${reviewed}`);
    }

    const requested = await patchApp(cluster.client, app, { [ANNOTATION.approve]: id });
    const [what, resultOf] = isPendingPrune(pending) ? ['the removals of ', pruneResult] : ['', deployResult];
    console.error(oneLine(`Approved ${what}${revisionLine(revision, commit, images)}: ${summary}`));
    for (const line of changeLines(pending, app.metadata.namespace)) console.error(oneLine(line));
    await followRequest(cluster.client, requested, 'approve', flags, (latest, answered) => {
      if (requestOf(latest, 'approve') !== id) throw new Error('another change has been approved meanwhile');
      return blockerOf(latest) ?? (answered ? resultOf(latest, id) : undefined);
    });
  });
}
