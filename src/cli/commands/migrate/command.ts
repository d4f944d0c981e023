import type { Command } from 'commander';
import { lazy, outputOption, repeated } from '../../flags.ts';

const EXAMPLES = `
No cluster is contacted. The Apps go to standard output, and what did not carry over to standard error.
An App that might deploy something other than the old tool did is paused.
The exit code is 1 if an object could not be converted.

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
    .addOption(outputOption('the format').default('yaml'))
    .addHelpText('after', EXAMPLES)
    .action(lazy(async () => (await import('./run.ts')).runMigrate));
}
