import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Definition, Instance } from '../../../src/api/definition.ts';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { packagePath } from '../../../src/host/package.ts';
import { auditedRequests, cluster, kubectl } from '../../support/cluster.ts';
import {
  appBehind,
  conditionOn,
  failing,
  READY,
  schemaOf,
  SHOWS_VALUES,
  TestDefinition,
} from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, manifest, widgetCrd, withMetadata } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { test } from '../../support/tenant.ts';
import { shellBlocksOf, shellWithTowline } from '../../support/towline.ts';

test('the guide works for the platform team and the tenant', async ({ tenant: platform, newTenant }) => {
  const [tenant, repository, cwd] = [await newTenant(), await platform.repository('towline'), temporaryFolder()];
  const files = ['deployment.yaml.njk', 'ingress.yaml.njk', 'values.yaml'].map(
    (file) => `examples/hello/config/${file}`,
  );
  await repository.commit(Object.fromEntries(files.map((file) => [file, readFileSync(packagePath(file), 'utf8')])));
  const here = (text: string): string =>
    text
      .replaceAll('team-a', tenant.namespace)
      .replace('appNamespace: platform', `appNamespace: ${platform.namespace}`)
      .replace('https://git.example.com/towline.git', repository.url);
  const page = here(readFileSync(packagePath('docs/definitions.md'), 'utf8'));
  const [definition = '', instance = '', predefined = ''] = [...page.matchAll(/^```yaml\n(.*?)^```$/gms)].map(
    ([, code]) => code,
  );
  writeFileSync(join(cwd, 'website.yaml'), definition);
  writeFileSync(join(cwd, 'blog.yaml'), instance);
  const shell = async (script: string): Promise<string> =>
    (await shellWithTowline(script, { cwd, kubeconfig: cluster.kubeconfig })).stdout;
  const [publish = '', use = ''] = shellBlocksOf('docs/definitions.md').map(here);

  expect(await shell(publish)).toMatch(/website +True +Website +0\/0 .*Serving Website.apps.example.com/);
  await eventually(async () => expect(await shell('kubectl explain website.spec')).toContain('Default: 2.'));
  expect(await shell(use)).toMatch(/served under.*blog +True +2\/2 +https:\/\/blog.example.com.*replicas: 2.*deleted/s);

  await shell('kubectl delete -f website.yaml');
  const [document] = parseYamlDocuments(definition, 'website.yaml');
  const { spec, ...rest } = (document?.value ?? {}) as Definition;
  await platform.create({ ...rest, spec: { ...spec, crd: undefined } });
  await kubectl(['apply', '-f', '-'], { input: predefined });
  const blog = await conditionOn<Instance>(tenant, manifest('towline.dev/v1alpha1', 'PredefinedApp', 'blog'), READY);
  expect(blog.status?.url).toBe('https://blog.example.com');
});

test('a kind is validated at admission, follows its defaults and live objects, and is quiet when idle', async ({
  tenant,
}) => {
  const fixed = { type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'is immutable' }] };
  const properties = { host: fixed, size: { type: 'integer', maximum: 10 }, tier: { type: 'string', enum: ['gold'] } };
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES, {
    crd: { apiGroup: tenant.group, version: 'v1', name: 'Site', shortNames: [tenant.namespace] },
    schema: schemaOf(properties, { required: ['host', 'size'] }),
    defaults: { size: 2 },
    statusFields: [{ name: 'url', kind: 'ConfigMap', expression: 'self.metadata.labels.url' }],
  });
  const refusal = (spec: object): Promise<unknown> => tenant.create(definition.site('bad', { ...spec })).catch(String);
  expect(await refusal({})).toMatch(/spec.host: Required/);
  expect(await refusal({ host: 'a', size: 11, tier: 'tin' })).toMatch(/(?=.*spec.size)(?=.*spec.tier)/);
  const text = 'no\n---\nkind: Secret';
  const [a, b] = await Promise.all([
    definition.ready('a', { host: text }),
    definition.ready('b', { host: 'b', size: 5 }),
  ]);
  expect((await tenant.live(configMap('a'))).data).toEqual({ host: text, size: '2' });
  await expect(tenant.patch(a, { spec: { host: 'other' } })).rejects.toThrow('is immutable');
  await expect(definition.edit({ appNamespace: 'default' })).rejects.toThrow('appNamespace is immutable');
  await expect(definition.edit({ crd: { name: 'Other' } })).rejects.toThrow('name is immutable');
  await expect(definition.edit({ crd: { apiGroup: 'other.example.com' } })).rejects.toThrow('apiGroup is immutable');
  const template = { spec: { serviceAccountName: 'deployer', fetch: [{ inline: {} }] } };
  const unchecked = { spec: { appNamespace: 'default', template } };
  await expect(
    tenant.create(manifest('towline.dev/v1alpha1', 'AppDefinition', 'unchecked', unchecked)),
  ).rejects.toThrow(/appNamespace.*schema|schema.*appNamespace/);
  expect(await kubectl(['-n', tenant.namespace, 'get', tenant.namespace])).toMatch(/^a +True +1\/1/m);

  await definition.edit({ template: { spec: { paused: true } } });
  await eventually(async () => expect((await tenant.live(appBehind(a))).spec).toMatchObject({ paused: true }));
  await definition.edit({ template: { spec: { paused: null } }, defaults: { size: 3 } });
  await eventually(async () => expect((await tenant.live(configMap('a'))).data).toMatchObject({ size: '3' }));
  expect((await tenant.live(configMap('b'))).data).toMatchObject({ size: '5' });
  await tenant.patch(configMap('a'), { metadata: { labels: { url: 'a.example.com' } } }, 'controller');
  await eventually(async () => expect(valueAt(await tenant.live(a), 'status', 'url')).toBe('a.example.com'));

  await tenant.patch(appBehind(b), { spec: { values: { size: 9 }, paused: true } });
  await eventually(async () =>
    expect((await tenant.live(appBehind(b))).spec).toMatchObject({ values: { size: 5 }, paused: true }),
  );
  await tenant.delete(b);
  await Promise.all([b, appBehind(b), configMap('b')].map((object) => tenant.gone(object)));
  await eventually(async () => expect((await definition.is(READY)).status).toMatchObject({ instancesReady: '1/1' }));

  const requests = async (): Promise<number> =>
    (await auditedRequests(tenant.namespace)).filter(
      ({ objectRef, verb }) =>
        objectRef?.resource === 'sites' && objectRef.namespace === tenant.namespace && verb === 'patch',
    ).length;
  const [before, polls] = [await requests(), tenant.git.requests.length];
  await eventually(() => tenant.git.requests.length > polls + 2);
  expect(await requests()).toBe(before);
});

