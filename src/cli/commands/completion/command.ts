import { Argument, type Command } from 'commander';
import { COMPLETE_COMMAND, SCRIPTS, type Shell } from './scripts.ts';

const EXAMPLES = `
Examples:
  towline completion bash > ~/.local/share/bash-completion/completions/towline
  towline completion zsh > "\${fpath[1]}/_towline"
  towline completion fish > ~/.config/fish/completions/towline.fish
  source <(towline completion bash)    For this shell only; zsh does the same after compinit`;

export function addCompletionCommand(program: Command): void {
  program
    .command('completion')
    .description('Print the script that completes commands, flags and names in a shell')
    .addArgument(new Argument('<shell>', 'your shell').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', EXAMPLES)
    .action((shell: Shell) => void process.stdout.write(SCRIPTS[shell]));
  program
    .command(COMPLETE_COMMAND, { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => (await import('./run.ts')).printCompletions(program, words));
}
