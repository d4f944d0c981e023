import type { Command } from 'commander';
import { appCommand, parseDeployNumber, withFollowFlags, type FollowFlags } from '../../flags/request.ts';

export function addRollbackCommand(program: Command): void {
  withFollowFlags(appCommand(program, 'rollback', 'shop -n team-a', 'shop 4'))
    .description('Return to an earlier deploy, and hold there')
    .argument(
      '[number]',
      'the deploy to return to (default: the last success before the current one)',
      parseDeployNumber,
    )
    .action(async (app: string, number: number | undefined, flags: FollowFlags) =>
      (await import('./run.ts')).runRollback(app, number, flags),
    );
}
