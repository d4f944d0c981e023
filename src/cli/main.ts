#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../api/failure.ts';
import { VERSION } from '../host/package.ts';
import { addAgentCommand } from './commands/agent.ts';
import { addDevCommand } from './commands/dev.ts';
import { addInspectingCommands } from './commands/inspecting.ts';
import { addInstallCommand } from './commands/install.ts';
import { addPreviewingCommands } from './commands/previewing.ts';
import { addStackCommand } from './commands/stack.ts';
import { addSteeringCommands } from './commands/steering.ts';
import { printable } from './terminal.ts';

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

// Each command imports its work only when it runs, so that --help stays quick.
addDevCommand(program);
addInstallCommand(program);
addInspectingCommands(program);
addSteeringCommands(program);
addPreviewingCommands(program);
addStackCommand(program);
addAgentCommand(program);

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`towline: ${printable(messageOf(error))}\n`);
  process.exitCode = 1;
}
