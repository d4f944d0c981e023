import fc from 'fast-check';
import { expect, test } from 'vitest';
import { interestsOf, whyNotMoved, type Member, type Family } from '../../../src/app/siblings/moves.ts';
import { annotated, object, SEEDED } from '../apply/objects.ts';

const KEY = 'ConfigMap/team/web';
const [NONE, ONE] = [new Set<string>(), new Set([KEY])];
const RENDERINGS = {
  lacks: { deploys: NONE, needs: NONE, runs: NONE },
  deploys: { deploys: ONE, needs: NONE, runs: NONE },
  hook: { deploys: NONE, needs: ONE, runs: ONE },
  broken: { unknown: 'cannot be rendered' },
};
const DROPPED = { isDropped: true };
const GOING = { isDropped: true, isTerminating: true };

function child(key: string, rendering: keyof typeof RENDERINGS, more: Partial<Member> = {}): Member {
  return { key, target: 'local', isDropped: false, isTerminating: false, rendering: RENDERINGS[rendering], ...more };
}

const asker = (key: string): { key: string; target: string } => ({ key, target: 'local' });

test.for<[string, Member[], boolean]>([
  ['the owner no longer renders it', [child('a', 'lacks'), child('b', 'deploys')], true],
  ['the taker runs it as a hook', [child('a', 'lacks'), child('b', 'hook')], true],
  ['the owner was dropped', [child('a', 'deploys', DROPPED), child('b', 'deploys')], true],
  ['the owner was dropped, and its folder too', [child('a', 'broken', GOING), child('b', 'deploys')], true],
  ['the owner has gone', [child('b', 'deploys')], true],
  ['the owner renders it', [child('a', 'deploys'), child('b', 'deploys')], false],
  ['the owner runs it as a hook', [child('a', 'hook'), child('b', 'deploys')], false],
  ['the owner cannot render', [child('a', 'broken'), child('b', 'deploys')], false],
  ['only an old release of the taker has it', [child('a', 'lacks'), child('b', 'lacks')], false],
  ['the taker was dropped', [child('a', 'lacks'), child('b', 'deploys', DROPPED)], false],
])('if %s, the move is judged rightly', ([, children, moves]) => {
  expect(whyNotMoved({ children }, asker('b'), 'a', KEY) === undefined).toBe(moves);
});

test.for<[string, Family, string | undefined]>([
  ['no sibling renders it', { children: [child('b', 'lacks')] }, undefined],
  ['a sibling renders it', { children: [child('b', 'broken'), child('c', 'deploys')] }, 'takes'],
  ['it is a hook of a sibling', { children: [child('b', 'hook')] }, 'needs'],
  ['a sibling cannot render', { children: [child('b', 'broken')] }, 'unknown'],
  ['a dropped sibling cannot render', { children: [child('b', 'broken', DROPPED)] }, undefined],
  ['a sibling renders it elsewhere', { children: [child('b', 'deploys', { target: 'https://other' })] }, undefined],
  ['a remote sibling has no kubeconfig', { children: [child('b', 'broken', { target: undefined })] }, undefined],
  ['the parent is behind', { children: [], unsettled: 'not yet' }, 'unknown'],
  [
    'the App was deleted by hand',
    { children: [child('a', 'lacks', { isTerminating: true }), child('b', 'broken')] },
    undefined,
  ],
  ['the App was dropped', { children: [child('a', 'lacks', GOING), child('b', 'broken')] }, 'unknown'],
  [
    'a rollback dropped the App',
    { children: [child('a', 'lacks', GOING)], isHeld: true, unsettled: 'not yet' },
    'needs',
  ],
])('if %s, the delete of an object that was once taken over is judged rightly', ([, family, kind]) => {
  const taken = annotated('ConfigMap', { 'towline.dev/taken-from': 'team/old' });
  expect(interestsOf(family, asker('a'))(taken)?.kind).toBe(kind);
});

test.for<[string, string, Family, string, string | undefined]>([
  [
    'a child',
    'the parent renders',
    { parent: child('p', 'deploys'), children: [child('a', 'lacks')] },
    'ConfigMap',
    'takes',
  ],
  [
    'the parent',
    'a child renders',
    { parent: child('a', 'lacks'), children: [child('b', 'deploys')] },
    'ConfigMap',
    'takes',
  ],
  [
    'the parent',
    'a broken child may render',
    { parent: child('a', 'lacks'), children: [child('b', 'broken')] },
    'ConfigMap',
    'unknown',
  ],
  [
    'the parent',
    'is an App, beside a broken child',
    { parent: child('a', 'lacks'), children: [child('b', 'broken')] },
    'App',
    undefined,
  ],
  [
    'the parent',
    'a rollback removes',
    { parent: child('a', 'lacks'), children: [], isHeld: true, unsettled: 'not yet' },
    'ConfigMap',
    undefined,
  ],
])('%s would delete what %s', ([, , family, kind, interest]) => {
  expect(interestsOf(family, asker('a'))(object(kind))?.kind).toBe(interest);
});

test('no object is deleted that a sibling may take, and none passes back and forth', () => {
  const any = (key: string): fc.Arbitrary<Member> =>
    fc
      .tuple(fc.constantFrom('lacks', 'deploys', 'hook', 'broken'), fc.constantFrom({}, DROPPED, GOING))
      .map(([rendering, more]) => child(key, rendering, more));
  fc.assert(
    fc.property(fc.tuple(any('a'), any('b'), any('c')), (children) => {
      const takes = (taker: string, owner: string): boolean =>
        whyNotMoved({ children }, asker(taker), owner, KEY) === undefined;
      const isDeleted = interestsOf({ children }, asker('a'))(object('ConfigMap')) === undefined;
      expect(takes('b', 'a') && isDeleted).toBe(false);
      expect(takes('b', 'a') && takes('a', 'b')).toBe(false);
    }),
    SEEDED,
  );
});
