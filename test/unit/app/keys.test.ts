import { describe, expect, test } from 'vitest';
import { haveDifferentKeys, isKeyed, Key } from '../../../src/api/key.ts';
import { withDigestsOf } from '../../../src/api/record-keys.ts';
import type { Deploy, HoldRecord, JobRecord, PendingRecord, ReleaseState } from '../../../src/api/record.ts';
import { endsHold } from '../../../src/app/gates/hold.ts';
import { pendingRecordOf } from '../../../src/app/observe/pending.ts';
import { excessOf, expendableDeploysOf } from '../../../src/app/storage/quota.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { withReleaseNamespacesOf } from '../../../src/render/release-namespace.ts';
import { appWith, deploy } from './facts.ts';

const [key, lost] = [Key.temporary(), Key.temporary()];

describe('a key', () => {
  test('gives each App other digests, and keys a digest only once', () => {
    const [a, b] = ['a', 'b'].map((name) => key.forApp({ namespace: 'team', name }).keyed('digest'));
    expect([isKeyed(a), haveDifferentKeys(a, b), a?.slice(8) === b?.slice(8)]).toEqual([true, true, false]);
    expect(key.keyed(key.keyed('digest'))).toBe(key.keyed('digest'));
  });

  test('opens only what it has sealed, unchanged', () => {
    const sealed = key.seal(Buffer.from('a password'));
    const changed = Buffer.from(sealed, 'base64').map((byte, at) => (at === 13 ? byte ^ 1 : byte));
    expect(key.open(sealed)?.toString()).toBe('a password');
    expect([lost.open(sealed), key.open(Buffer.from(changed).toString('base64')), key.open('')]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
});

test.for<[string, JobRecord, isCurrent: boolean, hasRun: boolean]>([
  ['its unkeyed digest', { digest: 'same' }, false, true],
  ['another manifest', { digest: key.keyed('other') }, true, false],
  ['a manifest that has come back', { digest: key.keyed('same'), isOutdated: true }, false, true],
  ['a lost key, in the current release', { digest: lost.keyed('same') }, true, true],
  ['a lost key, in a release that has changed the Job', { digest: lost.keyed('other'), isOutdated: true }, true, false],
])('a Job that is recorded with %s', ([, job, isCurrent, hasRun]) => {
  const record = { version: 1 as const, target: 'local', scopes: [], jobs: { job } };
  const { jobs } = withDigestsOf(record, { change: undefined, digestOf: () => key.keyed('same') }, { key, isCurrent });
  expect(jobs?.job).toEqual(hasRun ? { digest: key.keyed('same') } : { ...job, isOutdated: true });
});

test.for<[string, Partial<PendingRecord>, boolean]>([
  ['a lost key', {}, true],
  ['a lost key and a later commit that only the status knows', { revision: 'reported' }, true],
  ['a lost key and a new commit', { revision: 'new' }, false],
  ['a lost key and a changed Secret', { versions: 'new' }, false],
  ['a change under the same key', { digest: lost.keyed('changed') }, false],
])('whether a waiting release keeps its id after %s', ([, change, keeps]) => {
  const known = { id: lost.keyed('a'), digest: lost.keyed('a'), revision: 'a', versions: 'a' };
  const status = {
    pending: { id: known.id, revision: 'reported', reason: 'AwaitingApproval' as const, summary: '', changes: [] },
  };
  const newest = { digest: key.keyed('a'), revision: 'a', versions: 'a', ...change };
  expect(pendingRecordOf(known, newest, status).id).toBe(keeps ? known.id : newest.digest);
});

test.for<[string, Partial<HoldRecord>, boolean]>([
  ['a commit that renders the same', {}, false],
  ['a commit that renders other objects', { objects: lost.keyed('b') }, true],
  ['a lost key', { files: key.keyed('b'), inputs: key.keyed('b'), objects: key.keyed('b') }, false],
])('whether a hold ends with %s', ([, change, ends]) => {
  const digests = (name: string): HoldRecord => ({
    revision: name,
    release: name,
    recipe: '',
    files: lost.keyed(name),
    inputs: lost.keyed(name),
    objects: lost.keyed('a'),
  });
  for (const failure of [undefined, 'it failed']) {
    expect(endsHold({ ...digests('a'), failure }, { ...digests('b'), ...change })).toBe(ends);
  }
});

test.for<[string, number | undefined]>([
  ['exceeded quota: q, requested: secrets=1, used: secrets=5, limited: secrets=5', 1],
  ['exceeded quota: q, requested: count/secrets=1, used: count/secrets=1002, limited: count/secrets=1k', 3],
  ['exceeded quota: q, requested: configmaps=1, used: configmaps=5, limited: configmaps=5', undefined],
  ['secrets is forbidden', undefined],
])('the excess in "%s" is %s', ([message, excess]) => {
  expect(excessOf(new ApiError(403, { kind: 'Status', message }))).toBe(excess);
});

const DEPLOYS: Deploy[] = [
  deploy(4, 'd', 'Failed'),
  deploy(3, 'c', 'Failed'),
  deploy(2, 'b', 'Deployed'),
  deploy(1, 'a', 'Deployed'),
];

test.for<[string, ReleaseState, Record<string, string>, withNewest: boolean, number[]]>([
  ['an App', { deploys: DEPLOYS }, {}, false, [1, 3]],
  ['an App that needs the room itself', { deploys: DEPLOYS }, {}, true, [1, 3, 2, 4]],
  [
    'an App that has rolled back',
    { deploys: [deploy(5, 'a', 'Deployed', { rollbackTo: 1 }), ...DEPLOYS] },
    {},
    false,
    [2, 3, 4],
  ],
  ['an App that is asked to roll back', { deploys: DEPLOYS }, { rollback: '1/a' }, false, []],
])('the renders of %s that may give way', ([, state, requests, withNewest, numbers]) => {
  expect(expendableDeploysOf(appWith({}, requests), state, withNewest).map(({ number }) => number)).toEqual(numbers);
});

test('a step that rewrites the objects of several releases leaves each in its own namespace', () => {
  const json = (name: string): string => JSON.stringify({ kind: 'ConfigMap', metadata: { name } });
  const previous = [
    {
      path: 'in',
      objects: [
        { json: json('a'), origin: '', releaseNamespace: 'one' },
        { json: json('b'), origin: '' },
      ],
    },
  ];
  const [file] = withReleaseNamespacesOf(previous, [
    { path: 'out', objects: ['b', 'a', 'new'].map((name) => ({ json: json(name), origin: '' })) },
  ]);
  expect(file?.objects?.map(({ releaseNamespace }) => releaseNamespace)).toEqual([undefined, 'one', undefined]);
});
