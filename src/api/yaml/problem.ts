import type { YAMLException } from 'js-yaml';
import { countNewlines } from './split.ts';

/** What is wrong with a document, in words that repeat none of its text, which may be secret. */
export class YamlProblem extends Error {
  constructor(
    message: string,
    readonly hint?: string,
    /** Counted from 0 within the document, where known. */
    readonly line?: number,
  ) {
    super(message);
  }
}

const QUOTE_IT = 'If this is text, put it in quotes.';
const CHECK_LAYOUT = 'Check the indentation, and quote text that contains ": " or starts with a symbol.';

// Every message of js-yaml that quotes the input is about an alias or a tag.
const REWORDINGS: readonly (readonly [RegExp, string, string])[] = [
  [/^unidentified alias/, 'an alias (*) names no anchor', QUOTE_IT],
  [/^(?!tab ).*\btag\b/s, 'a tag (!) is malformed or does not fit its value', QUOTE_IT],
  [/^duplicated mapping key/, 'a key appears twice in one map', 'If two objects ran together, put --- between them.'],
  [
    /^end of the stream or a document/,
    'there is stray text at or before this line',
    'Look for wrong indentation, a Markdown fence or a // comment.',
  ],
  [/^tab characters/, 'a tab is used for indentation', 'Indent with spaces.'],
  [/^null byte|non-printable|valid JSON character/, 'there is a control character', 'Save the file as UTF-8 text.'],
];

export function problemOf({ reason, mark }: YAMLException): YamlProblem {
  const [, message = reason, hint = CHECK_LAYOUT] = REWORDINGS.find(([pattern]) => pattern.test(reason)) ?? [];
  return new YamlProblem(message, hint, mark.line);
}

/** For a document that did not parse. */
export function conflictIn(text: string): YamlProblem | undefined {
  const at = text.search(/^(<{7}|>{7}) /m);
  if (at === -1) return undefined;
  return new YamlProblem('there is a merge conflict marker', 'Resolve the conflict.', countNewlines(text.slice(0, at)));
}
