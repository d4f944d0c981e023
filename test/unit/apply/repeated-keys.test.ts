import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listAt } from '../../../src/api/json.ts';
import { withoutRepeatedKeys } from '../../../src/apply/plan/repeated-keys.ts';
import { manifest } from '../../support/manifests.ts';
import { SEEDED } from './objects.ts';

interface Variable {
  name: string;
  value: string;
}

/** Expands references as the kubelet does: from the entries before, with `$$` as an escape. */
function environmentOf(env: readonly Variable[]): Record<string, string> {
  const values: Record<string, string> = {};
  for (const { name, value } of env) {
    values[name] = value.replace(/\$\$|\$\((\w+)\)/g, (text, other?: string) =>
      other ? (values[other] ?? text) : '$',
    );
  }
  return values;
}

test('each variable has the value that the kubelet gives it from the repeated list', () => {
  const value = fc
    .array(fc.constantFrom('x', 'y', '$(A)', '$(B)', '$$(A)'), { maxLength: 3 })
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(fc.array(fc.record({ name: fc.constantFrom('A', 'B', 'A_0'), value })), (env) => {
      const pod = withoutRepeatedKeys(manifest('v1', 'Pod', 'p', { spec: { containers: [{ name: 'c', env }] } }));
      const folded = listAt(pod, 'spec', 'containers', '0', 'env') as Variable[];
      expect(new Set(folded.map(({ name }) => name)).size).toBe(folded.length);
      expect(environmentOf(folded)).toMatchObject(environmentOf(env));
    }),
    SEEDED,
  );
});

test('a manifest that an apply accepts stays as it is, and so keeps its digest', () => {
  const [a, b] = [
    { name: 'A', value: '$(B)' },
    { name: 'B', value: null },
  ];
  const ports = [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }];
  const spec = (env: object[]): object => ({
    template: { spec: { containers: [{ name: 'c', env, ports }], hostAliases: [], initContainers: null } },
  });
  for (const object of [
    manifest('apps/v1', 'Deployment', 'd', { spec: spec([a, b]) }),
    manifest('argoproj.io/v1alpha1', 'Rollout', 'r', { spec: spec([a, b, a]), config: null }),
  ]) {
    expect(withoutRepeatedKeys(object)).toStrictEqual(object);
  }
});
