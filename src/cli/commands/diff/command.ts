import { Option, type Command } from 'commander';
import { messageOf } from '../../../api/failure.ts';
import { outputOption, repeated, withClusterFlags, withRenderFlags } from '../../flags.ts';
import { printError } from '../../output/terminal.ts';
import type { DiffFlags } from './flags.ts';

const ERROR_CODE = 2;
const EXAMPLES = `
The command writes nothing, and masks Secrets. It exits 0 for no change, 1 for changes and 2 for an error.
--name, --engine, --kube-version and --api-versions are for --from, which contacts no cluster.

Examples:
  towline diff shop                              What the agent has yet to deploy or correct
  towline diff shop .                            What pushing this checkout would do
  towline diff shop --ref next -o markdown       The same for a branch, as a comment for its pull request
  towline diff myapp/blog --set replicas=3       An instance, with another value
  towline diff -f app.yaml                       What applying this App would do
  towline diff ./config --from main --to HEAD    Compare two commits of a folder, with no cluster
  towline diff -f app.yaml --from v1 --to v2     The same for an App's repository`;

export function addDiffCommand(program: Command): void {
  const command = program
    .command('diff')
    .description('Show what a folder or a ref would create, change, replace, prune or keep')
    .argument('[app]', 'an App in the cluster, or KIND/NAME for an instance; left out with -f or --from')
    .argument('[dir]', "a checkout of the App's repository, or the folder that it deploys")
    .option(
      '-f, --filename <file>',
      'an App, or an instance and its definition, and Secrets and ConfigMaps; - is standard input (repeatable)',
      repeated,
    )
    .addOption(new Option('--ref <ref>', "a branch, tag or commit in place of the App's").conflicts(['from', 'to']))
    .option('--from <ref>', 'compare the render of this ref with another, without a cluster')
    .option('--to <ref>', "the other ref (default: the folder as it is, else the App's ref)")
    .option('-n, --namespace <name>', "the App's namespace (default: as in its file, else the context's)")
    .addOption(outputOption('the format', ['text', 'json', 'markdown']).default('text'));
  withClusterFlags(withRenderFlags(command))
    .addHelpText('after', EXAMPLES)
    // Exit code 1 means "there are changes", so errors must not use it.
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : ERROR_CODE))
    .action(async (_app: unknown, _dir: unknown, flags: DiffFlags) => {
      process.once('uncaughtException', (error) => (report(error), process.exit()));
      try {
        process.exitCode = (await (await import('./run.ts')).runDiff(command.args, flags)) ? 1 : 0;
      } catch (error) {
        report(error);
      }
    });
}

function report(error: unknown): void {
  printError(messageOf(error));
  process.exitCode = ERROR_CODE;
}
