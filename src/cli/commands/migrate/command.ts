import { Option, type Command } from 'commander';
import { repeated } from '../../flags/options.ts';
import type { MigrateFlags } from './run.ts';

const EXAMPLES = `
It asks no cluster. The Apps go to standard output, and what did not carry over to standard error.
An App that might deploy something else than the old tool did is paused. It exits 1 if one could not be made.

Examples:
  towline migrate -f application.yaml > app.yaml
  kubectl get kustomizations,gitrepositories -A -o yaml | towline migrate -f - > apps.yaml`;

export function addMigrateCommand(program: Command): void {
  program
    .command('migrate')
    .description('Turn the objects of kapp-controller, Flux or Argo CD into Apps')
    .requiredOption(
      '-f, --filename <file>',
      'kapp-controller Apps, Flux Kustomizations with their GitRepositories, or Argo CD Applications; - is standard input (repeatable)',
      repeated,
    )
    .option('-n, --namespace <name>', 'for objects that name none')
    .option('--service-account <name>', 'for objects that name no account', 'deployer')
    .addOption(new Option('-o, --output <format>', 'the format').choices(['yaml', 'json']).default('yaml'))
    .addHelpText('after', EXAMPLES)
    .action(async (flags: MigrateFlags) => (await import('./run.ts')).runMigrate(flags));
}
