import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { accountSubject, agentPartsOf, handoverOf, rightsOf } from '../../../src/apply/rights.ts';
import { object, SEEDED } from './objects.ts';

const subject = accountSubject({ namespace: 'team', name: 'web' });
const ACCOUNT = { kind: 'ServiceAccount', name: 'web', namespace: 'team' };

function binding(kind: string, roleKind: string, who: object = ACCOUNT, namespace?: string): KubeObject {
  return object(kind, namespace ? { namespace } : {}, { subjects: [who], roleRef: { kind: roleKind, name: 'web' } });
}

const [app, account, role, clusterRole] = [
  object('App'),
  object('ServiceAccount'),
  object('Role'),
  object('ClusterRole'),
];
const local = binding('RoleBinding', 'Role');
const wide = binding('ClusterRoleBinding', 'ClusterRole');
const farRole = object('Role', { namespace: 'far' });
const far = binding('RoleBinding', 'Role', ACCOUNT, 'far');

test.each([
  [ACCOUNT, true],
  [{ kind: 'ServiceAccount', name: 'web' }, true],
  [{ kind: 'User', name: 'system:serviceaccount:team:web' }, true],
  [{ kind: 'Group', name: 'system:serviceaccounts:team' }, true],
  [{ ...ACCOUNT, namespace: 'far' }, false],
  [{ kind: 'User', name: 'web' }, false],
  [{ kind: 'Group', name: 'system:serviceaccounts:far' }, false],
])('a binding to %o carries the rights: %s', (who, carries) => {
  const bound = binding('RoleBinding', 'Role', who);
  const objects = [bound, role, farRole, clusterRole, account, object('ServiceAccount', { name: 'other' })];
  expect(rightsOf(subject, objects)).toEqual(carries ? [account, role, bound] : [account]);
});

test("the agent's parts are its own rights and its workload, not what every account has", () => {
  const runAs = (serviceAccountName: string): KubeObject =>
    object('Deployment', {}, { spec: { template: { spec: { serviceAccountName } } } });
  const shared = binding('RoleBinding', 'Role', { kind: 'Group', name: 'system:authenticated' });
  const objects = [runAs('web'), runAs('other'), shared, role, wide, clusterRole, account];
  expect(agentPartsOf(subject, objects)).toEqual([account, clusterRole, wide, runAs('web')]);
});

test("rights in the App's namespace go with the App", () => {
  expect(handoverOf([account, role, local], app)).toEqual({
    dependents: [account, role, local].map((dependent) => ({ object: dependent, to: app })),
    deletions: [],
  });
});

test('without an App in the cluster, the binding that takes the account along goes last', () => {
  expect(handoverOf([account, role, farRole, far, local], undefined).deletions).toEqual([far, local]);
  expect(handoverOf([account, farRole, far], undefined).deletions).toEqual([far, account]);
  expect(handoverOf([account, clusterRole, farRole, far, wide], undefined).deletions).toEqual([wide]);
});

test('every right goes exactly once, and only with an owner that Kubernetes allows and that goes itself', () => {
  const some = fc.shuffledSubarray([account, role, clusterRole, farRole, local, wide, far]);
  fc.assert(
    fc.property(some, fc.constantFrom(app, undefined), (objects, home) => {
      const rights = rightsOf(subject, objects);
      const { dependents, deletions } = handoverOf(rights, home);
      const handled = [...dependents.map((dependent) => dependent.object), ...deletions];
      expect(handled.map((item) => rights.indexOf(item)).sort((a, b) => a - b)).toEqual([...rights.keys()]);
      for (const { object: dependent, to } of dependents) {
        expect([undefined, dependent.metadata.namespace]).toContain(to.metadata.namespace);
        expect([home, ...deletions]).toContain(to);
      }
    }),
    SEEDED,
  );
});
