import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { healthRuleSpec, ruleFor } from '../../../../src/api/health-rule.ts';
import { idOf, type KubeObject } from '../../../../src/api/object.ts';
import { catalogue } from '../../../../src/apply/health/catalogue.ts';
import { judge } from '../../../../src/apply/health/judge.ts';
import { packagePath } from '../../../../src/host/package.ts';
import { CATALOGUED, CONVENTIONAL, type Case } from './operators.ts';
import { custom } from './statuses.ts';

function samplesIn(kinds: Record<string, Case[]>): { kind: string; state: string; object: KubeObject }[] {
  return Object.entries(kinds).flatMap(([kind, cases]) =>
    cases.map(([state, ...parts]) => ({ kind, state, object: custom(kind, ...parts) })),
  );
}

test.for([
  ...Object.entries(CATALOGUED).map(([kind, cases]) => [kind, "the catalogue's", cases] as const),
  ...Object.entries(CONVENTIONAL).map(([kind, cases]) => [kind, 'the generic rule', cases] as const),
])('%s is judged by %s', async ([kind, rule, cases]) => {
  for (const { state, object } of samplesIn({ [kind]: cases })) {
    const message = expect.stringContaining(` (judged by ${rule}`);
    const verdict = await judge(object);
    expect(verdict, JSON.stringify(object)).toMatchObject(state === 'Healthy' ? { state } : { state, message });
  }
});

test.for(catalogue().map((rule) => [rule.metadata.name, rule] as const))(
  'the rule %s is valid, has a sample for each verdict, and differs from the generic rule',
  async ([name, rule]) => {
    expect(healthRuleSpec.parse(rule.spec)).toEqual(rule.spec);
    expect(catalogue().filter(({ metadata }) => metadata.name === name)).toHaveLength(1);
    const samples = samplesIn(CATALOGUED).filter(({ object }) => ruleFor(catalogue(), idOf(object)) === rule);
    const states = samples.map(({ state }) => state);
    expect(states).toContain('Healthy');
    if (rule.spec.ready !== 'true') expect(states).toContain(rule.spec.failed === undefined ? 'Progressing' : 'Failed');
    const generic = await Promise.all(samples.map(({ object }) => judge(object, { catalogue: [] })));
    expect(generic.map(({ state }) => state)).not.toEqual(states);
  },
);

test('a status that a rule of the catalogue cannot read does not stop the timeout', async () => {
  expect(await judge(custom('Cluster.postgresql.cnpg.io', { phase: 7 }))).toEqual({
    state: 'Progressing',
    message: expect.stringContaining('failed cannot be evaluated'),
  });
});

test('the docs list the kinds of the catalogue, and no others', () => {
  const [, section = ''] =
    /^## The catalogue$(.*?)^## /ms.exec(readFileSync(packagePath('docs/health.md'), 'utf8')) ?? [];
  const listed = [...section.matchAll(/^\| (`.*?) \| (.*?) \|/gm)].flatMap(([, groups = '', kinds = '']) =>
    groups.split(', ').flatMap((group) => kinds.split(', ').map((kind) => `${group} ${kind}`)),
  );
  expect(listed.sort()).toEqual(
    catalogue()
      .map(({ spec }) => `\`${spec.group}\` ${spec.kind ?? 'All'}`)
      .sort(),
  );
});
