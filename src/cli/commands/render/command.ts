import type { Command } from 'commander';
import { lazy, outputOption, repeated, wholeNumberBetween, withRenderFlags } from '../../flags.ts';

const EXAMPLES = `
Examples:
  towline render ./config                                Print what a folder deploys
  towline render ./config --values prod.yaml             Put values over its values.yaml
  towline render ./config --set image.tag=v2 -o json     Set one value, and print a List
  towline render -f app.yaml --redact                    Fetch an App's sources, and mask Secrets
  towline render -f app.yaml --local . --output-dir out  Render a checkout, one file for each object`;

const parseRevision = wholeNumberBetween(1, 999_999_999);

export function addRenderCommand(program: Command): void {
  withRenderFlags(program.command('render'))
    .description('Print the objects that a folder or an App describes')
    .argument('[dir]', 'a folder of manifests or templates, a chart, a kustomization, or one file')
    .option(
      '-f, --filename <file>',
      'an App, and the Secrets and ConfigMaps that it names; - is standard input (repeatable)',
      repeated,
    )
    .option('--local <dir>', "a checkout to use instead of the App's git repository")
    .option('--release-revision <n>', "a chart's .Release.Revision; above 1 it sees an upgrade", parseRevision, 1)
    .option('-n, --namespace <name>', 'the App\'s namespace (default: as in its file, else "default")')
    .addOption(outputOption('the format').default('yaml'))
    .option('--output-dir <dir>', 'write one file for each object there, and remove those of the last run')
    .option('--redact', 'mask the values of Secrets')
    .addHelpText('after', EXAMPLES)
    .action(lazy(async () => (await import('./run.ts')).runRender));
}
