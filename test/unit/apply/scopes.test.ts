import { expect, test } from 'vitest';
import type { DeployRecord } from '../../../src/api/record.ts';
import { parseScope, recordForTarget, scopeKey, withoutScopes, withScopes } from '../../../src/apply/scopes.ts';
import { failureOf } from './objects.ts';

const record: DeployRecord = { version: 1, target: 'local', scopes: ['b', 'c'], closing: true };

test.each([
  ['Secret/team', { kind: 'Secret', group: '', namespace: 'team' }],
  [
    'ClusterRole.rbac.authorization.k8s.io/',
    { kind: 'ClusterRole', group: 'rbac.authorization.k8s.io', namespace: '' },
  ],
  ['Secret/not/valid', { kind: 'Secret', group: '', namespace: 'not/valid' }],
])('the scope %s is written and read', (key, scope) => {
  expect([scopeKey(scope), parseScope(key)]).toEqual([key, scope]);
});

test('scopes are a sorted set, so that an equal record has equal text', () => {
  expect(withScopes(record, ['c', 'a'])).toEqual({ ...record, scopes: ['a', 'b', 'c'] });
  expect(withoutScopes(record, new Set(['b', 'x']))).toEqual({ ...record, scopes: ['c'] });
});

test('an App changes clusters only while it has no objects', () => {
  const fresh = { version: 1, target: 'far', scopes: [] };
  expect(recordForTarget(record, 'local')).toBe(record);
  expect(recordForTarget(undefined, 'far')).toEqual(fresh);
  expect(recordForTarget({ ...record, scopes: [] }, 'far')).toEqual(fresh);
  expect(failureOf(() => recordForTarget(record, 'far'))).toMatchObject({ reason: 'TargetChanged', terminal: true });
});
