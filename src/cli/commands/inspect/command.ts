import type { Command } from 'commander';
import { lazy, outputOption, wholeNumberBetween, withClusterFlags, withNamespaceFlags } from '../../flags.ts';

const GET_HELP = `
Examples:
  towline get                   The Apps of the namespace
  towline get -A -w             All Apps, and then each change
  towline get shop -o yaml      One App in full
  towline get definitions       What the platform offers
  towline get instances         The instances of all definitions
  towline get myapps            The instances of one kind`;

const STATUS_HELP = `
Examples:
  towline status shop -n team-a     Why it fails, what it runs, and what happened
  towline status myapp/app1         The same for an instance of a definition
  towline status shop -o json       The same as data`;

const UI_HELP = `
The page is on 127.0.0.1. Its address holds a random token, without which no request is answered.
Its actions use your own rights, and each asks first.

Examples:
  towline ui                         All Apps that you may read
  towline ui -n team-a --port 8080   The Apps of one namespace, on a fixed port
  towline ui --read-only             A page that can change nothing`;

/** Adds the commands that only read the cluster. */
export function addInspectCommands(program: Command): void {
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
    .addHelpText('after', GET_HELP)
    .action(lazy(async () => (await import('./get.ts')).runGet));

  withNamespaceFlags(program.command('status'))
    .description("Show an App's failure, revision, objects and Events")
    .argument('<app>', 'the name of an App, or KIND/NAME for an instance')
    .option('--events <count>', 'how many of the newest Events to show', wholeNumberBetween(0, 100), 15)
    .addOption(outputOption('print the status as data'))
    .addHelpText('after', STATUS_HELP)
    .action(lazy(async () => (await import('./status.ts')).runStatus));

  withClusterFlags(program.command('ui'))
    .description('Serve a live page that shows and steers your Apps')
    .option('-n, --namespace <name>', "show only this namespace (default: all if you may, else the context's)")
    .option('--port <port>', 'the port to listen on (default: a free one)', wholeNumberBetween(0, 65_535))
    .option('--read-only', 'offer no action, and refuse every change')
    .addHelpText('after', UI_HELP)
    .action(lazy(async () => (await import('./ui.ts')).runUi));
}
