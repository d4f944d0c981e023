import { Option, type Command } from 'commander';
import { withNamespaceFlags } from '../../flags/cluster.ts';
import { repeated, timeoutOption } from '../../flags/options.ts';
import type { CreateFlags } from './run.ts';

const HELP = `
The URL is a git repository, an oci:// artifact, or the address of an archive or a YAML file.

Examples:
  towline create https://example.com/shop.git --path config -n shop --create-namespace --create-account
  towline create shop git@example.com:team/shop.git --ref main --secret git --service-account deployer
  towline create https://charts.example.com --chart redis --semver 20.x --set replicas=2 --create-account
  towline create https://example.com/shop.git --service-account deployer --export > shop.yaml`;

export function addCreateCommand(program: Command): void {
  const command = program
    .command('create')
    .description('Create an App from a URL, and wait until it is Ready')
    .usage('[options] [name] <url>')
    .argument('[name]', "the App's name (default: the end of the URL)")
    .argument('[url]', 'where its files are')
    .option('--ref <ref>', "a git branch, tag or commit (default: the repository's default branch)")
    .addOption(new Option('--semver <range>', 'follow the highest tag or chart version in this range').conflicts('ref'))
    .option('--path <folder>', 'the folder of the source to deploy')
    .option('--chart <name>', 'deploy this chart; the URL is then its Helm repository')
    .addOption(new Option('--source <kind>', 'what the URL is, if it does not show').choices(['git', 'http', 'image']))
    .option('--secret <name>', "a Secret with the source's credentials")
    .option('--service-account <name>', 'the account that the App deploys as')
    .option('--create-account', 'also create that account (default: NAME-deployer) and a RoleBinding for it')
    .option('--cluster-role <name>', 'what that RoleBinding grants in the namespace (default: edit)')
    .option('--create-namespace', 'also create the namespace')
    .option('--values <file>', 'values for the templates (repeatable)', repeated)
    .option('--set <path=value>', 'one value; true, false, null and integers keep their type (repeatable)', repeated)
    .option('--set-string <path=value>', 'one value that is always a string (repeatable)', repeated)
    .option('--sync-period <duration>', 'how often the source is polled (default: 30s)')
    .option('--export', 'print the manifests, and contact no cluster')
    .option('--no-wait', 'do not wait until the App is Ready')
    .addOption(timeoutOption('10m'))
    .addOption(new Option('-o, --output <format>', 'print the App, or the export, so').choices(['yaml', 'json']));
  withNamespaceFlags(command)
    .addHelpText('after', HELP)
    .action(async (first: string | undefined, second: string | undefined, flags: CreateFlags) => {
      if (first === undefined) return command.error("error: missing required argument 'url'");
      const { runCreate } = await import('./run.ts');
      await (second === undefined ? runCreate(undefined, first, flags) : runCreate(first, second, flags));
    });
}
