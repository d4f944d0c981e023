import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import { instanceKey, pluralOf, type Instance } from '../../../src/api/definition.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { ANNOTATION } from '../../../src/api/marks.ts';
import type { DefinitionSpec } from '../../../src/api/spec/definition.ts';
import { withLog } from '../../../src/api/wording.ts';
import { nextStatus, type Outcome } from '../../../src/app/status/status.ts';
import { checkDefinition } from '../../../src/controllers/definitions/acceptance.ts';
import { matchesPattern } from '../../../src/api/wildcard.ts';
import { backingName } from '../../../src/controllers/definitions/backing.ts';
import { nextInstanceStatus } from '../../../src/controllers/definitions/instance-status.ts';
import { nextRolloutStep } from '../../../src/controllers/definitions/rollout.ts';
import { validatorOf } from '../../../src/controllers/definitions/validate.ts';

const SPEC = { serviceAccountName: 'deployer', fetch: [{ git: { url: 'git@git.corp.example:team/site.git' } }] };
const NOW = new Date(0);

function site(namespace: string, name: string): Instance {
  return { apiVersion: 'example.com/v1', kind: 'Site', metadata: { namespace, name, generation: 7 } };
}

function appIn(outcome: Outcome, annotations: Record<string, string> = {}, generation = 1): App {
  const status = nextStatus({}, { generation: 1, outcome }, (text) => text, NOW);
  return {
    apiVersion: '',
    kind: 'App',
    metadata: { namespace: 'p', name: 'a', generation, annotations },
    spec: SPEC,
    status,
  };
}

test.for([
  ['Site', 'sites'],
  ['WordPress', 'wordpresses'],
  ['Policy', 'policies'],
  ['Gateway', 'gateways'],
] as const)('the plural of %s is %s', ([name, plural]) => {
  expect(pluralOf({ name })).toBe(plural);
});

test('a pattern matches what the same regular expression does', () => {
  const text = (letters: string): fc.Arbitrary<string> =>
    fc.string({ unit: fc.constantFrom(...letters.split('')), maxLength: 6 });
  const agree = (pattern: string, name: string): void => {
    expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name));
  };
  fc.assert(fc.property(text('ab*'), text('ab'), agree), { seed: 1, numRuns: 2000 });
});

test("no two instances share an App's name, and each is a valid one", () => {
  const long = `${'a'.repeat(43)}.b`;
  const sites = [
    site('a-b', 'c'),
    site('a', 'b-c'),
    site('a', `${long}1`),
    site('a', `${long}2`),
    { ...site('a', 'b-c'), kind: 'Other' },
  ];
  const names = sites.map((instance) => backingName(instanceKey(instance), 'platform').name);
  expect(new Set(names).size).toBe(sites.length);
  for (const name of names) expect(name).toMatch(/^(?=.{1,63}$)[a-z0-9]+([-.][a-z0-9]+)*$/);
});

test.for<[JsonMap, unknown, string[]]>([
  [{ type: 'integer', minimum: 1, exclusiveMinimum: true }, 1, ['spec.a must be > 1']],
  [{ 'x-kubernetes-int-or-string': true }, '5%', []],
  [{ 'x-kubernetes-int-or-string': true }, true, ['spec.a must be integer,string']],
  [{ type: 'string', nullable: true }, null, []],
  [{ type: 'object' }, { b: 1 }, ['spec.a.b is not in the schema']],
  [{ type: 'object', 'x-kubernetes-preserve-unknown-fields': true }, { b: 1 }, []],
  [{ type: 'object', additionalProperties: { type: 'string' } }, { b: 1 }, ['spec.a.b must be string']],
  [
    {
      type: 'array',
      items: { type: 'string', 'x-kubernetes-validations': [{ rule: 'size(self) > 1', message: 'too short' }] },
    },
    ['ab', 'c'],
    ['spec.a.1 breaks the rule: too short'],
  ],
  [{ type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }, { rule: 'isURL(self)' }] }, 'x', []],
])('against %j, the value %j breaks %j', ([a, value, violations]) => {
  expect(validatorOf({ type: 'object', properties: { a } })({ a: value }, 'spec').violations).toEqual(violations);
});

test.for([
  ['(?i)^[a-z]+$', 'Shop', 'Shop1'],
  ['^\\p{L}+$', 'Zürich', 'p{L}'],
  ['\\A[[:alpha:]\\_]+\\z', 'a_b', 'a b'],
  ['^(a+)+$', 'aa', `${'a'.repeat(60)}b`],
] as const)('the pattern %s is read as the API server reads it', ([pattern, fitting, other]) => {
  const properties = { first: { type: 'string', pattern: '^$' }, a: { type: 'string', pattern } };
  const validate = validatorOf({ type: 'object', properties });
  expect([fitting, other].map((a) => validate({ a }, 'spec').violations.length)).toEqual([0, 1]);
});

