import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { applyOrder, deleteOrder } from '../../../src/apply/plan/order.ts';
import { annotated, failureOf, object, SEEDED } from './objects.ts';

const WAVE = 'towline.dev/wave';
const APPLIED = [
  ['CustomResourceDefinition', 'Namespace'],
  ['ClusterRole', 'Role', 'ServiceAccount'],
  ['RoleBinding'],
  ['ConfigMap', 'PersistentVolume', 'Secret', 'Service'],
  ['Deployment', 'Ingress', 'Job', 'PersistentVolumeClaim'],
  ['APIService'],
  ['App', 'Widget'],
  ['ValidatingWebhookConfiguration'],
];
const ALL = APPLIED.flat().map((kind) => object(kind));

const kinds = (group: KubeObject[]): string[] => group.map(({ kind }) => kind).sort();
const names = (group: KubeObject[]): string[] => group.map(({ metadata }) => metadata.name).sort();
const applied = (objects: KubeObject[]): KubeObject[][][] =>
  applyOrder(objects.map((manifest) => ({ manifest }))).map((wave) =>
    wave.map((tier) => tier.map(({ manifest }) => manifest)),
  );
const wavesIn = (...objects: KubeObject[]): string[][] => applied(objects).map((wave) => names(wave.flat()));
const inWave = (name: string, wave: string, kind = 'ConfigMap'): KubeObject => annotated(kind, { [WAVE]: wave }, name);
const kapp = (name: string, rule?: string, kind = 'ConfigMap'): KubeObject =>
  annotated(kind, { 'kapp.k14s.io/change-group': name, ...(rule && { 'kapp.k14s.io/change-rule.x': rule }) }, name);

test('the order of applying and of deleting does not depend on the order of the files', () => {
  fc.assert(
    fc.property(fc.shuffledSubarray(ALL, { minLength: ALL.length }), (objects) => {
      expect(applied(objects).map((wave) => wave.map(kinds))).toEqual([APPLIED]);
      expect(deleteOrder(objects).map(kinds)).toEqual([
        ['App', 'Widget'],
        ['ValidatingWebhookConfiguration'],
        ...APPLIED.slice(1, 6).reverse(),
        ['CustomResourceDefinition'],
        ['Namespace'],
      ]);
    }),
    { ...SEEDED, numRuns: 30 },
  );
});

test('each object is applied once, in the order of its wave, and deleted in the reverse', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: -12, max: 12 })), (waves) => {
      const objects = waves.map((wave) => inWave(String(wave), String(wave)));
      const sorted = waves.toSorted((a, b) => a - b);
      const numbers = (list: KubeObject[]): number[] => list.map(({ metadata }) => Number(metadata.name));
      expect(numbers(applied(objects).flat(2))).toEqual(sorted);
      expect(applied(objects)).toHaveLength(new Set(waves).size);
      expect(numbers(deleteOrder(objects).flat())).toEqual(sorted.toReversed());
    }),
    SEEDED,
  );
});

test('a Namespace without a wave goes with the first wave', () => {
  const plain = [object('Namespace', { name: 'ns' }), object('Service', { name: 'b' })];
  expect(wavesIn(...plain, inWave('a', '-5'), inWave('late', '1', 'Namespace'))).toEqual([
    ['a', 'ns'],
    ['b'],
    ['late'],
  ]);
});

test("Argo CD's wave counts unless Towline's is there", () => {
  const argo = { 'argocd.argoproj.io/sync-wave': '2' };
  const objects = [annotated('Job', argo, 'c'), annotated('Job', { ...argo, [WAVE]: '0' }, 'a'), inWave('b', ' +1 ')];
  expect(wavesIn(...objects)).toEqual([['a'], ['b'], ['c']]);
});

test("kapp's change rules give an order", () => {
  const objects = [kapp('c', 'upsert after upserting b'), kapp('b'), kapp('a', 'upsert before upserting b')];
  expect(wavesIn(...objects, kapp('d', 'upsert after upserting nobody'))).toEqual([['a', 'd'], ['b'], ['c']]);
});

test.for<[string, KubeObject[], string]>([
  ['before', [kapp('a', 'delete before deleting b'), kapp('b', undefined, 'Deployment'), kapp('c')], 'a b c'],
  ['after', [kapp('a', 'delete after deleting b', 'Widget'), kapp('b'), kapp('c', undefined, 'Role')], 'b a c'],
  [
    'not behind an operator',
    [kapp('a', 'delete after deleting b', 'Widget'), kapp('b', undefined, 'Job'), kapp('c', undefined, 'Job')],
    'b a c',
  ],
  ['in a chain', [kapp('a', 'delete after deleting b'), kapp('b', 'delete after deleting c'), kapp('c')], 'c b a'],
  ['against the apply', [kapp('a', 'upsert after upserting b'), kapp('b', 'delete before deleting a')], 'b a'],
  ['but not in a cycle', [kapp('a', 'delete after deleting b'), kapp('b', 'delete after deleting a', 'Job')], 'b a'],
  ['but not behind a Namespace', [kapp('a', 'delete after deleting b'), kapp('b', undefined, 'Namespace')], 'a b'],
])("kapp's change rules order deletions: %s", ([, objects, order]) => {
  expect(deleteOrder(objects).map(names).join(' ')).toBe(order);
});

test.each([
  ['a word', [inWave('a', 'first')], 'towline.dev/wave is "first", not a whole number'],
  ['a fraction', [inWave('a', '1.5')], 'not a whole number'],
  ['empty', [inWave('a', '')], 'not a whole number'],
  ['no text at all', [inWave('a', true as never)], 'is "true", not a whole number'],
  ['a cycle', [kapp('a', 'upsert after upserting b'), kapp('b', 'upsert after upserting a')], 'form a cycle'],
])('an order that is %s stops an apply, but no deletion', (_, objects, cause) => {
  expect(failureOf(() => applied(objects))).toMatchObject({
    reason: 'InvalidOrder',
    cause: expect.stringContaining(cause),
    terminal: true,
  });
  expect(deleteOrder(objects)).toEqual([objects]);
});
