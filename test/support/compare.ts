import type { KubeObject } from '../../src/api/object.ts';
import { ObjectComparer, pairsOf, type ObjectName } from '../../src/apply/diff/compare.ts';
import type { Hunk } from '../../src/apply/diff/hunks.ts';

interface ObjectDiff extends ObjectName {
  change: 'added' | 'changed' | 'removed';
  /** The diff of the object's YAML, with sorted keys. A changed secret shows as two masked lines. */
  hunks: Hunk[];
}

/**
 * The objects that differ, in the order of `after` and then those that were removed. The values of all Secrets in
 * either list are masked wherever they appear, and so are `secretTexts`, such as values that came from a Secret.
 */
export function compareObjects(
  before: readonly KubeObject[],
  after: readonly KubeObject[],
  secretTexts: readonly string[] = [],
): ObjectDiff[] {
  const comparer = new ObjectComparer([...before, ...after], secretTexts);
  return pairsOf(before, after).flatMap((pair): ObjectDiff[] => {
    const [object, hunks] = [pair.after ?? pair.before, comparer.compare(pair).hunks];
    if (object === undefined || hunks.length === 0) return [];
    const change = pair.before === undefined ? 'added' : pair.after === undefined ? 'removed' : 'changed';
    return [{ ...comparer.nameOf(object), change, hunks }];
  });
}
