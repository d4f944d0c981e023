import type { Command, Option } from 'commander';

interface Candidate {
  word: string;
  description?: string;
}

/** The kinds of names that must be looked up in the cluster. */
export type Names = 'targets' | 'kinds' | 'namespaces' | { ofKind: string };

interface Completion {
  candidates: Candidate[];
  names?: Names;
  /** The part of the word that has been typed. */
  typed: string;
  /** The text before `typed` in the same word, such as `--output=`. */
  prefix: string;
  /** The values of the flags so far, by attribute name. */
  flags: Record<string, string>;
}

interface Position {
  command: Command;
  operands: string[];
  flags: Record<string, string>;
  /** The option whose value comes next. */
  option?: Option;
}

/** `words` follow `towline`, and the last is the one being typed. */
export function completionOf(program: Command, words: readonly string[]): Completion {
  // bash makes three words of --flag=value.
  const last = words.at(-1) === '=' ? '' : (words.at(-1) ?? '');
  const earlier = rejoined(words.slice(0, -1)).filter((word) => word !== '=');
  const [, flag, value] = /^(--[^=]+)=(.*)$/s.exec(last) ?? [];
  const { command, operands, flags, option } = positionAfter(program, flag ? [...earlier, flag] : earlier);
  const base = { typed: value ?? last, prefix: flag ? `${flag}=` : '', flags };
  const plain = (choices: readonly string[] = []): Candidate[] => choices.map((word) => ({ word }));
  if (option !== undefined) {
    const names = option.long === '--namespace' ? 'namespaces' : undefined;
    return { ...base, candidates: plain(option.argChoices), names };
  }
  const help = command.createHelp();
  if (last.startsWith('-')) {
    const candidates = help.visibleOptions(command).map(({ long = '', description }) => ({ word: long, description }));
    return { ...base, candidates };
  }
  const subcommands = help
    .visibleCommands(command)
    .map((one) => ({ word: one.name(), description: one.description() }));
  const parameters = command.registeredArguments;
  // A selector takes the place of a name.
  const isSelecting = flags.selector !== undefined || words.some((word) => /^(-A|--all(-namespaces)?)$/.test(word));
  const parameter = isSelecting && parameters[0]?.name() === 'app' ? undefined : parameters[operands.length];
  const candidates = [...(operands.length === 0 ? subcommands : []), ...plain(parameter?.argChoices)];
  return { ...base, candidates, names: namesFor(parameter?.name(), parameters[0]?.name(), operands[0]) };
}

/** Joins the words that bash splits at `:` and `@`, as in the context admin@cluster. */
function rejoined(pieces: readonly string[]): string[] {
  const isSeparator = (piece = ''): boolean => /^[:@]+$/.test(piece);
  const words: string[] = [];
  for (const [index, piece] of pieces.entries()) {
    words.push((isSeparator(piece) || isSeparator(pieces[index - 1]) ? (words.pop() ?? '') : '') + piece);
  }
  return words;
}

/** Chooses by the names that a command gives its arguments. */
function namesFor(parameter = '', firstParameter = '', firstOperand = ''): Names | undefined {
  if (parameter === 'app') return 'targets';
  if (parameter === 'kind') return 'kinds';
  return parameter === 'name' && firstParameter === 'kind' ? { ofKind: firstOperand } : undefined;
}

function positionAfter(program: Command, words: readonly string[]): Position {
  const at: Position = { command: program, operands: [], flags: {} };
  for (const word of words) {
    if (at.option !== undefined) {
      at.flags[at.option.attributeName()] = word;
      at.option = undefined;
    } else if (word.startsWith('-') && word !== '-') {
      const [, flag, value] = /^(--[^=]*|-.)=?(.*)$/s.exec(word) ?? [];
      const option = at.command.options.find(({ long, short }) => long === flag || short === flag);
      if (option?.required && value) at.flags[option.attributeName()] = value;
      else if (option?.required) at.option = option;
    } else {
      const subcommand = at.command.commands.find((one) => one.name() === word);
      if (subcommand !== undefined && at.operands.length === 0) at.command = subcommand;
      else if (word !== 'help' || at.command.commands.length === 0) at.operands.push(word);
    }
  }
  return at;
}
