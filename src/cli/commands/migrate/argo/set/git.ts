import { isDeepStrictEqual } from 'node:util';
import { listAt } from '../../../../../api/json.ts';
import type { Field } from '../../field.ts';
import { refOf } from '../sources.ts';
import { atom, filter, joined, literal, matches, normalized, type Code } from './code.ts';
import { each, only, withValues, type GeneratorConverter, type Loop, type SetContext } from './loop.ts';
import type { Fields, Layer } from './parameters.ts';
import { expressionOf, isPlainText, type Part } from './parts.ts';

interface Pattern {
  path: string;
  excludes: boolean;
}

export const fromGit: GeneratorConverter = (spec, set, outer) => {
  const git = { url: spec.at('repoURL').requiredText(), ...refOf(spec.at('revision').text()) };
  if (JSON.stringify(git).includes('{{') || !isDeepStrictEqual(git, (set.git ??= git))) {
    throw new Error(`${spec.name} reads a further repository or revision, but a parent's generators read one`);
  }
  const loop = spec.at('directories').isSet ? folders(spec, set, outer) : files(spec, set, outer);
  return withValues(loop, spec, set, outer);
};

/** The deepest folder of the checkout that holds all that the globs can match. Undefined for the top. */
export async function searchedFolderOf({
  git,
  valuesFrom,
  repository: { checkout },
}: SetContext): Promise<string | undefined> {
  const globs = valuesFrom.flatMap((entry) => listAt(entry.folders ?? entry.files, 'match').map(String));
  const [first = [], ...others] = globs
    .filter((glob) => !glob.startsWith('!'))
    .map((glob) => glob.split('/').slice(0, -1));
  const end = first.findIndex(
    (name, index) => !/^\w[\w.-]*$/.test(name) || others.some((other) => other[index] !== name),
  );
  const folder = first.slice(0, end < 0 ? undefined : end).join('/');
  const isThere = checkout.isOwn(String(git?.url)) && (await checkout.files.kindOf(folder)) === 'folder';
  return (isThere && folder) || undefined;
}

function folders(spec: Field, set: SetContext, outer: readonly Layer[]): Loop {
  const [folder, targetPath] = [set.name('folder'), set.name('folders')];
  const patterns = patternsOf(spec.at('directories'));
  const depthOf = ({ path }: Pattern): number => path.split('/').length;
  const deepest = Math.max(...patterns.filter(({ excludes }) => !excludes).map(depthOf));
  const [match, conditions]: [string[], Code[]] = [[], []];
  for (const pattern of patterns) {
    const parts = set.parts(pattern.path, outer);
    // A glob's exclude also covers what is below a folder, which Argo CD's does not.
    const isGlob = isPlainText(parts) && (!pattern.excludes || depthOf(pattern) >= deepest);
    if (!isGlob) conditions.push(conditionOf(`${folder}.path`, parts, pattern, patterns, '[^/]*'));
    if (isGlob || !pattern.excludes)
      match.push((pattern.excludes ? '!' : '') + globOf(parts, (path) => path.replace(/\*+/g, '*')));
  }
  set.valuesFrom.push({ folders: { match, targetPath } });
  const fields = pathFields(spec, set, `${folder}.path`, { basename: `${folder}.name` });
  return { tags: [each(folder, `values.${targetPath}`), ...only(conditions)], layers: [{ fields }] };
}

function files(spec: Field, set: SetContext, outer: readonly Layer[]): Loop {
  const [file, content, targetPath] = [set.name('file'), set.name('content'), set.name('files')];
  const patterns = patternsOf(spec.at('files'));
  const isGreedy = !set.repository.hasNewGlobbing;
  const [match, conditions]: [string[], Code[]] = [[], []];
  for (const pattern of patterns) {
    const parts = set.parts(pattern.path, outer);
    if (!isPlainText(parts))
      conditions.push(conditionOf(`${file}.path`, parts, pattern, patterns, isGreedy ? '.*' : '[^/]*'));
    if (isPlainText(parts) || !pattern.excludes)
      match.push((pattern.excludes ? '!' : '') + globOf(parts, isGreedy ? greedy : String));
  }
  set.valuesFrom.push({ files: { match, targetPath } });
  const folder = `${file}.folder or "."`;
  const last = (path: Code): Code => `${filter(path, 'split', '"/"')} | last`;
  const fields = pathFields(spec, set, folder, { basename: last(folder), filename: last(`${file}.path`) });
  const contents = `([${file}.content] if ${file}.content is mapping else ${file}.content)`;
  const tags = [each(file, `values.${targetPath}`), ...only(conditions), each(content, contents)];
  return { tags, layers: [{ fields }, { map: content }] };
}

function patternsOf(list: Field): Pattern[] {
  const patterns = list
    .items()
    .map((one) => ({ path: one.at('path').requiredText(), excludes: one.at('exclude').flag() === true }));
  if (patterns.every(({ excludes }) => excludes)) throw new Error(`${list.name} has no path to include`);
  return patterns;
}

/** By default, Argo CD matches files as `git ls-files` does, where `*` also crosses folders. */
function greedy(path: string): string {
  return path.replace(/\*+\//g, '*/**/').replace(/(^|\/)(?<!\*\*\/)\*+([^/*]*)$/, '$1**/*$2');
}

/** A parameter may stand for several folders. The glob takes them all, and a condition chooses among them. */
function globOf(parts: readonly Part[], translate: (path: string) => string): string {
  const path = translate(parts.map((part) => ('text' in part ? part.text : '\0')).join(''));
  return path
    .replace(/(?<=^|\/)\0(?=\/|$)/g, '**')
    .replace(/\**\0[*\0]*/g, '*')
    .replace(/(\*\*\/)+/g, '**/');
}

function conditionOf(
  path: Code,
  parts: readonly Part[],
  pattern: Pattern,
  all: readonly Pattern[],
  star: string,
): Code {
  if (!pattern.excludes && all.filter(({ excludes }) => !excludes).length > 1) {
    throw new Error('a path with a parameter converts only as the one path of its generator');
  }
  const sourceOf = (text: string): string =>
    text.replace(/\*+|[?.+()|$]/g, (sign) => (sign.startsWith('*') ? star : sign === '?' ? '[^/]' : `\\${sign}`));
  const pieces = parts.map((part) =>
    'text' in part ? literal(sourceOf(part.text)) : filter(expressionOf([part]), 'replace', 'r/[.+]/g', '"[$&]"'),
  );
  const holds = isPlainText(parts)
    ? matches(path, `^${sourceOf(pattern.path)}$`)
    : `${path}.match(${joined(['"^"', ...pieces, '"$"'], '~')})`;
  return pattern.excludes ? `not ${atom(holds)}` : holds;
}

function pathFields(spec: Field, { isGo }: SetContext, path: Code, names: Record<string, Code>): Fields {
  const prefix = spec.at('pathParamPrefix').text();
  const fields = {
    ...names,
    ...Object.fromEntries(Object.entries(names).map(([key, code]) => [`${key}Normalized`, normalized(code)])),
    segments: filter(path, 'split', '"/"'),
  };
  if (isGo) return prefix === undefined ? { path: { path, ...fields } } : { [prefix]: { path: { path, ...fields } } };
  const key = prefix === undefined ? 'path' : `${prefix}.path`;
  return { [key]: path, ...Object.fromEntries(Object.entries(fields).map(([name, code]) => [`${key}.${name}`, code])) };
}
