import type { Generated } from '../../api/generated.ts';
import { digestOf, isMap, valueAt } from '../../api/json.ts';
import type { Pin } from '../../api/promotion.ts';
import type { GeneratorKind } from '../../api/spec/generators.ts';
import type { GeneratorEntry } from '../../api/spec/origins.ts';
import { generatorRequestOf, type GeneratorInputs } from '../../fetch/generators/generator.ts';
import type { RenderRequest } from '../../render/request.ts';
import { mergeLayers, nestedAt } from '../../render/values/merge.ts';
import { repositoryIn } from './sources.ts';

/** An answer, or what `--values` and `--set` give in its place. */
export type LocalAnswer = Generated & { isGiven?: boolean };
/** With `kinds`, only the entries of those kinds are answered. */
export type Generate = (
  request: Pick<RenderRequest, 'app' | 'sources' | 'overrides'> & { pins?: readonly Pin[] },
  kinds?: readonly GeneratorKind[],
) => Promise<LocalAnswer[]>;

type LookUp = (
  entry: GeneratorEntry,
  repository: GeneratorInputs['repository'],
  pins?: readonly Pin[],
) => Promise<Generated[]>;

/** Answers an App's generators. A host is asked once, so that both sides of a diff see the same answer. */
export function localGenerators(lookUp: LookUp): Generate {
  const known = new Map<string, Generated>();
  return async ({ app, sources, overrides = [], pins }, kinds) => {
    const { generators, repository } = generatorRequestOf(app.spec, sources);
    const answers: LocalAnswer[] = [];
    for (const entry of generators.filter(({ kind }) => kinds?.includes(kind) ?? true)) {
      const key = digestOf(entry);
      const found = givenAnswer(entry, mergeLayers(overrides, true)) ?? known.get(key);
      for (const answer of found ? [found] : await lookUp(entry, repository && repositoryIn(repository), pins)) {
        if (found === undefined && !answer.isFromCommit) known.set(key, answer);
        answers.push(answer);
      }
    }
    return answers;
  };
}

/** An image is given by its tag or digest. Other keys beside those, such as `pullPolicy`, leave the look-up in place. */
function givenAnswer(
  { kind, field, spec: { targetPath } }: GeneratorEntry,
  overrides: unknown,
): LocalAnswer | undefined {
  const value = valueAt(overrides, ...keysIn(nestedAt(targetPath, true, field)));
  const isGiven = kind === 'imageTag' ? isMap(value) && ('tag' in value || 'digest' in value) : value !== undefined;
  if (!isGiven) return undefined;
  if (kind !== 'imageTag' && !Array.isArray(value)) {
    throw new Error(`${targetPath} must be a list, since it stands in for ${field}. Give it in a file, with --values`);
  }
  return { kind, field, targetPath, value, digest: digestOf([value]), query: '', items: [], isGiven };
}

/** The keys that lead to the one value in a nested map. */
function keysIn(nested: unknown): string[] {
  return isMap(nested) ? Object.entries(nested).flatMap(([key, inner]) => [key, ...keysIn(inner)]) : [];
}

export function describeGiven({ kind, targetPath }: LocalAnswer): string {
  return `values.${targetPath} comes from the command line, so its ${kind} entry is not looked up`;
}
