import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { claimOf, withClaimMarks, type Claim } from '../../../src/apply/ownership.ts';
import { annotated, BLOG, object, ownedBy, SHOP } from './objects.ts';

const plain = object('Secret');
const taking = (from: string): KubeObject => annotated('Secret', { 'towline.dev/take-from': from });
const parent = { apiVersion: 'example.com/v1', kind: 'Widget', name: 'maker', uid: 'u' };
const copy = { ...ownedBy(BLOG, plain), kind: 'ConfigMap' };

test.each<[string, KubeObject, KubeObject, object]>([
  ['its own', plain, ownedBy(SHOP, plain), { verdict: 'own' }],
  [
    "its own, with Helm's old marks",
    plain,
    ownedBy(SHOP, annotated('Secret', { 'meta.helm.sh/release-name': 'a' })),
    { verdict: 'own' },
  ],
  ["nobody's", plain, plain, { verdict: 'adopt' }],
  ["a copy of another App's", plain, copy, { verdict: 'adopt' }],
  [
    'one that only says managed-by',
    plain,
    object('Secret', { labels: { 'app.kubernetes.io/managed-by': 'Helm' } }),
    { verdict: 'adopt' },
  ],
  [
    'one with an owner that is no controller',
    plain,
    object('Secret', { ownerReferences: [parent] }),
    { verdict: 'adopt' },
  ],
  [
    "a controller's child",
    taking('team/blog'),
    object('Secret', { ownerReferences: [{ ...parent, controller: true }] }),
    { verdict: 'refuse', cause: 'it exists and is controlled by Widget maker' },
  ],
  ["another App's", plain, ownedBy(BLOG, plain), { verdict: 'refuse', cause: 'it belongs to the App team/blog' }],
  [
    "a remote namesake's",
    plain,
    ownedBy({ ...SHOP, remote: true }, plain),
    { verdict: 'refuse', cause: 'it belongs to the App team/shop of another cluster' },
  ],
  ['one that it takes', taking('team/blog'), ownedBy(BLOG, plain), { verdict: 'take', from: 'team/blog' }],
  ['one that it takes from the wrong App', taking('team/wiki'), ownedBy(BLOG, plain), { verdict: 'refuse' }],
  ['one that was taken from it', plain, ownedBy(BLOG, taking('team/shop')), { verdict: 'yield' }],
  [
    'one that was taken from it long ago',
    plain,
    ownedBy(BLOG, annotated('Secret', { 'towline.dev/taken-from': 'team/shop' })),
    { verdict: 'yield' },
  ],
  ['one that both take', taking('team/blog'), ownedBy(BLOG, taking('team/shop')), { verdict: 'yield' }],
])('an App meets %s, with adopt or without', (_, manifest, live, claim) => {
  expect([false, true].map((adopt) => claimOf(SHOP, manifest, live, { adopt }))).toMatchObject([claim, claim]);
});

test.each([
  ['Helm', { annotations: { 'meta.helm.sh/release-name': 'a' } }],
  ['Flux', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'a' } }],
  ['Flux', { labels: { 'helm.toolkit.fluxcd.io/name': 'a' }, annotations: { 'meta.helm.sh/release-name': 'a' } }],
  ['Argo CD', { annotations: { 'argocd.argoproj.io/tracking-id': 'a' } }],
  ['Argo CD', { managedFields: [{ manager: 'argocd-controller' }] }],
  ['kapp', { labels: { 'kapp.k14s.io/app': '1' } }],
])('an object of %s needs adopt: %j', (deployer, metadata) => {
  const live = object('Secret', metadata);
  expect(claimOf(SHOP, plain, live, { adopt: false })).toMatchObject({
    verdict: 'refuse',
    cause: `it exists and is managed by ${deployer}`,
  });
  expect(claimOf(SHOP, plain, live, { adopt: true })).toEqual({ verdict: 'adopt', from: deployer });
});

const history = { 'towline.dev/adopted': 'true', 'towline.dev/taken-from': 'team/old' };

test.each<[Claim, Record<string, string>, Record<string, string>]>([
  [{ verdict: 'own' }, {}, {}],
  [{ verdict: 'own' }, history, history],
  [{ verdict: 'adopt' }, { 'towline.dev/taken-from': 'copied' }, { 'towline.dev/adopted': 'true' }],
  [{ verdict: 'take', from: 'team/blog' }, history, { ...history, 'towline.dev/taken-from': 'team/blog' }],
])('the claim %j on an object with %j marks it %j', (claim, live, marks) => {
  expect(withClaimMarks(plain, claim, annotated('Secret', live))).toEqual(annotated('Secret', marks));
});
