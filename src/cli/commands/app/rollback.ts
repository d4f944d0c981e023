import { rollback } from '../../../client/actions/rollback.ts';
import { carryOut } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';

export function runRollback(reference: string, number: number | undefined, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, (app, { client }) =>
    carryOut(
      client,
      app,
      {
        action: rollback,
        args: { number },
        announce: ({ subject }) => [`Returning to ${subject}`],
      },
      flags,
    ),
  );
}
