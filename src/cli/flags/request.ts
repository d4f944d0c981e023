import { InvalidArgumentError, type Command } from 'commander';
import type { Format } from '../output/format.ts';
import { withNamespaceFlags, type NamespaceFlags } from './cluster.ts';
import { outputOption, timeoutOption } from './options.ts';

const EXIT_CODES = `
Exit codes:
  0  Deployed
  1  The deploy or the command failed
  2  Blocked by a pause, a hold, a window or a missing approval
  3  Not finished within --timeout`;

export interface OutputFlags extends NamespaceFlags {
  output?: Format;
}

export interface FollowFlags extends OutputFlags {
  wait: boolean;
  timeout: number;
}

/** Adds a command whose first argument names an App. Each example is what follows the command's name. */
export function appCommand(program: Command, name: string, ...examples: string[]): Command {
  return withNamespaceFlags(program.command(name))
    .argument('<app>', 'the name of an App, or KIND/NAME for an instance')
    .addHelpText('after', ['\nExamples:', ...examples.map((words) => `  towline ${name} ${words}`)].join('\n'));
}

export function withFollowFlags(command: Command): Command {
  return command
    .option('--no-wait', 'send the request, and do not wait for the result')
    .addOption(timeoutOption('10m'))
    .addOption(outputOption("print the App's status at the end").conflicts('wait'))
    .addHelpText('after', EXIT_CODES);
}

export function parseDeployNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a number from the first column of towline history.');
}