test("a CRD that is not the definition's is never touched, and its own is restored", async ({ tenant }) => {
  const foreign = await tenant.create(widgetCrd(tenant.group));
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
  const rival = (name: string, more: object = {}): KubeObject => {
    const spec = {
      ...(definition.manifest.spec as object),
      crd: { apiGroup: tenant.group, version: 'v1', name },
      ...more,
    };
    return withMetadata({ ...definition.manifest, spec }, { name: `${tenant.namespace}-${name.toLowerCase()}` });
  };
  const cases = [
    [rival('Widget'), failing('CrdConflict', /no definition made it/)],
    [rival('Site'), failing('CrdConflict', new RegExp(`belongs to the definition ${tenant.namespace}`))],
    [rival('Typo', { schema: { type: 'object', properties: { a: { type: 'text' } } } }), failing('InvalidDefinition')],
    [
      rival('Loose', { schema: { type: 'object', properties: { a: {} } } }),
      failing('InvalidDefinition', /spec.schema.properties\[a\].type/),
    ],
  ] as const;
  for (const [object, condition] of cases) {
    await tenant.create(object);
    await conditionOn(tenant, object, condition);
    await tenant.delete(object);
    await tenant.gone(object);
  }
  expect((await tenant.live(foreign)).metadata).toMatchObject({ uid: foreign.metadata.uid, generation: 1 });

  await tenant.patch(definition.crd, { spec: { names: { shortNames: [`${tenant.namespace}x`] } } });
  await eventually(async () =>
    expect(valueAt(await tenant.live(definition.crd), 'spec', 'names', 'shortNames')).toBeUndefined(),
  );
  await definition.ready('a', { host: 'a', anything: [1] });
});

test('the agent checks the values of a PredefinedApp, which may come before its definition', async ({ tenant }) => {
  const spec = { definitionRef: { name: tenant.namespace }, values: { host: 'a' } };
  const instance = await tenant.create(manifest('towline.dev/v1alpha1', 'PredefinedApp', 'a', { spec }));
  await conditionOn(tenant, instance, failing('DefinitionNotFound'));
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES, { crd: undefined, schema: schemaOf({}) });
  await conditionOn(tenant, instance, READY);
  await expect(tenant.patch(instance, { spec: { definitionRef: { name: 'other' } } })).rejects.toThrow('immutable');
  await definition.edit({ schema: { required: ['size'] } }, failing('BreakingChange', /spec.values.size is required/));

  await tenant.patch(instance, { spec: { values: { host: 7, other: true } } });
  await conditionOn(
    tenant,
    instance,
    failing('Invalid', /(?=.*values.other is not in the schema)(?=.*host must be string)/),
  );
  expect((await tenant.live(configMap('a'))).data).toMatchObject({ host: 'a' });
  await tenant.patch(instance, { spec: { values: { host: null, other: null, size: 1 } } });
  await conditionOn(tenant, instance, failing('Invalid', /map.yaml.njk:4.*values.host/));

  await tenant.delete(definition.manifest);
  await definition.is({ type: 'Deleting', reason: 'InstancesRemain' });
  await tenant.delete(instance);
  await Promise.all([definition.manifest, configMap('a')].map((object) => tenant.gone(object)));
});
