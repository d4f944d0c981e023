import { InvalidArgumentError, Option, type Command } from 'commander';
import { PLAN_NAME } from '../../../api/marks.ts';
import { lazy, outputOption, parseNotEmpty, timeoutOption, withNamespaceFlags } from '../../flags.ts';

const EXIT_CODES = `
Exit codes:
  0  Deployed
  1  The deploy or the command failed
  2  Blocked by a pause, a hold, a window, a soak, an earlier stage or a missing approval
  3  Not finished within --timeout`;

const DELETE_EXIT_CODES = `
Exit codes:
  0  Deleted
  1  Not confirmed, or the teardown or the command failed
  3  Not gone within --timeout`;

/** Adds the commands that act on Apps. */
export function addAppCommands(program: Command): void {
  withFollowFlags(manyAppsCommand(program, 'sync', 'shop -n team-a', 'shop --force'))
    .description("Fetch an App's sources now, and follow the deploy")
    .option('--force', 'deploy even if the windows are closed, and correct drift that is only reported')
    .action(lazy(async () => (await import('./sync.ts')).runSync));

  manyAppsCommand(program, 'pause', 'shop -n team-a')
    .description('Stop deploying an App and correcting its drift')
    .addOption(outputOption('print the App, or the result for each App'))
    .action(lazy(async () => (await import('./pause.ts')).runPause));

  manyAppsCommand(program, 'resume', 'shop -n team-a')
    .description('End a pause, and for a named App the hold of a rollback')
    .addOption(outputOption('print the App, or the result for each App'))
    .action(lazy(async () => (await import('./pause.ts')).runResume));

  withFollowFlags(appCommand(program, 'approve', 'shop -n team-a', 'shop --dry-run', 'shop 3f2a9c1'))
    .description('Deploy the change, or carry out the removals, that wait for approval')
    .argument('[revision]', 'approve only if this is the revision that waits')
    .addOption(new Option('--dry-run', 'print the diff of what waits, and approve nothing').conflicts('output'))
    .action(lazy(async () => (await import('./approve.ts')).runApprove));

  withFollowFlags(appCommand(program, 'promote', 'shop -n production', 'shop 3f2a9c1'))
    .description('Deploy a revision once, whether or not the Apps in promotion.from have verified it')
    .argument('[revision]', 'a commit, a branch, a tag, a chart version or an image tag (default: the newest)')
    .action(lazy(async () => (await import('./promote.ts')).runPromote));

  appCommand(program, 'history', 'shop -n team-a', 'shop 4', 'shop 4 --diff')
    .description("List an App's deploys and their causes, or print the manifests or the diff of one")
    .argument('[number]', 'print the manifests of this deploy', parseDeploy)
    .option('--show-secrets', 'do not mask secrets in the manifests')
    .addOption(new Option('--diff', 'compare that deploy with the one before it').conflicts('showSecrets'))
    .addOption(outputOption('print the result as data, or a diff as markdown', ['yaml', 'json', 'markdown']))
    .action(lazy(async () => (await import('./history.ts')).runHistory));

  withFollowFlags(appCommand(program, 'rollback', 'shop -n team-a', 'shop 4'))
    .description('Return to an earlier deploy, and hold there')
    .argument('[number]', 'the deploy to return to (default: the last success before the current one)', parseDeploy)
    .action(lazy(async () => (await import('./rollback.ts')).runRollback));

  appCommand(program, 'run', 'shop backup -n team-a')
    .description("Run one of an App's plans, and follow its steps")
    .argument('<plan>', 'the objects marked towline.dev/plan with this name', parsePlanName)
    .option('--no-wait', 'request the run, and do not follow it')
    .addOption(timeoutOption('1h'))
    .addOption(outputOption("print the plan's status when it has ended"))
    .action(lazy(async () => (await import('./plan.ts')).runPlan));

  addDeleteCommand(program);
}

function addDeleteCommand(program: Command): void {
  appCommand(program, 'delete', 'shop -n team-a', 'shop --dry-run', 'shop --orphan --yes')
    .description('Delete an App with its objects, after saying what would go and what would stay')
    .option('--orphan', 'delete only the App, and leave its objects and child Apps as they are')
    .option('-y, --yes', 'do not ask')
    .option('--dry-run', 'only print what would go and what would stay')
    .option('--no-wait', 'do not follow the teardown')
    .addOption(timeoutOption('10m'))
    .addHelpText('after', DELETE_EXIT_CODES)
    .action(lazy(async () => (await import('./delete/run.ts')).runDelete));
}

function parsePlanName(text: string): string {
  if (PLAN_NAME.test(text)) return text;
  throw new InvalidArgumentError('Use up to 63 lower-case letters, digits, dots and dashes.');
}

/** Adds a command whose first argument names an App. Each example is what follows the command's name. */
function appCommand(program: Command, name: string, ...examples: string[]): Command {
  return withNamespaceFlags(program.command(name))
    .argument('<app>', 'the name of an App, or KIND/NAME for an instance')
    .addHelpText('after', ['\nExamples:', ...examples.map((words) => `  towline ${name} ${words}`)].join('\n'));
}

/** Like `appCommand`, for a command that takes a selector in place of the name. */
function manyAppsCommand(program: Command, name: string, ...examples: string[]): Command {
  const command = appCommand(program, name, ...examples, '-l team=shop -A', '--all -n team-a');
  command.registeredArguments[0]?.argOptional();
  return command
    .option('-l, --selector <labels>', 'every App and instance with these labels, such as team=shop', addSelector)
    .addOption(new Option('--all', 'every App and instance').conflicts('selector'))
    .addOption(new Option('-A, --all-namespaces', 'with -l or --all: in every namespace').conflicts('namespace'));
}

/** A further -l narrows the choice, so that no App is steered which an earlier one left out. */
function addSelector(text: string, earlier?: string): string {
  return [earlier ?? [], parseNotEmpty(text)].flat().join(',');
}

function withFollowFlags(command: Command): Command {
  return command
    .option('--no-wait', 'send the request, and do not wait for the result')
    .addOption(timeoutOption('10m'))
    .addOption(outputOption("print the App's status at the end").conflicts('wait'))
    .addHelpText('after', EXIT_CODES);
}

function parseDeploy(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a number from the first column of towline history.');
}
