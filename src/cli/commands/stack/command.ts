import { Option, type Command } from 'commander';
import { lazy, timeoutOption, withNamespaceFlags } from '../../flags.ts';
import { withNewAppFlags } from '../../new-app/flags.ts';

const FOLDER = "the stack's folder";

export function addStackCommand(program: Command): void {
  const stack = program
    .command('stack')
    .description('Make, publish and install a stack: definitions with their templates')
    .addHelpText(
      'after',
      examples(
        'init blog --from-chart ./chart --group example.com',
        'publish registry.example.com/blog:1.0.0 blog',
        'install oci://registry.example.com/blog:1.0.0 --service-account stacks',
      ),
    );

  withKindFlags(stack.command('init'))
    .description('Start a stack, and with --kind or --from-chart its first kind')
    .argument('[dir]', FOLDER, '.')
    .option('--kind <kind>', "the kind, such as Blog (default: the chart's name)")
    .option('--group <group>', "the kind's API group (default: example.com)")
    .addHelpText('after', examples('init blog', 'init blog --from-chart ./chart --kind Blog --group example.com'))
    .action(lazy(async () => (await import('./init/run.ts')).initStack));

  const crdExamples = examples('crd init Blog example.com', 'crd init Blog example.com --dir blog --engine kustomize');
  const crd = stack.command('crd').description("Work on a stack's kinds").addHelpText('after', crdExamples);
  withKindFlags(crd.command('init'))
    .description('Add a kind to a stack: its CRD, a directory of templates and an example')
    .argument('<kind>', 'the kind, such as Blog')
    .argument('<group>', 'its API group, such as example.com')
    .option('--dir <dir>', FOLDER, '.')
    .addHelpText('after', crdExamples)
    .action(lazy(async () => (await import('./init/run.ts')).initCrd));

  stack
    .command('build')
    .description('Check a stack, render its examples, and pack it as a tar.gz')
    .argument('[dir]', FOLDER, '.')
    .option('--output-file <file>', 'a new file for the archive (default: .towline/stack.tgz in the folder)')
    .addHelpText('after', examples('build', 'build blog --output-file blog-1.0.0.tgz'))
    .action(lazy(async () => (await import('./build.ts')).runBuild));

  stack
    .command('publish')
    .description('Build a stack and push it to an OCI registry, with the credentials of docker login')
    .argument('<image>', 'its name and tag, such as registry.example.com/blog:1.0.0')
    .argument('[dir]', FOLDER, '.')
    .option('--username <name>', 'log in as this user, with the password on standard input')
    .option('--ca-file <file>', "the certificate of the registry's CA, in PEM form")
    .addHelpText('after', examples('publish registry.example.com/blog:1.0.0 blog'))
    .action(lazy(async () => (await import('./publish/run.ts')).runPublish));

  withNewAppFlags(stack.command('install'))
    .description('Create the App that installs a stack, and wait until its kinds are served')
    .argument('<source>', 'an oci:// artifact, a git repository, the URL of an archive, or a local folder')
    .option('--name <name>', "the App's name (default: the end of --path or of the source)")
    .option('--service-account <name>', 'the account that applies the AppDefinitions')
    .option('--instance-account <name>', 'the account that deploys instances (default: as --service-account)')
    .option('--app-namespace <name>', "where the instances' Apps live (default: beside each instance)")
    .addOption(new Option('--upgrade', "change an installed stack's source, and keep its settings").conflicts('export'))
    .addHelpText(
      'after',
      examples(
        'install oci://registry.example.com/blog:1.0.0 -n platform --service-account stacks',
        'install https://example.com/stacks.git --path blog --service-account stacks --export',
        'install ./blog --upgrade',
      ),
    )
    .action(lazy(async () => (await import('./install.ts')).runInstall));

  withNamespaceFlags(stack.command('uninstall'))
    .description('Delete a stack with all instances of its kinds, after asking')
    .argument('<app>', "the name of the stack's App")
    .option('-y, --yes', 'do not ask')
    .addOption(timeoutOption('10m'))
    .addHelpText('after', examples('uninstall blog -n platform'))
    .action(lazy(async () => (await import('./uninstall.ts')).runUninstall));
}

function withKindFlags(command: Command): Command {
  const engine = new Option('--engine <engine>', "the engine of the kind's first directory (default: helm)");
  return command
    .option('--from-chart <chart>', "take the templates, schema and defaults from a chart's folder or .tgz")
    .addOption(engine.choices(['helm', 'kustomize', 'nunjucks']).conflicts('fromChart'))
    .option('--api-version <version>', "the kind's version", 'v1alpha1');
}

function examples(...commands: string[]): string {
  return ['\nExamples:', ...commands.map((command) => `  towline stack ${command}`)].join('\n');
}
