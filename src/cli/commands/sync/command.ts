import type { Command } from 'commander';
import { appCommand, withFollowFlags } from '../../flags/request.ts';
import type { SyncFlags } from './run.ts';

export function addSyncCommand(program: Command): void {
  withFollowFlags(appCommand(program, 'sync', 'shop -n team-a', 'shop --force'))
    .description("Fetch an App's sources now, and follow the deploy")
    .option('--force', 'deploy even if the windows are closed, and correct drift that is only reported')
    .action(async (app: string, flags: SyncFlags) => (await import('./run.ts')).runSync(app, flags));
}
