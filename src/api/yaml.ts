import { dump, loadAll, YAMLException, type LoadOptions, type Schema } from 'js-yaml';
import { Failure, type Stage } from './failure.ts';
import { expand, MAX_DEPTH, type Expansion } from './yaml/expand.ts';
import { hasLookalike, lookalikeBefore, lookalikeReadAsText, MISPLACED } from './yaml/lookalikes.ts';
import { conflictIn, problemOf, YamlProblem } from './yaml/problem.ts';
import { KUBECTL_SCHEMA, WRITING_SCHEMA } from './yaml/schema.ts';
import { countNewlines, splitDocuments } from './yaml/split.ts';

const MIB = 1024 * 1024;
const MAX_YAML_LENGTH = 32 * MIB;
const MAX_ALIAS_GROWTH = 4 * MIB;
const MAX_MERGED_KEYS = 100_000;

export interface YamlDocument {
  value: unknown;
  /** Where its content starts, from 1. */
  line: number;
}

export interface YamlOptions {
  /** The stage that a Failure names. Default: render. */
  stage?: Stage;
  /** For generated text: where one of its lines came from. */
  locate?: (line: number) => string;
  schema?: Schema;
  /** How much longer than the text `schema` may make the data. */
  extraLength?: number;
  /** Accept a repeated key, as Helm does. Two objects that lack a `---` between them are still refused. */
  laterKeyWins?: boolean;
  /** Whether the caller will use a document. One that it will not use may have anything in its keys. Default: all. */
  isUsed?: (value: unknown) => boolean;
}

/** Reads YAML or JSON as kubectl does, but refuses a repeated key. Empty documents are dropped. */
export function parseYamlDocuments(text: string, file: string, options: YamlOptions = {}): YamlDocument[] {
  const {
    stage = 'render',
    schema = KUBECTL_SCHEMA,
    locate = (line) => `${file}:${line}`,
    isUsed = () => true,
  } = options;
  if (text.length > MAX_YAML_LENGTH) {
    const cause = `is larger than ${MAX_YAML_LENGTH / MIB} MiB`;
    throw new Failure({ stage, reason: 'TooLarge', where: file, cause, hint: 'Split it.', terminal: true });
  }
  const documents: YamlDocument[] = [];
  let budget = text.length + MAX_ALIAS_GROWTH + (options.extraLength ?? 0);
  for (const chunk of splitDocuments(text)) {
    const start = chunk.text.search(/(?<=^|[\n\r])[^\S\n\r]*[^\s#]/);
    if (start === -1) continue;
    const line = chunk.line + countNewlines(chunk.text.slice(0, start));
    const json = options.laterKeyWins === true && !holdsTwoObjects(chunk.text);
    const parsing = { schema, json, maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_MERGED_KEYS };
    const expansion: Expansion = { budget, lineOf: (matches) => firstLineOf(chunk.text, parsing, matches) };
    try {
      const values = loadAll(chunk.text, null, parsing).filter((value) => value !== null && value !== undefined);
      const lookalike = values.some(isUsed) ? lookalikeReadAsText(chunk.text, parsing) : undefined;
      if (lookalike !== undefined) throw lookalike;
      for (const value of values) documents.push({ value: expand(value, expansion), line });
    } catch (error) {
      const problem =
        error instanceof YAMLException
          ? (conflictIn(chunk.text) ?? lookalikeBefore(chunk.text, error.mark.line) ?? problemOf(error))
          : error;
      if (!(problem instanceof YamlProblem)) throw error;
      const lastLine = countNewlines(chunk.text.trimEnd());
      const where = locate(problem.line === undefined ? line : chunk.line + Math.min(problem.line, lastLine));
      const cause = `invalid YAML: ${problem.message}`;
      throw new Failure({ stage, reason: 'InvalidYaml', where, cause, hint: problem.hint, terminal: true });
    }
    budget = expansion.budget;
  }
  return documents;
}

/** For a file that a tool reads, and would misread or refuse with no cause. Any other fault is left to the tool. */
export function refuseLookalikes(text: string, file: string): void {
  try {
    if (hasLookalike(text)) parseYamlDocuments(text, file, { laterKeyWins: true });
  } catch (error) {
    if (!(error instanceof Failure) || error.details.cause.endsWith(MISPLACED)) throw error;
  }
}

function holdsTwoObjects(text: string): boolean {
  return [/^kind:/gm, /^metadata:/gm].every((field) => (text.match(field)?.length ?? 0) > 1);
}

function firstLineOf(text: string, parsing: LoadOptions, matches: (value: unknown) => boolean): number | undefined {
  const opened: number[] = [];
  let found: number | undefined;
  loadAll(text, null, {
    ...parsing,
    listener(event, state) {
      const line = event === 'open' ? void opened.push(state.line) : opened.pop();
      if (line !== undefined && matches(state.result)) found ??= line;
    },
  });
  return found;
}

/** One document that kubectl reads back as `value`. */
export function toYaml(value: unknown): string {
  return dump(value, { schema: WRITING_SCHEMA, lineWidth: -1, noRefs: true, skipInvalid: true, quotingType: '"' });
}
