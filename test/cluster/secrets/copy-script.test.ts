import { dirname } from 'node:path';
import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import type { Copy } from '../../../src/cli/commands/migrate/tree/copies.ts';
import { scriptFor } from '../../../src/cli/commands/migrate/tree/script.ts';
import { cluster } from '../../support/cluster.ts';
import { configMap, secret } from '../../support/manifests.ts';
import { run, type RunResult } from '../../support/run.ts';
import { test } from '../../support/tenant.ts';
import { toolEnvironment } from '../../support/towline.ts';

test("migrate's script copies whole or by key, replaces nothing and prints no value", async ({ newTenant }) => {
  const [home, target] = [await newTenant(), await newTenant()];
  const login = { identity: 'a "secret" key\n', known_hosts: 'hosts', other: '$(x) %s \\' };
  await home.create({ ...secret('login', login), type: 'example.com/login' });
  const settings: KubeObject = {
    ...configMap('settings', { a: 'x: "ü"\n\t%s \\ \u001b 😀 \u{e0001}', b: '' }),
    binaryData: { c: '/w==' },
  };
  await home.create(settings);
  await target.create(secret('kept', { key: 'mine' }));
  const copy = (name: string, from: string, rest: Partial<Copy> = {}): Copy => ({
    kind: 'Secret',
    from: { name: from, namespace: home.namespace },
    to: { name, namespace: target.namespace },
    isOptional: false,
    ...rest,
  });
  const shell = (...copies: Copy[]): Promise<RunResult> =>
    run('sh', ['-c', scriptFor(copies).replaceAll('towline-apps', target.namespace)], {
      env: { ...toolEnvironment(), KUBECONFIG: cluster.kubeconfig, HOME: dirname(cluster.kubeconfig) },
    });

  const result = await shell(
    copy('whole', 'login'),
    copy('keys', 'login', { keys: { missing: 'none', 'ssh-privatekey': 'identity', 'ssh-knownhosts': 'known_hosts' } }),
    copy('settings', 'settings', { kind: 'ConfigMap' }),
    copy('kept', 'login'),
    copy('optional', "it's; exit 3", { isOptional: true }),
    copy('by-hand', '', { from: undefined, note: 'A line\nexit 4' }),
  );
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Create the Secret \S+\/by-hand[^\n]*\n$/) });
  expect(result.stdout).toBe('secret/whole created\nsecret/keys created\nconfigmap/settings created\n');
  const { data, type } = await home.live(secret('login'));
  expect(await target.live(secret('whole'))).toMatchObject({ data, type });
  expect((await target.live(secret('keys'))).data).toEqual({
    'ssh-privatekey': btoa(login.identity),
    'ssh-knownhosts': btoa(login.known_hosts),
  });
  expect(await target.live(settings)).toMatchObject({ data: settings.data, binaryData: settings.binaryData });
  expect((await target.live(secret('kept'))).data).toEqual({ key: btoa('mine') });
  expect(await shell(copy('lost', 'missing'))).toMatchObject({ code: 1, stderr: expect.stringContaining('not found') });
});
