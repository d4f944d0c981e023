import { expect, test } from 'vitest';
import { healthRuleSpec, ruleFor, type HealthRule, type HealthRuleSpec } from '../../../../src/api/health-rule.ts';
import { judge } from '../../../../src/apply/health/judge.ts';
import { custom, is } from './statuses.ts';

const WIDGET = 'Widget.example.com';

function rule(spec: Partial<HealthRuleSpec>, name = 'mine'): HealthRule {
  return { metadata: { name }, spec: { group: 'example.com', ready: 'true', ...spec } };
}

test('the first rule that matches decides, and is named', async () => {
  const canary = custom('Canary.flagger.app', { phase: 'Progressing' });
  const healthChecks = [{ apiVersion: 'flagger.app/v9', kind: 'Canary', ready: 'false' }];
  const healthRules = [rule({ group: 'flagger.app', ready: 'false' })];
  const verdicts = await Promise.all(
    [{ healthChecks, healthRules }, { healthRules }, {}, { catalogue: [] }].map((options) => judge(canary, options)),
  );
  expect(verdicts.map(({ message }) => message)).toEqual([
    'its health check does not hold: false; it last said: phase: Progressing (judged by healthChecks)',
    'phase: Progressing (judged by HealthRule mine)',
    "phase: Progressing (judged by the catalogue's flagger-canary)",
    'phase: Progressing (judged by the generic rule)',
  ]);
});

test('the most specific HealthRule counts, in whatever order they come', () => {
  const [group, kind] = ['a.b.example.com', 'Widget'];
  const rules = [
    rule({ group, kind }, 'a'),
    rule({ group, kind }, 'b'),
    rule({ group: '*.example.com', kind }),
    rule({ group }),
    rule({ group: '*.b.example.com' }),
    rule({ group: '*.example.com' }),
  ];
  expect(rules.map((_, index) => ruleFor(rules.slice(index).reverse(), { group, kind }))).toEqual(rules);
  for (const other of ['example.com', 'badexample.com', ''])
    expect(ruleFor(rules, { group: other, kind })).toBeUndefined();
});

test.for(['*', '*.', 'a.*.com', '*example.com', 'Example.com', 'example.com/v1'])('%s is no group', (group) => {
  expect(healthRuleSpec.safeParse({ group, ready: 'true' }).success).toBe(false);
});

test.for<[string, boolean]>([
  ['HTTPRoute', true],
  ['postgresql', true],
  ['httproutes.gateway.networking.k8s.io', false],
  ['Widget, Gadget', false],
  ['*', false],
  ['', false],
])('%j can be a kind: %s', ([kind, isValid]) => {
  expect(healthRuleSpec.safeParse({ group: '', kind, ready: 'true' }).success).toBe(isValid);
});

test.for(['broken', 'self.kind + 1', 'self.status.all(a, self.status.all(b, self.status.all(c, true)))'])(
  'the message %s changes no verdict',
  async (message) => {
    const healthRules = [rule({ failed: 'true', message })];
    expect(await judge(custom(WIDGET, Array(2000).fill(1)), { healthRules })).toEqual({
      state: 'Failed',
      message: 'it has failed (judged by HealthRule mine)',
    });
  },
);

const PHASED = {
  failed: "self.status.phase == 'Broken'",
  ready: "self.status.phase == 'Up'",
  message: 'self.status.why',
};

test.for<[object | null | undefined, string]>([
  [{ phase: 'Broken', why: 'no\n  disk' }, 'Failed: no disk'],
  [{ phase: 'Broken' }, 'Failed: phase: Broken'],
  [{ phse: 'Up' }, 'Progressing: it is not ready yet: field not found: phase'],
  [is('Ready=False/Cold'), 'Progressing: Cold'],
  [{ phase: 'Down' }, 'Progressing: it is not ready yet'],
  [{ phase: 'Down', why: 3 }, 'Progressing: 3'],
  [{ phase: 'Down', ...is('Ready=False/Cold') }, 'Progressing: Cold'],
  [{ phase: 'Up', observedGeneration: 1 }, 'Progressing: its controller has not seen the latest change yet'],
  [null, 'Progressing: its controller has not reported a status yet'],
  [undefined, 'Progressing: its controller has not reported a status yet'],
])('under a HealthRule, the status %j is %s', async ([status, expected]) => {
  const { state, message } = await judge(custom(WIDGET, status), { healthRules: [rule(PHASED)] });
  expect(`${state}: ${message ?? ''}`).toBe(`${expected} (judged by HealthRule mine)`);
});

