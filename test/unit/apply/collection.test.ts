import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { collectedBy, isSpared, type Spared } from '../../../src/apply/removal/collection.ts';
import { fateOf, withUsers, type Fate } from '../../../src/apply/removal/fate.ts';
import { usedBy } from '../../../src/apply/removal/users.ts';
import { CONFIG_MAPS } from '../../../src/kube/resources.ts';
import { BLOG, object, ownedBy, SEEDED, SHOP } from './objects.ts';

const CLAIM = 'PersistentVolumeClaim';
const KEEP = { 'towline.dev/prune': 'false' };

function node(
  kind: string,
  name: string,
  owners: KubeObject[] = [],
  annotations = {},
  content: JsonMap = {},
): KubeObject {
  const ownerReferences = owners.map((owner) => ({
    apiVersion: owner.apiVersion,
    kind: owner.kind,
    name: owner.metadata.name,
    uid: owner.metadata.name,
  }));
  return object(kind, { name, uid: name, ownerReferences, annotations }, content);
}

function spared(deleted: KubeObject[], candidates: KubeObject[], others: KubeObject[] = []): Spared[] {
  const owners = new Map([...candidates, ...others, ...deleted].map((item) => [item.metadata.uid, item]));
  return collectedBy({ owner: SHOP, deleted, candidates, owners }).filter(isSpared);
}

