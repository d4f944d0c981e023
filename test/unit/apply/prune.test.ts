import { expect, test } from 'vitest';
import type { KubeObject, ObjectMeta } from '../../../src/api/object.ts';
import { leftoversOf, NOTHING_APPLIED, occupantsOf } from '../../../src/apply/removal/leftovers.ts';
import { BLOG, object, ownedBy, SHOP } from './objects.ts';

const own = ownedBy(SHOP, object('Widget', { uid: 'u' }));
const changed = (metadata: Partial<ObjectMeta>): KubeObject => ({ ...own, metadata: { ...own.metadata, ...metadata } });

test.each<[string, KubeObject, boolean]>([
  ['its own', own, true],
  ['its own in another API version', { ...own, apiVersion: 'example.com/v2' }, true],
  ['its own after a restore', changed({ uid: 'new' }), true],
  ['a copy under another name', changed({ name: 'web-1' }), false],
  ['a copy in another namespace', changed({ namespace: 'far' }), false],
  ['a copy of another kind', { ...own, kind: 'Gadget' }, false],
  ['a copy in another group', { ...own, apiVersion: 'example.org/v1' }, false],
  ['one with the labels alone', changed({ annotations: {} }), false],
  ['one with the identity alone', changed({ labels: {} }), false],
  ["another App's", ownedBy(BLOG, own), false],
  ["a remote namesake's", ownedBy({ ...SHOP, remote: true }, own), false],
])('%s is a leftover or not', (_, live, leftover) => {
  expect(leftoversOf(SHOP, [live], NOTHING_APPLIED)).toEqual(leftover ? [live] : []);
});

test('nothing that was just applied is a leftover, by its name or by its UID', () => {
  expect(leftoversOf(SHOP, [own], { ...NOTHING_APPLIED, keys: new Set(['Widget.example.com/team/web']) })).toEqual([]);
  expect(leftoversOf(SHOP, [own], { ...NOTHING_APPLIED, uids: new Set(['u']) })).toEqual([]);
});

const childOf = (kind: string): KubeObject =>
  object('Secret', { ownerReferences: [{ apiVersion: 'v1', kind, name: 'a', uid: 'u' }] });
const account = object('ServiceAccount', { name: 'default' });

test.each<[string, KubeObject, boolean]>([
  ["someone's Secret", object('Secret'), true],
  ['an Event', object('Event'), false],
  ['a custom kind that is called Event', { ...object('Event'), apiVersion: 'example.com/v1' }, true],
  ['the default account', account, false],
  ['the root certificate', object('ConfigMap', { name: 'kube-root-ca.crt' }), false],
  ['a default account that another App deploys', ownedBy(BLOG, account), true],
  [
    'a default account that is to be kept',
    object('ServiceAccount', { name: 'default', annotations: { 'towline.dev/prune': 'false' } }),
    true,
  ],
  ["the Endpoints of the App's Service", { ...ownedBy(SHOP, object('Service')), kind: 'Endpoints' }, false],
  ['other Endpoints', object('Endpoints'), true],
  ['what is leaving', object('Pod', { deletionTimestamp: 'now' }), false],
  [
    'what is leaving but orphans its dependents',
    object('Pod', { deletionTimestamp: 'now', finalizers: ['orphan'] }),
    true,
  ],
  ['a dependent of something in the namespace', childOf('Pod'), false],
  ['a dependent of something outside it', childOf('Node'), true],
])('%s holds a Namespace or not', (_, content, holds) => {
  expect(occupantsOf(SHOP, [content], new Set(['Pod']))).toEqual(holds ? [content] : []);
});