test.for<[Partial<HealthRuleSpec>, string]>([
  [{ ready: 'true' }, 'Healthy'],
  [{ ready: "self.status.observedGeneration > 0 && self.status.phase == 'Up'" }, 'Healthy'],
  [{ ready: "self.status.phase == 'Up'" }, 'Progressing'],
  [{ ready: 'true', failed: "self.status.phase == 'Broken'" }, 'Progressing'],
  [{ ready: 'self.status.observedGeneration == 2', failed: "self.status.phase == 'Up'" }, 'Progressing'],
])('under %j, a status of an older generation is %s', async ([spec, state]) => {
  const healthChecks = [{ apiVersion: 'example.com/v1', kind: 'Widget', ready: '', ...spec }];
  for (const options of [{ healthChecks }, { healthRules: [rule(spec)] }])
    expect(await judge(custom(WIDGET, { observedGeneration: 1, phase: 'Up' }), options)).toMatchObject({ state });
});

test.for(['self.kind', 'null', 'self.kind > 1'])('in healthChecks, the failed %s counts as false', async (failed) => {
  const healthChecks = [{ apiVersion: 'example.com/v1', kind: 'Widget', ready: 'true', failed }];
  expect(await judge(custom(WIDGET), { healthChecks })).toEqual({ state: 'Healthy' });
});

test.for<[Partial<HealthRuleSpec>, string]>([
  [{ ready: 'self.status ==' }, 'ready does not parse'],
  [{ message: '(' }, 'message does not parse'],
  [{ message: 'out of disk' }, 'message does not parse.*text needs quotes'],
  [{ ready: 'status.up' }, 'ready cannot be evaluated.*a field starts with self'],
  [{ ready: 'self.kind' }, 'ready gives neither true nor false'],
  [{ failed: 'self.kind' }, 'failed gives neither true nor false'],
  [{ failed: 'slef.kind == 1' }, 'failed cannot be evaluated: unresolved attribute'],
  [{ ready: 'self.kind.shout()' }, 'ready cannot be evaluated: unbound function: shout'],
  [{ ready: 'self.status.all(a, self.status.all(b, self.status.all(c, true)))' }, 'it takes longer than 250 ms'],
])('the HealthRule %j makes nothing healthy and fails nothing', async ([spec, cause]) => {
  expect(await judge(custom(WIDGET, Array(2000).fill(1)), { healthRules: [rule(spec)] })).toEqual({
    state: 'Progressing',
    isUnjudged: true,
    message: expect.stringMatching(`^its health is unknown, because the rule is broken: ${cause}.*HealthRule mine`),
  });
});

test.for<Partial<HealthRuleSpec>>([
  { ready: 'false', message: 'self.data.key' },
  { failed: 'true', message: 'self.data' },
  { ready: 'int(self.data.key) > 0' },
  { ready: 'self.data[self.data.key] == 1' },
])('the rule %j quotes nothing of a Secret', async (spec) => {
  const secret = { ...custom('Secret'), data: { key: 'aHVudGVyMg' } };
  const healthChecks = [{ apiVersion: 'v1', kind: 'Secret', ready: spec.ready ?? 'false' }];
  for (const options of [{ healthChecks }, { healthRules: [rule({ ...spec, group: '' })] }]) {
    const verdict = await judge(secret, options);
    expect(verdict.state).not.toBe('Healthy');
    expect(JSON.stringify(verdict)).not.toContain('aHVud');
  }
});

test('a quote is masked before it is shortened', async () => {
  const mask = async (quote: string): Promise<string> => quote.replace('correct-horse-battery', '***');
  const { message } = await judge(
    custom(WIDGET, { error: `${'.'.repeat(490)}correct-horse-battery${'!'.repeat(99)}` }),
    { mask },
  );
  expect(message).toMatch(/\.\*\*\*!{6}… \(judged by/);
});
