import { expect } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { sharedAgentLog } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, secret } from '../../support/manifests.ts';
import { storedTextOf } from '../../support/secrets.ts';
import { encrypted, newAgeKey } from '../../support/sops.ts';
import { test } from '../../support/tenant.ts';
import { otherNamespace } from '../secrets/rig.ts';

const base = (colour: string): Record<string, string> => ({
  'base/kustomization.yaml': 'resources: [a.yaml]',
  'base/a.yaml': toYaml(configMap('out', { colour })),
});

test.concurrent(
  'a change to a base outside subPath is deployed, and fixes a failure; other changes there start no release',
  async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    const fetch = [{ git: { url: repository.url, subPath: 'prod' } }];
    const app = await tenant
      .handle('app', repository, { fetch })
      .push({ 'prod/kustomization.yaml': 'resources: [../base]' });
    await tenant.create(app.manifest);
    expect(await app.failed('FileNotFound')).toContain('../base');
    await app.deploy(base('red'));
    const { appliedDigest } = await app.deploy(base('green'));
    expect((await tenant.live(configMap('out'))).data).toEqual({ colour: 'green' });
    expect((await app.deploy({ 'base/README.md': 'x' })).appliedDigest).toBe(appliedDigest);
  },
);

test.concurrent('a remote base is followed when its branch moves', async ({ tenant }) => {
  const remote = await tenant.repository('remote');
  await remote.commit(base('red'));
  await tenant.deployed({ 'kustomization.yaml': `resources: ["${remote.url}//base?ref=main"]` }, { syncPeriod: '1s' });
  await remote.commit(base('green'));
  await eventually(async () => expect((await tenant.live(configMap('out'))).data).toEqual({ colour: 'green' }));
});

test.concurrent('decrypted values are deployed, and reach no status, Event or log', async ({ tenant }) => {
  const key = await newAgeKey();
  await tenant.create(secret('keys', { 'key.txt': key.file }));
  const files = {
    'values.sops.yaml': await encrypted('v.yaml', 'password: sealed-word', [key]),
    'a.njk': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata: {p: {{ values.password }} }',
  };
  const app = await tenant.deployed(files, {
    template: [{ sops: { age: { privateKeysSecretRef: { name: 'keys' } } } }],
  });
  expect((await tenant.live(configMap('out'))).data).toEqual({ p: 'sealed-word' });

  await app.push({ 'b.njk': '{{ fail("it is " ~ values.password) }}' });
  await app.until(({ usefulErrorMessage }) => expect(usefulErrorMessage).toContain('it is [redacted]'));
  // This run reports the cached failure.
  await app.change({ syncPeriod: '1h' });
  await app.condition({ type: 'ReconcileFailed' });
  await app.push({ 'b.njk': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ values.password }}_"}' });
  await app.until(({ usefulErrorMessage }) => expect(usefulErrorMessage).toContain('[redacted]_'));
  expect(JSON.stringify([tenant.seen, await app.events(), sharedAgentLog()])).not.toContain('sealed-word');
});

test.concurrent(
  'substitute follows its Secrets, and what it makes of them is masked and sealed',
  async ({ tenant }) => {
    const [key, there] = [await newAgeKey(), await otherNamespace(tenant)];
    await tenant.create(secret('keys', { 'key.txt': key.file }));
    await tenant.create(secret('variables', { WORD: 'Canary-\nOne' }));
    const out = there(configMap('out', { word: '${WORD^^}', part: '${WORD:2:7}', port: '${PORT:=80}' }));
    const login = toYaml(there({ ...secret('login'), stringData: { url: 'db://${WORD}' } }));
    const valuesFrom = [{ secretRef: { name: 'variables' } }, { configMapRef: { name: 'more', optional: true } }];
    const app = await tenant.deployed(
      { 'out.yaml': toYaml(out), 'login.yaml': await encrypted('a.yaml', login, [key]) },
      { template: [{ sops: { age: { privateKeysSecretRef: { name: 'keys' } } } }, { substitute: { valuesFrom } }] },
    );
    expect((await tenant.live(out)).data).toEqual({ word: 'CANARY-ONE', part: 'nary-On', port: '80' });
    expect((await tenant.live(there(secret('login')))).data).toEqual({ url: btoa('db://Canary-One') });

    await tenant.create(configMap('more', { PORT: '81' }));
    await eventually(async () => expect((await tenant.live(out)).data).toMatchObject({ port: '81' }));
    await tenant.patch(secret('variables'), { stringData: { WORD: 'Canary-Two' } });
    await eventually(async () => expect((await tenant.live(out)).data).toMatchObject({ word: 'CANARY-TWO' }));

    await app.push({ 'bad.yaml': toYaml(configMap('${WORD^^}_')) });
    await app.until(({ usefulErrorMessage }) => expect(usefulErrorMessage).toContain('[redacted]_'));
    await app.push({ 'bad.yaml': toYaml(configMap('bad', { a: '${WORD}${TYPO}' })) });
    expect(await app.failed('VariableNotSet')).toContain('ConfigMap bad, data.a: the variable TYPO is not set');
    expect(JSON.stringify([tenant.seen, await app.events()])).not.toMatch(/nary-/i);
    expect(await storedTextOf(tenant)).not.toMatch(/nary-On/i);
  },
);
