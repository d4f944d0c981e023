import { expect, test } from 'vitest';
import { ANNOTATION, identityOf } from '../../../src/api/marks.ts';
import { idOf, type KubeObject } from '../../../src/api/object.ts';
import { claimWithSharing } from '../../../src/apply/chart-crds.ts';
import { claimOf } from '../../../src/apply/ownership.ts';
import { annotated, widgetCrd } from '../../support/manifests.ts';

const self = { namespace: 'team', name: 'self', remote: false };

/** Each letter is a field. */
function crd(fields: string, version = 'v1'): KubeObject {
  const properties = Object.fromEntries(Array.from(fields, (field) => [field, { type: 'string' }]));
  const spec = { type: 'array', items: { type: 'object', properties } };
  return widgetCrd('example.com', { name: version, schema: { openAPIV3Schema: { properties: { spec } } } });
}

const of = (name: string): Record<string, string> => ({
  [ANNOTATION.identity]: identityOf({ ...self, name }, idOf(crd(''))),
  [ANNOTATION.digest]: 'before',
});
const [CHART, SHARED] = [{ [ANNOTATION.chartCrd]: 'true' }, { [ANNOTATION.sharedCrd]: 'true' }];
const MARKS = {
  "another chart's": { ...of('other'), ...CHART },
  "another App's own file": of('other'),
  'taken on purpose': { ...of('other'), ...CHART, [ANNOTATION.takeFrom]: 'team/self' },
  'its own': { ...of('self'), ...CHART },
  'its own and shared': { ...of('self'), ...CHART, ...SHARED },
  'released and shared': SHARED,
  "nobody's": {},
  "Flux's": { 'helm.toolkit.fluxcd.io/name': 'a' },
};

function verdictOf(marks: keyof typeof MARKS, manifest: KubeObject, isDeploying: boolean, isChartCrd = true): string {
  const live = { ...annotated(crd('ab'), MARKS[marks]), status: { storedVersions: ['v1'] } };
  const claim = claimOf(self, manifest, live, { adopt: false });
  return claimWithSharing(claim, { manifest, digest: 'new', isChartCrd: isChartCrd || undefined }, live, isDeploying)
    .verdict;
}

// The App's copy is the same, has more, has less, has more and less, or lacks the stored version.
const COPIES = [crd('ab'), crd('abc'), crd('a'), crd('ac'), crd('abc', 'v2')];

test.each<[keyof typeof MARKS, boolean, string]>([
  ["another chart's", true, 'share take share share share'],
  ["another chart's", false, 'share share share share share'],
  ["another App's own file", true, 'share share share share share'],
  ['taken on purpose', true, 'share share share share share'],
  ['its own', true, 'own own own own own'],
  ['its own and shared', true, 'own own share own share'],
  ['released and shared', true, 'adopt adopt share adopt share'],
  ['released and shared', false, 'adopt adopt share share share'],
  ["nobody's", true, 'adopt adopt adopt adopt adopt'],
  ["Flux's", true, 'refuse refuse refuse refuse refuse'],
])('a CRD that is %s, during a deploy: %s', (marks, isDeploying, verdicts) => {
  expect(COPIES.map((copy) => verdictOf(marks, copy, isDeploying)).join(' ')).toBe(verdicts);
});

test('a CRD from anywhere but crds/ has one owner', () => {
  expect(verdictOf("another chart's", crd('ab'), true, false)).toBe('refuse');
});

test('many fields below a long name are compared without building their paths', () => {
  const below = (count: number): KubeObject => {
    const properties = Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${1e5 + index}`, {}]));
    const openAPIV3Schema = { properties: { ['x'.repeat(20_000)]: { properties } } };
    return widgetCrd('example.com', { name: 'v1', schema: { openAPIV3Schema } });
  };
  const verdictWith = (count: number): unknown =>
    claimWithSharing(
      { verdict: 'yield' },
      { manifest: below(count), digest: '', isChartCrd: true },
      below(20_000),
      true,
    );
  expect([20_000, 20_001].map(verdictWith)).toEqual([false, true].map((isBehind) => ({ verdict: 'share', isBehind })));
});
