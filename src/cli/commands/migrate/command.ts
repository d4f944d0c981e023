import { Option, type Command } from 'commander';
import { lazy, outputOption, repeated } from '../../flags.ts';

const EXAMPLES = `
No cluster is contacted. An App that might deploy something other than the old tool did is paused.

With a folder, it follows the roots of Flux, Argo CD or kapp-controller in that checkout. It writes Apps, their
accounts and a script that copies their Secrets to --out, and reports on each object. No other file is changed.
The exit code is 1 unless every object is converted.

With -f, the Apps go to standard output, and what did not carry over to standard error.
The exit code is 1 if an object could not be converted.

Examples:
  towline migrate . --out towline
  towline migrate -f application.yaml > app.yaml
  kubectl get kustomizations,gitrepositories -A -o yaml | towline migrate -f - > apps.yaml`;

export function addMigrateCommand(program: Command): void {
  const ofFiles = (option: Option): Option => option.conflicts(['out', 'repo']);
  program
    .command('migrate')
    .description('Turn a repository or the objects of Flux, Argo CD or kapp-controller into Apps')
    .argument('[dir]', 'a checkout, or the folder in it that holds the roots')
    .option('--out <dir>', 'where to write the tree')
    .option('--repo <url>', 'the URL that the checkout stands for, instead of its git remotes (repeatable)', repeated)
    .addOption(
      ofFiles(
        new Option(
          '-f, --filename <file>',
          'instead of a checkout: objects of those tools, with their sources; - is standard input (repeatable)',
        ).argParser<string[]>(repeated),
      ),
    )
    .addOption(ofFiles(new Option('-n, --namespace <name>', 'with -f: for objects that name none')))
    .addOption(
      ofFiles(new Option('--service-account <name>', 'with -f: for objects that name no account').default('deployer')),
    )
    .addOption(outputOption('the format; by default text, and yaml with -f', ['text', 'yaml', 'json']))
    .addHelpText('after', EXAMPLES)
    .action(lazy(async () => (await import('./run.ts')).runMigrate));
}
