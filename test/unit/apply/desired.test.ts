import fc from 'fast-check';
import { expect, test } from 'vitest';
import { provenOwnerOf } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { applyOptionsOf, type ApplyOptions } from '../../../src/api/spec/deploy.ts';
import { desiredOf, type Desired } from '../../../src/apply/plan/desired.ts';
import type { Placement } from '../../../src/apply/plan/placement.ts';
import { autoscaledKeys } from '../../../src/apply/plan/scalers.ts';
import { BLOG, failureOf, object, ownedBy, SEEDED, SHOP } from './objects.ts';

function placement(options: Partial<ApplyOptions> = {}): Placement {
  return { owner: SHOP, defaultNamespace: 'home', options: { ...applyOptionsOf({}), ...options } };
}

function desire(manifest: KubeObject, options?: Partial<ApplyOptions>, autoscaled = new Set<string>()): Desired {
  return desiredOf({ manifest, origin: 'a.yaml:1' }, manifest.kind !== 'ClusterRole', placement(options), autoscaled);
}

test.each<[string | undefined, Partial<ApplyOptions>, string]>([
  [undefined, {}, 'home'],
  ['', {}, 'home'],
  ['team', {}, 'team'],
  ['team', { intoNs: 'one' }, 'one'],
  ['team', { mapNs: [] }, 'team'],
  ['team', { mapNs: ['team-b=x', 'team=y', 'y=z'] }, 'y'],
  [undefined, { mapNs: ['home=x'] }, 'x'],
])('the namespace %s with %o becomes %s', (namespace, options, expected) => {
  const { manifest, key } = desire(object('Service', { namespace }), options);
  expect([manifest.metadata.namespace, key]).toEqual([expected, `Service/${expected}/web`]);
});

test('a namespace that mapNs lacks is refused', () => {
  expect(failureOf(() => desire(object('Service'), { mapNs: ['a=b'] }))).toMatchObject({
    reason: 'UnmappedNamespace',
    where: 'Service team/web (a.yaml:1)',
  });
});

test('a cluster-scoped object loses its namespace, so that its identity matches the live one', () => {
  const { manifest } = desire(object('ClusterRole', { namespace: 'team' }), { intoNs: 'one', mapNs: ['a=b'] });
  expect(manifest.metadata.namespace).toBeUndefined();
  expect(provenOwnerOf(manifest)).toBe('team/shop');
});

test("an export from a cluster loses the server's fields and the old owner's marks", () => {
  const annotations = {
    'towline.dev/adopted': 'true',
    'towline.dev/record': '{}',
    'towline.dev/digest': 'x',
    note: 'a',
  };
  const metadata = { uid: 'u', resourceVersion: '7', generation: 2, managedFields: [], annotations };
  const { manifest, digest } = desire(ownedBy(BLOG, object('Service', metadata, { status: { a: 1 } })));
  expect(manifest).toEqual(
    ownedBy(SHOP, object('Service', { annotations: { note: 'a', 'towline.dev/digest': digest } })),
  );
});

test('stringData is folded into data, and wins', () => {
  const content = { data: { a: 'b2xk', b: 'Yg==' }, stringData: { a: 'né', c: null } };
  const { manifest } = desire(object('Secret', {}, content));
  expect([manifest.data, manifest.stringData]).toEqual([{ a: 'bsOp', b: 'Yg==', c: '' }, undefined]);
});

test.each([{ stringData: { a: 1 } }, { stringData: 'a' }, { data: 'a', stringData: { a: 'b' } }])(
  'the malformed Secret %o is left for the server to refuse',
  (content) => expect(desire(object('Secret', {}, content)).manifest).toMatchObject(content),
);

test('ignoreFields selects by kind and name', () => {
  const ignoreFields = [
    { paths: ['/a~1b/c~0d'] },
    { kind: 'Service', name: 'web', paths: ['/both'] },
    { kind: 'Secret', paths: ['/kind'] },
    { name: 'db', paths: ['/name'] },
  ];
  expect(desire(object('Service'), { ignoreFields }).ignored).toEqual([['a/b', 'c~d'], ['both']]);
});

test('an ignored field is set at creation, but changing it needs no apply', () => {
  const ignoreFields = [{ paths: ['/spec/list/0', '/spec/list/1'] }];
  const desireList = (...list: number[]): Desired => desire(object('Widget', {}, { spec: { list } }), { ignoreFields });
  expect(desireList(1, 2, 3).manifest.spec).toEqual({ list: [1, 2, 3] });
  expect(desireList(8, 9, 3).digest).toBe(desireList(1, 2, 3).digest);
  expect(desireList(1, 2, 4).digest).not.toBe(desireList(1, 2, 3).digest);
});

test('an autoscaler in the render takes the replicas of its target alone', () => {
  const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
  const options = { intoNs: 'one' };
  const keys = autoscaledKeys(
    [{ manifest: object('HorizontalPodAutoscaler', {}, { spec }), origin: '' }],
    placement(options),
  );
  expect(desire(object('Deployment'), options, keys).ignored).toEqual([['spec', 'replicas']]);
  expect(desire(object('StatefulSet'), options, keys).ignored).toEqual([]);
});

test('the digest follows the content, not the order of its keys, and the manifest is not changed', () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string({ maxLength: 4 }), fc.integer()), (spec) => {
      const manifest = object('Widget', {}, { spec: { ...spec } });
      const before = JSON.stringify(manifest);
      const { digest } = desire(manifest);
      expect(JSON.stringify(manifest)).toBe(before);
      expect(desire({ ...manifest, spec: Object.fromEntries(Object.entries(spec).reverse()) }).digest).toBe(digest);
      expect(desire({ ...manifest, spec: { ...spec, another: 1 } }).digest).not.toBe(digest);
    }),
    SEEDED,
  );
});
