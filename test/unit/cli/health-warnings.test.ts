import { expect, test } from 'vitest';
import type { HealthRule, HealthRuleSpec } from '../../../src/api/health-rule.ts';
import { warningsOf } from '../../../src/cli/commands/health/warnings.ts';
import { custom } from '../apply/health-rules/statuses.ts';

const rule = (spec: Partial<HealthRuleSpec>, name = 'mine'): HealthRule => ({
  metadata: { name },
  spec: { group: 'example.com', ready: 'true', ...spec },
});
const WIDGETS = [
  { object: custom('Widget.example.com', { phase: 'Up' }), isHealthy: true },
  { object: custom('Widget.example.com', { phase: 'Down', why: 'cold' }), isHealthy: false },
];

test.for<[Partial<HealthRuleSpec>, string?]>([
  [{ failed: "self.status.why == 'hot'", message: 'self.status.why' }],
  [{ group: 'example.org' }, 'no object has the group "example.org". The files have Widget.example.com'],
  [{ failed: 'self.status.down' }, 'failed reads a field that none of its objects has: field not found: down'],
  [{ message: 'self.status.wyh' }, 'message gives no text: field not found: wyh'],
  [{ message: 'cold' }, 'message gives no text: unresolved attribute: a field starts with self'],
])('the rule %j gets the warning %s', ([spec, warning]) => {
  const expected = warning === undefined ? [] : [expect.stringContaining(`HealthRule mine: ${warning}`)];
  expect(warningsOf([rule(spec)], WIDGETS)).toEqual(expected);
});

test('a rule that always loses to another gets a warning', () => {
  expect(warningsOf([rule({}, 'wide'), rule({ kind: 'Widget' })], WIDGETS)).toEqual([
    'HealthRule wide: another rule comes first for all its objects',
  ]);
});

test('a warning quotes nothing of a Secret', () => {
  const object = { ...custom('Secret'), data: { key: 'aHVudGVyMg' } };
  const rules = [rule({ group: '', message: 'self.data[self.data.key]' })];
  expect(warningsOf(rules, [{ object, isHealthy: false }])).toEqual(['HealthRule mine: message gives no text']);
});
