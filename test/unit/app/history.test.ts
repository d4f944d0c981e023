import { expect, test } from 'vitest';
import type { Deploy } from '../../../src/api/record.ts';
import type { HistoryEntry } from '../../../src/api/status.ts';
import { pastDeploysOf } from '../../../src/app/history.ts';
import { appWithRecord, deploy } from './facts.ts';

/** Each entry is `NUMBER REVISION RESULT`, the newest first. A commit's subject is its revision. */
function linesOf(entries: string[], deploys: Deploy[]): string[] {
  const history = entries.map((text): HistoryEntry => {
    const [number, revision = '', reason] = text.split(' ');
    const result = reason === 'ok' ? ({ result: 'Succeeded' } as const) : ({ result: 'Failed', reason } as const);
    const commit = { author: 'Ann', subject: revision };
    return {
      number: Number(number) || undefined,
      revision,
      commit,
      generation: 1,
      time: '2026-03-02T11:00:00Z',
      ...result,
    };
  });
  return pastDeploysOf(appWithRecord({ deploys }, { history })).map((line) => {
    expect([undefined, line.revision]).toContain(line.commit?.subject);
    const notes = [line.failedFirst && `after ${line.failedFirst}`, line.objectsOf && `of ${line.objectsOf}`];
    return [line.number ?? '-', line.revision, line.result, ...notes].filter(Boolean).join(' ');
  });
}

const [A, B] = [deploy(1, 'a', 'Deployed'), deploy(2, 'b', 'Deployed')];

test.for<[string, string[], Deploy[], string[]]>([
  [
    'a failure that later succeeds',
    ['2 b ok', '2 b Timeout', '1 a ok'],
    [B, A],
    ['2 b Succeeded after Timeout', '1 a Succeeded'],
  ],
  [
    'a failure that a commit which changes nothing repeats',
    ['2 c Denied', '- x BadYaml', '2 b Timeout'],
    [deploy(2, 'b', 'Failed')],
    ['2 b Failed', '- x Failed'],
  ],
  [
    'a revert of a broken commit',
    ['2 d ok', '- c BadYaml', '2 b ok'],
    [B],
    ['- d Succeeded of 2', '- c Failed', '2 b Succeeded'],
  ],
  [
    'drift that could not be corrected, and then a deploy under way',
    ['2 b ok', '2 b Denied', '2 b ok'],
    [deploy(3, 'c', 'Progressing'), B],
    ['3 c Unfinished', '- b Succeeded of 2', '- b Failed of 2', '2 b Succeeded'],
  ],
  ['a fix that waited after a rollback', ['- c RolledBack', '1 a ok'], [A], ['1 a Succeeded']],
  ['a success that was trimmed away', ['2 b Denied'], [B, A], ['- b Failed of 2', '2 b Succeeded', '1 a Succeeded']],
  ['a restore, after which only a later commit is reported', ['2 z ok'], [B, A], ['2 b Succeeded', '1 a Succeeded']],
  ['a deploy that the record has forgotten', ['1 z ok', '1 a Timeout'], [], ['1 a Succeeded after Timeout']],
  [
    'a rollback past a deploy that never ended',
    ['3 a ok', '1 a ok'],
    [deploy(3, 'a', 'Deployed', { rollbackTo: 1 }), deploy(2, 'b', 'Progressing'), A],
    ['3 a Succeeded', '2 b Unfinished', '1 a Succeeded'],
  ],
])('each number has one line and its own revision, with %s', ([, entries, deploys, expected]) => {
  expect(linesOf(entries, deploys)).toEqual(expected);
});

test('after a restore, the record still tells the commit and the causes', () => {
  const causes = [{ kind: 'Commit' as const, revision: 'b', commit: { author: 'Ann', subject: 'Bump' } }];
  expect(pastDeploysOf(appWithRecord({ deploys: [{ ...B, causes }] }))).toMatchObject([
    { number: 2, commit: { subject: 'Bump' }, causes },
  ]);
});
