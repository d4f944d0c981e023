import { Command } from 'commander';
import { VERSION } from '../host/package.ts';
import { addAgentCommand } from './commands/agent/command.ts';
import { addAppCommands } from './commands/app/command.ts';
import { addBootstrapCommand } from './commands/bootstrap/command.ts';
import { addCheckCommand } from './commands/check/command.ts';
import { addCompletionCommand } from './commands/completion/command.ts';
import { addCreateCommand } from './commands/create/command.ts';
import { addDevCommand } from './commands/dev/command.ts';
import { addDiffCommand } from './commands/diff/command.ts';
import { addHealthCommand } from './commands/health/command.ts';
import { addInspectCommands } from './commands/inspect/command.ts';
import { addInstallCommand } from './commands/install/command.ts';
import { addLogsCommand } from './commands/logs/command.ts';
import { addMigrateCommand } from './commands/migrate/command.ts';
import { addRenderCommand } from './commands/render/command.ts';
import { addStackCommand } from './commands/stack/command.ts';

export function createProgram(): Command {
  const program = new Command('towline')
    .description('A pull-based GitOps agent for Kubernetes: declare an App, then push to deploy.')
    .version(VERSION)
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText(
      'after',
      `
Examples:
  towline dev                      Try Towline on a throwaway local cluster
  towline render ./config          Print the objects that a folder describes
  towline install --image IMAGE    Install the agent in your cluster`,
    );

  // Each command.ts has the flags and help, and loads the rest only to run, so that --help stays quick.
  addDevCommand(program);
  addBootstrapCommand(program);
  addInstallCommand(program);
  addCreateCommand(program);
  addInspectCommands(program);
  addLogsCommand(program);
  addCompletionCommand(program);
  addAppCommands(program);
  addRenderCommand(program);
  addDiffCommand(program);
  addCheckCommand(program);
  addHealthCommand(program);
  addMigrateCommand(program);
  addStackCommand(program);
  addAgentCommand(program);
  return program;
}
