import type { Command } from 'commander';
import { lazy, wholeNumberBetween, withClusterFlags } from '../../flags.ts';

const HELP = `
The page is on 127.0.0.1 and has no login, so every user of this machine can open it while it runs.

Examples:
  towline ui                         All Apps that you may read
  towline ui -n team-a --port 8080   The Apps of one namespace, at a fixed address`;

export function addUiCommand(program: Command): void {
  withClusterFlags(program.command('ui'))
    .description('Serve a live, read-only page of your Apps')
    .option('-n, --namespace <name>', "show only this namespace (default: all if you may, else the context's)")
    .option('--port <port>', 'the port to listen on (default: a free one)', wholeNumberBetween(0, 65_535))
    .addHelpText('after', HELP)
    .action(lazy(async () => (await import('./run.ts')).runUi));
}
