import type { Command } from 'commander';
import { messageOf } from '../../../api/failure.ts';
import { outputOption, repeated } from '../../flags.ts';
import { printError } from '../../output/terminal.ts';
import type { HealthFlags } from './run.ts';

const ERROR_CODE = 2;
const EXAMPLES = `
The command contacts no cluster. HealthRules among the files are used as rules, and are not judged.
It exits 0 if every object is healthy, 1 if not and 2 for an error.

Examples:
  towline health -f saved.yaml                            Judge saved objects as the agent would
  towline health -f rule.yaml -f widget.yaml              Try a HealthRule
  kubectl get gateways -A -o yaml | towline health -f -   Judge what a cluster holds`;

export function addHealthCommand(program: Command): void {
  program
    .command('health')
    .description('Judge the health of saved objects, or try a HealthRule on them')
    .requiredOption(
      '-f, --filename <file>',
      'objects with their status, and HealthRules; - is standard input (repeatable)',
      repeated,
    )
    .addOption(outputOption('the format', ['text', 'json', 'yaml']).default('text'))
    .addHelpText('after', EXAMPLES)
    // Exit code 1 means "not healthy", so errors must not use it.
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : ERROR_CODE))
    .action(async (flags: HealthFlags) => {
      try {
        process.exitCode = (await (await import('./run.ts')).runHealth(flags)) ? 0 : 1;
      } catch (error) {
        printError(messageOf(error));
        process.exitCode = ERROR_CODE;
      }
    });
}
