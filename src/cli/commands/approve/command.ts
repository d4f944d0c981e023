import type { Command } from 'commander';
import { appCommand, withFollowFlags, type FollowFlags } from '../../flags/request.ts';

export function addApproveCommand(program: Command): void {
  withFollowFlags(appCommand(program, 'approve', 'shop -n team-a', 'shop 3f2a9c1'))
    .description('Deploy the change that waits for approval')
    .argument('[revision]', 'approve only if this is the revision that waits')
    .action(async (app: string, revision: string | undefined, flags: FollowFlags) =>
      (await import('./run.ts')).runApprove(app, revision, flags),
    );
}
