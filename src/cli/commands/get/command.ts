import type { Command } from 'commander';
import { lazy, outputOption, withNamespaceFlags } from '../../flags.ts';

const EXAMPLES = `
Examples:
  towline get                   The Apps of the namespace
  towline get -A -w             All Apps, and then each change
  towline get shop -o yaml      One App in full
  towline get definitions       What the platform offers
  towline get instances         The instances of all definitions
  towline get myapps            The instances of one kind`;

export function addGetCommand(program: Command): void {
  const command = program
    .command('get')
    .description('List Apps, instances or definitions')
    .argument('[kind]', "apps (the default), instances, definitions, a definition's kind, KIND/NAME, or an App")
    .argument('[name]', 'only the object of this name')
    .option('-A, --all-namespaces', 'list in every namespace')
    .option('-l, --selector <labels>', 'only objects with these labels, such as team=shop')
    .option('-w, --watch', 'keep running, and print each change')
    .addOption(outputOption('the format', ['wide', 'name', 'yaml', 'json']));
  withNamespaceFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(lazy(async () => (await import('./run.ts')).runGet));
}
