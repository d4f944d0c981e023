import { expect, test } from 'vitest';
import { interestsOf, renamedIn, type Family, type Member } from '../../../src/app/siblings/moves.ts';
import { object } from '../apply/objects.ts';

const [WEB, SERVICE, MAP] = ['Deployment.apps/team/web', 'Service/team/web', 'ConfigMap/team/web'];
const BROKEN = { rendering: { unknown: 'cannot be rendered' } };

function child(key: string, deploys: string[], more: Partial<Member> = {}): Member {
  const rendering = { deploys: new Set(deploys), needs: new Set<string>(), runs: new Set<string>() };
  return { key, target: 'local', isDropped: false, isTerminating: false, rendering, ...more };
}

const OLD = child('old', [], { ...BROKEN, isDropped: true, deployed: { all: [WEB, SERVICE, MAP], essential: [WEB] } });

test.for<[string, Member[], boolean]>([
  ['a sibling renders all of its objects', [child('new', [WEB, SERVICE, MAP])], true],
  ['two siblings share them', [child('a', [WEB]), child('b', [SERVICE, MAP])], true],
  ['only a ConfigMap gets a new name', [child('new', [WEB, SERVICE])], true],
  ['another sibling cannot be rendered', [child('new', [WEB, SERVICE, MAP]), child('b', [], BROKEN)], true],
  ['its workload would be deleted', [child('new', [SERVICE, MAP])], false],
  ['most of its objects would be deleted', [child('new', [WEB])], false],
  ['the sibling deploys to another cluster', [child('new', [WEB, SERVICE, MAP], { target: 'https://other' })], false],
  ['the sibling is dropped too', [child('new', [WEB, SERVICE, MAP], { isDropped: true })], false],
  ['the sibling cannot be rendered', [child('new', [], BROKEN)], false],
])('if %s, the rename is judged rightly', ([, siblings, isRenamed]) => {
  expect(renamedIn({ children: [OLD, ...siblings] })).toEqual(new Set(isRenamed ? ['old'] : []));
});

test('a child with no objects is not renamed', () => {
  expect(renamedIn({ children: [{ ...OLD, deployed: { all: [], essential: [] } }] })).toEqual(new Set());
});

test.for<Family>([
  { children: [OLD], unsettled: 'not yet' },
  { children: [OLD, child('new', [], { rendering: { unknown: 'is being rendered', isPassing: true } })] },
])('renames are not judged while a sibling is still to come (%#)', (family) => {
  expect(renamedIn(family)).toHaveProperty('unknown');
});

const SPARED = { isDropped: true, isSpared: true };

test.for<[string, Member, string | undefined, string | undefined]>([
  ['a child whose removal waits renders it', child('b', [MAP], SPARED), undefined, 'takes'],
  ['such a child cannot be rendered', child('b', [], { ...BROKEN, ...SPARED }), undefined, undefined],
  ["the App's pull request is closed, beside a broken one", child('b', [], BROKEN), 'App.towline.dev/a', undefined],
  ['another pull request is closed', child('b', [], BROKEN), 'App.towline.dev/c', 'unknown'],
  ['it is closed, and a sibling renders the object', child('b', [MAP]), 'App.towline.dev/a', 'takes'],
])('if %s, a delete is judged rightly', ([, sibling, closed, kind]) => {
  const family = { children: [sibling], isClosed: (key: string) => key === closed };
  expect(interestsOf(family, { key: 'a', target: 'local' })(object('ConfigMap'))?.kind).toBe(kind);
});

test.for<[string, Partial<Member>, Member, string | undefined]>([
  ['awaits its first promotion', {}, child('new', ['ConfigMap/team/new'], { stage: 'new' }), 'unknown'],
  ['has been promoted', {}, child('new', ['ConfigMap/team/new'], { stage: 'deployed' }), undefined],
  ['is for another namespace', {}, child('new', ['ConfigMap/other/new'], { stage: 'new' }), undefined],
  ['replaces no stage', { stage: undefined }, child('new', ['ConfigMap/team/new'], { stage: 'new' }), undefined],
])('the delete of a dropped child is judged rightly beside a new one that %s', ([, more, sibling, kind]) => {
  const family: Family = { children: [{ ...OLD, stage: 'deployed', ...more }, sibling] };
  expect(interestsOf(family, { key: 'old', target: 'local' })(object('ConfigMap'))?.kind).toBe(kind);
});
