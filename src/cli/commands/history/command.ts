import type { Command } from 'commander';
import { outputOption } from '../../flags/options.ts';
import { appCommand, parseDeployNumber } from '../../flags/request.ts';
import type { HistoryFlags } from './run.ts';

export function addHistoryCommand(program: Command): void {
  appCommand(program, 'history', 'shop -n team-a', 'shop 4')
    .description("List an App's deploys, or print the manifests of one")
    .argument('[number]', 'print the manifests of this deploy', parseDeployNumber)
    .option('--show-secrets', 'do not mask secrets in the manifests')
    .addOption(outputOption('print the result as data'))
    .action(async (app: string, number: number | undefined, flags: HistoryFlags) =>
      (await import('./run.ts')).runHistory(app, number, flags),
    );
}