const db = ownedBy(SHOP, node('Widget', 'db'));
const [alive, absent] = [node('Widget', 'alive'), node('Widget', 'absent')];
const [set, pod] = [node('StatefulSet', 'set', [db]), node('Pod', 'pod', [db])];
const ownSet = ownedBy(SHOP, node('StatefulSet', 'own', [db]));
const retaining = node(
  'StatefulSet',
  'retaining',
  [db],
  {},
  { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain' } } },
);

test.for<[string, boolean, KubeObject]>([
  ['a claim', true, node(CLAIM, 'data', [db])],
  ['a claim two owners down', true, node(CLAIM, 'data', [set])],
  ['a claim of another App', true, ownedBy(BLOG, node(CLAIM, 'data', [db]))],
  ['a claim whose other owner has gone', true, node(CLAIM, 'data', [db, absent])],
  ['a claim that also owns itself', true, node(CLAIM, 'data', [db, node(CLAIM, 'data')])],
  ['a claim with another owner that stays', false, node(CLAIM, 'data', [db, alive])],
  ['a claim of an owner that stays', false, node(CLAIM, 'data', [alive])],
  ['a claim of an owner that is spared', false, node(CLAIM, 'data', [ownSet])],
  ['a claim that is marked to be pruned', false, node(CLAIM, 'data', [db], { 'towline.dev/prune': 'true' })],
  ["a StatefulSet's own claim", false, node(CLAIM, 'data-set-12', [set])],
  ["a StatefulSet's own claim that is marked", true, node(CLAIM, 'data-set-12', [set], KEEP)],
  ['the claim of a StatefulSet that retains it', true, node(CLAIM, 'data-retaining-0', [retaining])],
  ['an ephemeral claim', false, node(CLAIM, 'pod-scratch', [pod])],
  ['an ephemeral claim that is marked', true, node(CLAIM, 'pod-scratch', [pod], KEEP)],
  ['another claim of a pod', true, node(CLAIM, 'data', [pod])],
  ['an ephemeral claim that is in git', true, ownedBy(SHOP, node(CLAIM, 'pod-scratch', [pod]))],
  ['an object of the App', true, ownedBy(SHOP, node('ConfigMap', 'settings', [set]))],
])('%s is spared: %s', ([, isSpared, candidate]) => {
  const found = spared([db], [candidate, ownSet], [alive, set, pod, retaining]).map(({ object: item }) => item);
  expect(found.includes(candidate)).toBe(isSpared);
});

/** What is left once the garbage collector has finished. */
function collected(objects: KubeObject[]): KubeObject[] {
  const uids = new Set(objects.map(({ metadata }) => metadata.uid));
  const left = objects.filter(
    ({ metadata: { ownerReferences = [] } }) =>
      ownerReferences.length === 0 || ownerReferences.some(({ uid }) => uids.has(uid)),
  );
  return left.length === objects.length ? left : collected(left);
}

test('in any graph of owners, releasing what is spared saves every claim and own object, and no release is needless', () => {
  const ROLES = ['deleted', 'own', 'claim', 'other'] as const;
  const nodes = fc.array(fc.tuple(fc.constantFrom(...ROLES), fc.array(fc.nat(11), { maxLength: 2 })), {
    minLength: 12,
    maxLength: 12,
  });
  let releases = 0;
  fc.assert(
    fc.property(nodes, (graph) => {
      const objects = graph.map(([role, owners], index) => {
        const references = owners.filter((other) => other < index).map((other) => node('Widget', `n${other}`));
        const plain = node(role === 'claim' ? CLAIM : 'Widget', `n${index}`, references);
        return role === 'deleted' || role === 'own' ? ownedBy(SHOP, plain) : plain;
      });
      const having = (...roles: string[]): KubeObject[] =>
        objects.filter((_, index) => roles.includes(graph[index]?.[0] ?? ''));
      const found = spared(having('deleted'), having('deleted', 'own', 'claim'), objects);
      const survivors = (released: Spared[]): string[] =>
        collected(
          having('own', 'claim', 'other').map((item) => {
            const from = released.find((other) => other.object === item)?.from ?? [];
            const ownerReferences = item.metadata.ownerReferences?.filter((owner) => !from.includes(owner));
            return { ...item, metadata: { ...item.metadata, ownerReferences } };
          }),
        ).map(({ metadata }) => metadata.name);
      expect(survivors(found)).toEqual(
        expect.arrayContaining(having('own', 'claim').map(({ metadata }) => metadata.name)),
      );
      for (const one of found)
        expect(survivors(found.filter((other) => other !== one))).not.toContain(one.object.metadata.name);
      releases += found.length;
    }),
    SEEDED,
  );
  expect(releases).toBeGreaterThan(50);
});

test('owners that own each other are left alone', () => {
  const [one, two] = [
    node('Widget', 'one', [db, node('Widget', 'two')]),
    node('Widget', 'two', [node('Widget', 'one')]),
  ];
  expect(spared([db], [node(CLAIM, 'data', [two])], [one, two])).toEqual([]);
});

test('a pod uses what its volumes, environment, pull Secrets and account name', () => {
  const container = {
    env: [
      { valueFrom: { configMapKeyRef: { name: 'key' } } },
      { valueFrom: { secretKeyRef: { name: 'key' } } },
      { value: 'x' },
    ],
    envFrom: [{ configMapRef: { name: 'all' } }, { secretRef: { name: 'all' } }],
  };
  const volumes = [
    { configMap: { name: 'mounted' } },
    { secret: { secretName: 'mounted' } },
    { projected: { sources: [{ configMap: { name: 'projected' } }, { secret: { name: 'projected' } }] } },
    { csi: { nodePublishSecretRef: { name: 'csi' } } },
    { persistentVolumeClaim: { claimName: 'data' } },
  ];
  const spec = {
    initContainers: [container],
    volumes,
    imagePullSecrets: [{ name: 'pull' }],
    serviceAccountName: 'web',
  };
  expect(usedBy(object('Pod', {}, { spec })).sort()).toEqual([
    ...['all', 'key', 'mounted', 'projected'].map((name) => `ConfigMap/team/${name}`),
    `${CLAIM}/team/data`,
    ...['all', 'csi', 'key', 'mounted', 'projected', 'pull'].map((name) => `Secret/team/${name}`),
    'ServiceAccount/team/web',
  ]);
});

const config = { object: node('ConfigMap', 'config'), resource: CONFIG_MAPS, scope: '' };

test.for([
  [undefined, undefined, 'delete'],
  ['it holds data', undefined, 'keep'],
  [undefined, 'takes', 'wait'],
  ['it holds data', 'takes', 'wait'],
  [undefined, 'needs', 'keep'],
  [undefined, 'unknown', 'wait'],
  ['it holds data', 'unknown', 'keep'],
] as const)("with the reason to keep %s and a sibling's interest %s: %s", ([whyKeep, kind, action]) => {
  expect(fateOf(config, whyKeep, kind && { kind, why: '' }).action).toBe(action);
});

test.for([
  ['prune', undefined, 'wait'],
  ['prune', 'delete', 'delete'],
  ['prune', 'keep', 'keep'],
  ['teardown', 'wait', 'wait'],
  ['teardown', 'keep', 'keep'],
  ['teardown', undefined, 'keep'],
] as const)('in a %s, for a workload that is to %s, what it uses is to %s', ([stage, ofWorkload, action]) => {
  const workload = node('Deployment', 'web');
  const fates = [
    { ...config, action: 'delete' },
    ...(ofWorkload ? [{ ...config, object: workload, action: ofWorkload }] : []),
  ];
  expect(withUsers(fates as Fate[], new Map([['ConfigMap/team/config', [workload]]]), { stage })[0]?.action).toBe(
    action,
  );
});
