import type { Command } from 'commander';
import { parseClusterName } from '../../cluster-name.ts';
import { lazy, parseImage, withClusterFlags } from '../../flags.ts';

const HELP = `
It writes FOLDER/towline-system/, and never commits. Once you have pushed that folder, the root App
deploys everything in FOLDER, the agent included. Running it again changes nothing.

Examples:
  towline bootstrap --path clusters/prod --image registry.example.com/towline:1
  towline bootstrap --path clusters/prod --image registry.example.com/towline:1 --secret git
  towline bootstrap --path clusters/prod --image registry.example.com/towline:2    # an upgrade`;

export function addBootstrapCommand(program: Command): void {
  withClusterFlags(program.command('bootstrap'))
    .description('Write the agent and a root App into a checkout, and install both')
    .argument('[dir]', 'a git checkout', '.')
    .requiredOption('--path <folder>', "the cluster's folder in the checkout")
    .option('--image <image>', "the agent's image (default: the one in the folder, else the installed one)", parseImage)
    .option('--repo <url>', "the URL at which the agent reads the repository (default: the checkout's remote)")
    .option('--ref <ref>', "the branch or tag to deploy (default: the repository's default branch)")
    .option('--secret <name>', "a Secret in towline-system with the repository's credentials")
    .option(
      '--cluster-name <name>',
      'what notifications call the cluster (default: prod for clusters/prod)',
      parseClusterName,
    )
    .option('--no-install', 'only write the files, and contact no cluster')
    .addHelpText('after', HELP)
    .action(lazy(async () => (await import('./run.ts')).runBootstrap));
}
