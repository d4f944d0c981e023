import type { Command } from 'commander';
import { lazy, outputOption, parseDnsLabel, parseImage, withClusterFlags } from '../../flags.ts';

export function addInstallCommand(program: Command): void {
  withClusterFlags(program.command('install'))
    .description('Install or upgrade the agent in a cluster, or print its manifests')
    .option(
      '--image <image>',
      "the agent's image (default: the one that is installed, else towline:VERSION)",
      parseImage,
    )
    .option('-n, --namespace <name>', 'the namespace that the agent runs in', parseDnsLabel, 'towline-system')
    .option('--dry-run', 'print the manifests, and contact no cluster')
    .addOption(outputOption('the format to print; implies --dry-run').implies({ dryRun: true }))
    .addHelpText(
      'after',
      `
Examples:
  towline install --image registry.example.com/towline:1
  towline install --image registry.example.com/towline:1 --dry-run > towline.yaml`,
    )
    .action(lazy(async () => (await import('./run.ts')).runInstall));
}
