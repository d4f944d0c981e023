import { expect, test } from 'vitest';
import { describeFailure } from '../../../src/api/failure.ts';
import { extended, namesRevision, withLog } from '../../../src/api/wording.ts';

const COMMIT = '3f2a9c1d'.padEnd(40, '0');

test.each([
  [COMMIT, COMMIT, true],
  ['3f2a9c1', COMMIT, true],
  ['3f2a9c1d0', COMMIT, true],
  ['3f2a9c', COMMIT, false],
  ['3f2a9c1e', COMMIT, false],
  ['1.2.3', '1.2.30', false],
  ['3f2a9c1d,1.2.3', `${COMMIT},1.2.3`, true],
  ['3f2a9c1', `${COMMIT},1.2.3`, false],
  ['1.2.3@sha256:3f2a9c1', `1.2.3@sha256:${COMMIT.padEnd(64, '0')}`, true],
])('%s names %s: %s', (text, revision, expected) => expect(namesRevision(text, revision)).toBe(expected));

test.each([
  ['it failed.', 'hooks: it failed. Try again.'],
  ['two\nlines\n', 'hooks: two\nlines. Try again.'],
  [withLog('it failed', 'one\ntwo\n'), 'hooks: it failed. Try again. Its log ends:\none\ntwo'],
  [extended(withLog('it failed', 'one'), ' (1 more)'), 'hooks: it failed (1 more). Try again. Its log ends:\none'],
])('the advice after %j comes before any log', (cause, expected) => {
  expect(describeFailure({ stage: 'hooks', reason: 'HookFailed', cause, hint: 'Try again.' })).toBe(expected);
});