test.for<[Partial<DefinitionSpec>, string]>([
  [{ defaults: { text: 'x'.repeat(300_000) } }, 'more than 256 KiB'],
  [{ statusFields: [{ name: 'conditions', kind: 'Service', expression: '1' }] }, "Towline's own"],
  [{ statusFields: [{ name: 'key', kind: 'Secret', expression: '1' }] }, 'a Secret cannot be shown'],
  [{ statusFields: [{ name: 'url', kind: 'Service', expression: '1 +' }] }, 'statusFields[0].expression'],
  [{ schema: { 'x-kubernetes-validations': [{ rule: 'true' }] } }, 'Give the definition a crd'],
  [{ schema: { properties: { a: { type: 'integer' } } }, defaults: { a: 'x' } }, 'defaults.a must be integer'],
])('a definition is refused: case %#', ([more, words]) => {
  expect(() => checkDefinition({ template: { spec: SPEC }, ...more })).toThrow(words);
});

describe("an instance's status", () => {
  const statusOf = (app: App): ReturnType<typeof nextInstanceStatus> =>
    nextInstanceStatus(site('a', 'b'), { app, isAppHidden: true, fields: {} }, NOW);

  test('is not Ready while the App reports on older values', () => {
    const ready = (generation: number): unknown =>
      statusOf(appIn({ phase: 'ReconcileSucceeded' }, {}, generation)).conditions?.[1];
    expect(ready(1)).toMatchObject({ type: 'Ready', status: 'True', observedGeneration: 7 });
    expect(ready(2)).toMatchObject({ type: 'Ready', status: 'False', observedGeneration: 7 });
  });

  test.for([
    'cannot get https://user:word@charts.corp.example/index.yaml now',
    'cannot get git@other.corp.example:team/base now',
    'cannot get git.corp.example:22 now',
  ])('hides the address in: %s', (cause) => {
    const status = statusOf(
      appIn({ phase: 'ReconcileFailed', failure: { stage: 'render', reason: 'ToolFailed', cause } }),
    );
    expect(status.usefulErrorMessage).toBe('render: cannot get (address hidden) now');
    expect(JSON.stringify(status)).not.toContain('corp');
  });

  test('hides the host of an image that imageTag follows', () => {
    const cause = 'images.corp.example/shop:2 failed and was undone';
    const app = appIn({ phase: 'ReconcileFailed', failure: { stage: 'rollback', reason: 'RolledBack', cause } });
    const valuesFrom = [{ imageTag: { url: 'images.corp.example/shop', semver: '2.x', targetPath: 'image' } }];
    const status = statusOf({ ...app, spec: { ...app.spec, valuesFrom } });
    expect(status.usefulErrorMessage).toBe('rollback: (address hidden) failed and was undone');
  });

  test("has no log of a pod in the platform's namespace", () => {
    const cause = withLog('it crashed', 'a customer');
    const status = statusOf(
      appIn({ phase: 'ReconcileFailed', failure: { stage: 'health', reason: 'Unhealthy', cause } }),
    );
    expect(status.usefulErrorMessage).toBe('health: it crashed');
    expect(JSON.stringify(status)).not.toContain('customer');
  });
});

describe('a rollout', () => {
  const OUTCOMES: Record<string, Outcome> = {
    ready: { phase: 'ReconcileSucceeded' },
    gated: { phase: 'ReconcileSucceeded' },
    busy: { phase: 'Reconciling', reason: 'Applying', message: '' },
    failed: { phase: 'ReconcileFailed', failure: { stage: 'apply', reason: 'Invalid', cause: '' } },
  };

  test.for<[apps: string[], admitted: string, halted: boolean, over: boolean]>([
    [['old ready', 'old ready', 'old ready'], '0,1', false, false],
    [['new busy watched', 'old ready', 'old ready'], '1', false, false],
    [['new failed watched', 'old ready'], '', true, false],
    [['new failed', 'old ready'], '1', false, false],
    [['old failed', 'old ready'], '1', false, false],
    [['old failed', 'new busy watched'], '', false, false],
    [['old failed', 'new ready watched'], '0', false, false],
    [['old ready', 'old ready', 'old failed watched'], '2,0', false, false],
    [['new ready watched', 'new busy watched'], '', false, false],
    [['new ready watched', 'new failed watched'], '', true, false],
    [['new ready watched', 'new failed'], '', false, true],
    [['new gated watched', 'new gated watched', 'old ready'], '', false, false],
  ])('of two at a time over %j admits [%s]', ([apps, admitted, halted, over]) => {
    const candidates = apps.map((words, index) => {
      const [revision = '', state = '', watched] = words.split(' ');
      const marks = { [ANNOTATION.template]: `${revision};x`, ...(watched && { [ANNOTATION.rollout]: 'true' }) };
      const app = appIn(OUTCOMES[state] as Outcome, marks);
      const pending = { id: '', revision: '', reason: 'AwaitingApproval' as const, summary: '', changes: [] };
      return { key: String(index), app: state === 'gated' ? { ...app, status: { ...app.status, pending } } : app };
    });
    const step = nextRolloutStep(candidates, 'new', 2, new Map());
    expect([[...step.admitted.keys()].join(), step.haltedBy !== undefined, step.isOver]).toEqual([
      admitted,
      halted,
      over,
    ]);
  });
});
