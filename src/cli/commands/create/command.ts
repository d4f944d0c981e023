import type { Command } from 'commander';
import { withValuesFlags } from '../../flags.ts';
import { withNewAppFlags } from '../../new-app/flags.ts';
import type { CreateFlags } from './run.ts';

const HELP = `
The URL is a git repository, an oci:// artifact, or the address of an archive or a YAML file.

Examples:
  towline create https://example.com/shop.git --path config -n shop --create-namespace --create-account
  towline create shop git@example.com:team/shop.git --ref main --secret git --service-account deployer
  towline create https://charts.example.com --chart redis --semver 20.x --set replicas=2 --create-account
  towline create https://example.com/shop.git --service-account deployer --export > shop.yaml`;

export function addCreateCommand(program: Command): void {
  const command = program.command('create');
  withValuesFlags(withNewAppFlags(command))
    .description('Create an App from a URL, and wait until it is Ready')
    .usage('[options] [name] <url>')
    .argument('[name]', "the App's name (default: the end of the URL)")
    .argument('[url]', "where the App's files are")
    .option('--chart <name>', 'deploy this chart; the URL is then its Helm repository')
    .option('--service-account <name>', 'the account that the App deploys as')
    .option('--create-account', 'also create that account (default: NAME-deployer) and a RoleBinding for it')
    .option('--cluster-role <name>', 'what that RoleBinding grants in the namespace (default: edit)')
    .option('--create-namespace', 'also create the namespace')
    .option('--sync-period <duration>', 'how often the source is polled (default: 30s)')
    .addHelpText('after', HELP)
    .action(async (first: string | undefined, second: string | undefined, flags: CreateFlags) => {
      if (first === undefined) return command.error("error: missing required argument 'url'");
      const [name, url] = second === undefined ? [undefined, first] : [first, second];
      await (await import('./run.ts')).runCreate(name, url, flags);
    });
}
