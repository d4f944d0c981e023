import { expect, test } from 'vitest';
import type { Deploy } from '../../../src/api/record.ts';
import { releaseAfter } from '../../../src/app/observe/next-release.ts';
import { deploy } from './facts.ts';

test.for<[string, Deploy | undefined, revision: number, isUpgrade: boolean]>([
  ['nothing', undefined, 1, false],
  ['an install that is under way', deploy(1, 'a', 'Progressing'), 2, false],
  ['a failed install', deploy(1, 'a', 'Failed'), 2, false],
  ['a second failed install', deploy(2, 'b', 'Failed', { kind: 'install' }), 3, false],
  ['an install', deploy(1, 'a', 'Deployed'), 2, true],
  ['a failed takeover of revision 7', deploy(1, 'a', 'Failed', { kind: 'upgrade', releaseRevision: 8 }), 9, true],
  ['a failed upgrade', deploy(2, 'b', 'Failed'), 3, true],
  ['a rollback', deploy(3, 'a', 'Deployed', { kind: 'rollback' }), 4, true],
])('the release after %s', ([, previous, revision, isUpgrade]) => {
  expect(releaseAfter(previous)).toEqual({ revision, isUpgrade });
});
