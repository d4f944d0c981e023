import type { App } from '../../../api/app.ts';
import { Failure } from '../../../api/failure.ts';
import { isPendingPrune } from '../../../api/removals.ts';
import { approve } from '../../../client/actions/approve.ts';
import { comparePending } from '../../../client/pending-diff.ts';
import { changeLines } from '../../../client/view/alerts.ts';
import { suggestFor } from '../../../host/suggest.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { carryOut, printResult } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';
import { oneLine, paintFor } from '../../output/terminal.ts';
import { textOf } from '../diff/text.ts';

type ApproveFlags = FollowFlags & { dryRun?: boolean };

/** `revision` is the one that the user has looked at, in full or as status shows it. */
export function runApprove(reference: string, revision: string | undefined, flags: ApproveFlags): Promise<void> {
  return withApp(reference, flags, (app, { client }) => {
    if (flags.dryRun) return printPending(client, app, revision, flags);
    return carryOut(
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
    );
  });
}

/** Prints the diff of what waits, or else the objects that the status names. */
async function printPending(
  client: KubeClient,
  app: App,
  revision: string | undefined,
  flags: FollowFlags,
): Promise<void> {
  const planned = approve.plan(app, { revision });
  if ('refusal' in planned) return printResult(app, planned.refusal, flags);
  const { subject, pending } = planned;
  const report = isPendingPrune(pending)
    ? undefined
    : await comparePending(client, app, pending.id).catch((error: unknown) => {
        if (!(error instanceof Failure)) throw error;
        console.error(oneLine(`The diff cannot be shown: ${error.details.cause}.`));
      });
  console.log(oneLine(`Waiting for approval: ${subject}: ${pending.summary}`));
  if (report) process.stdout.write(textOf(report, paintFor(process.stdout)));
  else for (const line of changeLines(pending, app.metadata.namespace)) console.log(oneLine(line));
  console.error(`Nothing was approved. To approve this and nothing newer: ${suggestFor(app, 'approve', pending.id)}`);
}
