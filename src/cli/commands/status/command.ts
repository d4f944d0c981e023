import type { Command } from 'commander';
import { lazy, outputOption, wholeNumberBetween, withNamespaceFlags } from '../../flags.ts';

const EXAMPLES = `
Examples:
  towline status shop -n team-a     Why it fails, what it runs, and what happened
  towline status myapp/app1         The same for an instance of a definition
  towline status shop -o json       The same as data`;

export function addStatusCommand(program: Command): void {
  withNamespaceFlags(program.command('status'))
    .description("Show an App's failure, revision, objects and Events")
    .argument('<app>', 'the name of an App, or KIND/NAME for an instance')
    .option('--events <count>', 'how many of the newest Events to show', wholeNumberBetween(0, 100), 15)
    .addOption(outputOption('print the status as data'))
    .addHelpText('after', EXAMPLES)
    .action(lazy(async () => (await import('./run.ts')).runStatus));
}
