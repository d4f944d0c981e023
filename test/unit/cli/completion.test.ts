import { Command } from 'commander';
import { expect, test } from 'vitest';
import { completionOf } from '../../../src/cli/commands/completion/candidates.ts';
import { addAppCommands } from '../../../src/cli/commands/app/command.ts';
import { addCompletionCommand } from '../../../src/cli/commands/completion/command.ts';
import { addCreateCommand } from '../../../src/cli/commands/create/command.ts';
import { addInspectCommands } from '../../../src/cli/commands/inspect/command.ts';
import { outputOf } from '../../support/run.ts';
import { MAIN } from '../../support/towline.ts';

const env = { NODE: process.execPath, MAIN };
const program = new Command('towline');
addCreateCommand(program);
addInspectCommands(program);
addCompletionCommand(program);
addAppCommands(program);
program.command('outer').command('inner').argument('<app>').option('--no-wait');

test.for<[string, string[], object]>([
  ['c', ['create', 'completion'], {}],
  ['help g', ['get'], {}],
  ['_', [], {}],
  ['completion ', ['bash', 'zsh', 'fish'], {}],
  ['get --a', ['--all-namespaces'], {}],
  ['get -A -o y', ['yaml'], {}],
  ['get --output=j', ['json'], { prefix: '--output=' }],
  ['get --output = j', ['json'], { prefix: '' }],
  ['get -n ', [], { names: 'namespaces' }],
  ['get -o wide ', [], { names: 'kinds' }],
  ['get myapps ', [], { names: { ofKind: 'myapps' } }],
  ['create ', [], { names: undefined }],
  ['pro', ['promote'], {}],
  ['promote ', [], { names: 'targets' }],
  ['sync --al', ['--all', '--all-namespaces'], {}],
  ['sync -n a ', [], { names: 'targets' }],
  ['sync -l team=shop ', [], { names: undefined }],
  ['pause --all ', [], { names: undefined }],
  ['delete --orphan ', [], { names: 'targets' }],
  ['outer i', ['inner'], {}],
  ['outer inner --no', ['--no-wait'], {}],
  ['outer inner --no-wait ', [], { names: 'targets' }],
  ['get --context arn : aws : : a @ b ', [], { names: 'kinds', flags: { context: 'arn:aws::a@b' } }],
  ['get -nshop --context=a --kubeconfig b ', [], { flags: { namespace: 'shop', context: 'a', kubeconfig: 'b' } }],
])('towline %j', ([line, words, rest]) => {
  const completion = completionOf(program, line.split(' '));
  expect(completion.candidates.map(({ word }) => word).filter((word) => word.startsWith(completion.typed))).toEqual(
    words,
  );
  expect(completion).toMatchObject(rest);
});

test('bash completes through the printed script', async () => {
  const script = `towline() { "$NODE" "$MAIN" "$@"; }
source <(towline completion bash)
COMP_WORDS=(towline render --ver --output-d --later) COMP_CWORD=3
_towline
echo "\${COMPREPLY[@]}"`;
  expect(await outputOf('bash', ['-ec', script], { env })).toBe('--output-dir\n');
});

test('fish completes through the printed script', async () => {
  const script = `function towline; $NODE $MAIN $argv; end
towline completion fish | source
complete --do-complete 'towline render --output-d'`;
  expect(await outputOf('fish', ['--no-config', '-c', script], { env })).toMatch(/^--output-dir\t\w/);
});

test('zsh completes through the printed script', async () => {
  // conda's zsh looks for its modules where it was installed. Only an interactive one has the last two functions.
  const script = `module_path+=(\${\${:-=zsh}:h:h}/lib/zsh/$ZSH_VERSION)
towline() { "$NODE" "$MAIN" "$@" }
compdef() { completer=$1 }
_describe() { print -l -- \${(P)2} }
source <(towline completion zsh)
words=(towline render --output-d) CURRENT=3
$completer`;
  expect(await outputOf('zsh', ['-fc', script], { env })).toMatch(/^--output-dir:\w/);
});
