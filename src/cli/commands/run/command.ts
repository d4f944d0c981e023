import type { Command } from 'commander';
import { outputOption, parseDnsLabel, timeoutOption } from '../../flags/options.ts';
import { appCommand, type FollowFlags } from '../../flags/request.ts';

export function addRunCommand(program: Command): void {
  appCommand(program, 'run', 'shop backup -n team-a')
    .description("Run one of an App's plans, and follow its steps")
    .argument('<plan>', 'the objects marked towline.dev/plan with this name', parseDnsLabel)
    .option('--no-wait', 'request the run, and do not follow it')
    .addOption(timeoutOption('1h'))
    .addOption(outputOption("print the plan's status when it has ended"))
    .action(async (app: string, plan: string, flags: FollowFlags) =>
      (await import('./run.ts')).runPlan(app, plan, flags),
    );
}
