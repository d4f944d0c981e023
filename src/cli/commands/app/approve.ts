import { approve } from '../../../client/actions/approve.ts';
import { changeLines } from '../../../client/view/alerts.ts';
import { carryOut } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';

/** `revision` is the one that the user has looked at, in full or as status shows it. */
export function runApprove(reference: string, revision: string | undefined, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, (app, { client }) =>
    carryOut(
      client,
      app,
      {
        action: approve,
        args: { revision },
        announce: ({ subject, pending }) => [
          `Approved ${subject}: ${pending.summary}`,
          ...changeLines(pending, app.metadata.namespace),
        ],
      },
      flags,
    ),
  );
}
