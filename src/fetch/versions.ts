import type SemVer from 'semver/classes/semver.js';
import type { Failure } from '../api/failure.ts';
import type { SemverSelection } from '../api/spec/sources.ts';
import { testFor, versionOf } from '../api/versions.ts';
import { attempt } from '../host/attempt.ts';
import { forEachInSlices } from '../host/concurrency.ts';
import { invalid, problem } from './problem.ts';

export function checkConstraints({ constraints = '' }: SemverSelection, where: string): void {
  if (attempt(() => testFor({ constraints }))) return;
  const hint = 'Write it like 1.x, ^1.2.0 or ">=1.2.0 <2.0.0".';
  throw invalid('InvalidConstraint', `${JSON.stringify(constraints)} is no range of versions`, hint, where);
}

/**
 * The name of the highest matching version. The choice among several names for one version is stable. `subject` starts
 * the message for none, as in "the repository has no tag".
 */
export async function highest(
  names: readonly string[],
  selection: SemverSelection,
  subject: string,
): Promise<string | Failure> {
  const [fitting] = await newest(names, 1, testFor(selection));
  if (fitting !== undefined) return fitting;
  const others = await newest(names, 3, () => true);
  const hint = others.length > 0 ? `The highest that it has: ${others.join(', ')}.` : 'Publish one, such as 1.0.0.';
  return problem('VersionNotFound', `${subject} that fits ${JSON.stringify(selection.constraints || '*')}`, hint);
}

/** The first `count` of the matching names, from the highest version down. */
async function newest(
  names: readonly string[],
  count: number,
  matches: (version: SemVer) => boolean,
): Promise<string[]> {
  const best: { name: string; version: SemVer }[] = [];
  await forEachInSlices(names, (name) => {
    const version = versionOf(name);
    if (version === undefined || !matches(version)) return;
    best.push({ name, version });
    best.sort(
      (a, b) => b.version.compare(a.version) || b.version.compareBuild(a.version) || (a.name < b.name ? -1 : 1),
    );
    best.splice(count);
  });
  return best.map(({ name }) => name);
}
