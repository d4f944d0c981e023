import type { Command } from 'commander';
import { outputOption } from '../../flags/options.ts';
import { appCommand, type OutputFlags } from '../../flags/request.ts';

export function addResumeCommand(program: Command): void {
  appCommand(program, 'resume', 'shop -n team-a')
    .description('End a pause, and the hold of a rollback')
    .addOption(outputOption('print the App'))
    .action(async (app: string, flags: OutputFlags) => (await import('./run.ts')).runResume(app, flags));
}
