import type SemVer from 'semver/classes/semver.js';
import type { Failure } from '../api/failure.ts';
import type { SemverSelection } from '../api/spec/sources.ts';
import { testFor, versionOf } from '../api/versions.ts';
import { attempt } from '../host/attempt.ts';
import { invalid, problem } from './problem.ts';

export function checkConstraints({ constraints = '' }: SemverSelection, where: string): void {
  if (attempt(() => testFor({ constraints }))) return;
  const hint = 'Write it like 1.x, ^1.2.0 or ">=1.2.0 <2.0.0".';
  throw invalid('InvalidConstraint', `${JSON.stringify(constraints)} is no range of versions`, hint, where);
}

/** The name of the highest matching version. The choice among several names for one version is stable. */
export function highest(names: Iterable<string>, selection: SemverSelection): string | undefined {
  return newestFirst(names, testFor(selection))[0];
}

/** `subject` starts the message, as in "the repository has no tag". */
export function noVersion(subject: string, names: Iterable<string>, { constraints }: SemverSelection): Failure {
  const newest = newestFirst(names, () => true).slice(0, 3);
  const hint = newest.length > 0 ? `The highest that it has: ${newest.join(', ')}.` : 'Publish one, such as 1.0.0.';
  return problem('VersionNotFound', `${subject} that fits ${JSON.stringify(constraints || '*')}`, hint);
}

function newestFirst(names: Iterable<string>, matches: (version: SemVer) => boolean): string[] {
  const versions = [...names].flatMap((name) => {
    const version = versionOf(name);
    return version && matches(version) ? [{ name, version }] : [];
  });
  return versions
    .sort((a, b) => b.version.compare(a.version) || b.version.compareBuild(a.version) || (a.name < b.name ? -1 : 1))
    .map(({ name }) => name);
}
