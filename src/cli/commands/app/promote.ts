import { promote } from '../../../client/actions/promote.ts';
import { carryOut } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';

export function runPromote(reference: string, revision: string | undefined, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, (app, { client }) =>
    carryOut(client, app, { action: promote, args: { revision } }, flags),
  );
}
