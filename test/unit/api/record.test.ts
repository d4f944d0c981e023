import { describe, expect, test } from 'vitest';
import { specDigestOf, type App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { recordOf, type DeployRecord } from '../../../src/api/record.ts';
import { isAnswered } from '../../../src/api/requests.ts';
import { annotated, failureOf, object } from '../apply/objects.ts';

const appWith = (text: string): App => annotated('App', { 'towline.dev/record': text }) as App;

test('a record is read back whole, and a new App has none', () => {
  const record = { version: 1, target: 'local', scopes: ['Secret/team'], jobs: { a: { digest: 'd' } }, closing: true };
  expect(recordOf(appWith(JSON.stringify(record)))).toEqual(record);
  expect(recordOf(object('App') as App)).toBeUndefined();
});

test.each([
  '',
  '{"version":1,',
  'null',
  '{"version":1,"target":"local"}',
  '{"version":2,"target":"local","scopes":[]}',
])('the record "%s" is refused, not taken for an empty one', (text) =>
  expect(failureOf(() => recordOf(appWith(text)))).toMatchObject({ reason: 'UnreadableRecord', terminal: true }),
);

describe('a record of Towline 0.1', () => {
  const spec = { fetch: [{ git: { url: 'u' } }], cluster: { kubeconfigSecretRef: { name: 'k' }, namespace: 'there' } };
  const recipe = specDigestOf({ fetch: spec.fetch });
  const entry = (number: number): JsonMap => ({
    number,
    revision: '',
    release: `${number}`,
    recipe,
    time: '2026-01-01T00:00:00Z',
  });
  const read = (fields: JsonMap, status: JsonMap = {}): DeployRecord | undefined =>
    recordOf({ ...appWith(JSON.stringify({ version: 1, target: 'local', scopes: [], ...fields })), spec, status });

  test('keeps a hook with a TTL that was running from running twice', () => {
    const run = { name: 'pre-install', id: 'change', attempt: 'a1', done: [] };
    const { runs, jobs } = read({ runs: { pre: { ...run, expiring: { key: 5 } } } }) ?? {};
    expect([runs, jobs]).toEqual([{ pre: run }, { key: { digest: '', attempt: 'a1', since: 5, ttl: 3600 } }]);
  });

  test.for<[string, JsonMap, results: string[], expected: string]>([
    ['an install under way', { deploys: [entry(1)] }, [], 'install Progressing'],
    ['a success that only the status knows of', { deploys: [entry(1)] }, ['Succeeded'], 'install Deployed'],
    ['an install after a failed one', { deploys: [entry(2), entry(1)] }, ['Failed', 'Failed'], 'install Failed'],
    ['an upgrade', { deploys: [entry(2), entry(1)] }, ['Succeeded', 'Failed'], 'upgrade Failed'],
    [
      'an upgrade after a restore',
      { deploys: [entry(2), { ...entry(1), succeeded: true }] },
      [],
      'upgrade Progressing',
    ],
    ['a rollback', { deploys: [{ ...entry(2), rollbackTo: 1 }, entry(1)] }, [], 'rollback Progressing'],
  ])('gives the kind and phase of %s, at revision 1', ([, fields, results, expected]) => {
    const history = results.map((result, index) => ({ number: index + 1, result })).reverse();
    const [deploy] = read(fields, { history })?.deploys ?? [];
    expect([`${deploy?.kind} ${deploy?.phase}`, deploy?.releaseRevision]).toEqual([expected, 1]);
  });

  const unfinishedHooks = { runs: { pre: { name: 'pre-upgrade', id: 'a', attempt: '', done: [] } } };
  test.for<[string, JsonMap, JsonMap, string]>([
    ['is taken as deployed', {}, {}, 'Deployed'],
    ['goes on with its hooks', unfinishedHooks, {}, 'Progressing'],
    ['does not go on while paused', unfinishedHooks, { paused: true }, 'Failed'],
    ['is unfinished under rollbackOnFailure', {}, { deploy: [{ apply: { rollbackOnFailure: true } }] }, 'Progressing'],
  ])('that was restored without status %s', ([, fields, more, phase]) => {
    const app = appWith(JSON.stringify({ version: 1, target: 'local', scopes: [], deploys: [entry(1)], ...fields }));
    const metadata = { ...app.metadata, creationTimestamp: '2026-02-01T00:00:00Z' };
    expect(recordOf({ ...app, metadata, spec: { ...spec, ...more } })?.deploys?.[0]?.phase).toBe(phase);
  });

  test('keeps its answers, and its hold still matches the spec', () => {
    const handled = { rollback: '1/a', refusal: 'gone', resume: 'b', force: 'force/c' };
    const record = read({ deploys: [entry(1)], hold: { revision: '', release: '', recipe }, handled }) ?? {};
    const answered = [
      isAnswered(record, 'rollback', '1/a'),
      isAnswered(record, 'resume', 'b'),
      isAnswered(record, 'sync', 'force/c'),
    ];
    expect(answered).toEqual([true, true, true]);
    expect(record).toMatchObject({
      hold: { recipe: specDigestOf(spec) },
      refusal: { request: '1/a', message: 'gone' },
    });
    expect(read(record)).toEqual(record);
  });
});
