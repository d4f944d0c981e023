import fc from 'fast-check';
import { expect, test } from 'vitest';
import { identityOf, ownerLabels, ownerSelector, provenOwnerOf } from '../../../src/api/marks.ts';
import { idOf } from '../../../src/api/object.ts';
import { annotated, object, ownedBy, SEEDED, SHOP } from '../apply/objects.ts';

const labelOf = (name: string): string | undefined => ownerLabels({ namespace: 'team', name })['towline.dev/app'];

test('the marks on deployed objects keep their spelling, since clusters hold them', () => {
  expect(ownerSelector(SHOP)).toBe('towline.dev/app=shop,towline.dev/app-namespace=team');
  expect(identityOf(SHOP, idOf(object('Deployment')))).toBe('v1;team/shop;Deployment.apps/team/web');
  expect(identityOf({ ...SHOP, remote: true }, idOf(object('Namespace')))).toBe('v1;team/shop@remote;Namespace//web');
  expect(labelOf('a'.repeat(63))).toBe('a'.repeat(63));
  expect(labelOf('a'.repeat(64))).toBe(`${'a'.repeat(52)}-ffe054fe7a`);
});

test('any name of an App gives a valid label of its own', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z][a-z.-]{50,250}$/), (stem) => {
      expect(labelOf(`${stem}1`)).toMatch(/^[a-z0-9][a-z0-9.-]{0,61}[a-z0-9]$/);
      expect(labelOf(`${stem}1`)).not.toBe(labelOf(`${stem}2`));
    }),
    SEEDED,
  );
});

test('an identity proves the owner of the object that it names, and of no other', () => {
  // The name of a role may hold any separator.
  const name = fc.stringMatching(/^[a;:@\n]{1,4}$/);
  fc.assert(
    fc.property(name, name, (first, second) => {
      const role = ownedBy(SHOP, object('Role', { name: first }));
      const copy = { ...role, metadata: { ...role.metadata, name: second } };
      expect([role, copy].map(provenOwnerOf)).toEqual(['team/shop', first === second ? 'team/shop' : undefined]);
    }),
    SEEDED,
  );
});

test.each(['', 'v1;;Secret/team/web', 'v2;team/shop;Secret/team/web'])(
  'the identity "%s" proves nothing',
  (identity) => {
    expect(provenOwnerOf(annotated('Secret', { 'towline.dev/identity': identity }))).toBeUndefined();
  },
);
