import type { Command } from 'commander';
import { messageOf } from '../../../api/failure.ts';
import { outputOption, repeated } from '../../flags.ts';
import { printError } from '../../output/terminal.ts';
import type { CheckFlags } from './run.ts';

const ERROR_CODE = 2;
const EXAMPLES = `
The command needs no cluster, writes nothing, and masks Secrets. What only a cluster knows is listed as not checked.
It exits 0 if all is valid, whether or not it changes, 1 for problems and 2 for an error.

Examples:
  towline check .                                   Render every App that the checkout leads to
  towline check . --base origin/main                Also show what merging it would create, change and delete
  towline check clusters/staging --base HEAD        The same for one folder, and for what is not committed yet
  towline check . --base origin/main -o markdown    As a comment for a pull request`;

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .description('Check every App of a checkout, and show what a change does down through all children')
    .argument('[dir]', 'a checkout, or a folder in it', '.')
    .option(
      '--repo <url>',
      "the repository that the checkout stands for (repeatable; default: the checkout's remotes)",
      repeated,
    )
    .option('--base <ref>', 'show the change since the checkout left this branch or commit')
    .option('--sandbox', "also try the change on a throwaway control plane, as each App's account")
    .addOption(outputOption('the format', ['text', 'json', 'markdown', 'github']).default('text'))
    .addHelpText('after', EXAMPLES)
    // Exit code 1 means "there are problems", so errors must not use it.
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : ERROR_CODE))
    .action(async (dir: string, flags: CheckFlags) => {
      process.once('uncaughtException', (error) => (report(error), process.exit()));
      try {
        process.exitCode = (await (await import('./run.ts')).runCheck(dir, flags)) ? 1 : 0;
      } catch (error) {
        report(error);
      }
    });
}

function report(error: unknown): void {
  printError(messageOf(error));
  process.exitCode = ERROR_CODE;
}
