import type { Command } from 'commander';
import { durationBetween, lazy, wholeNumberBetween, withNamespaceFlags } from '../../flags.ts';

const HELP = `
Lines go to stdout, each after its pod. What is said about a log goes to stderr.

Examples:
  towline logs shop --tail 20          The end of each log of its pods, hooks and plans
  towline logs shop -f --since 5m      The last five minutes, and then each new line
  towline logs shop --previous         What its containers wrote before they restarted
  towline logs shop job/migrate        The output of one hook`;

export function addLogsCommand(program: Command): void {
  const command = program
    .command('logs')
    .description("Print the logs of an App's pods, hooks and plans")
    .argument('<app>', 'the name of an App, or KIND/NAME for an instance')
    .argument('[object]', 'only the pods of this object, as KIND/NAME')
    .option('-f, --follow', 'keep running, through restarts and new pods')
    .option('-p, --previous', 'the run before the last restart of each container')
    .option('--since <duration>', 'only lines newer than this, such as 5m', durationBetween('1s', '8760h'))
    .option('--tail <lines>', 'only this many of the last lines of each container', wholeNumberBetween(0, 1e9))
    .option('-c, --container <name>', 'only containers of this name')
    .option('--timestamps', 'print the time of each line')
    .option('--allow-unmasked', 'also print the logs that may quote a secret which cannot be masked');
  withNamespaceFlags(command)
    .addHelpText('after', HELP)
    .action(lazy(async () => (await import('./run.ts')).runLogs));
}
