import type { Command } from 'commander';
import { outputOption } from '../../flags/options.ts';
import { appCommand, type OutputFlags } from '../../flags/request.ts';

export function addPauseCommand(program: Command): void {
  appCommand(program, 'pause', 'shop -n team-a')
    .description('Stop deploying an App and correcting its drift')
    .addOption(outputOption('print the App'))
    .action(async (app: string, flags: OutputFlags) => (await import('./run.ts')).runPause(app, flags));
}
