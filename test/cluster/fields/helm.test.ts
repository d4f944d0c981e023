import { join } from 'node:path';
import { expect, inject } from 'vitest';
import { listAt, valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { chartOf } from '../../support/charts.ts';
import { helm } from '../../support/helm.ts';
import { deployment, manifest, widget } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { expectAt, expectNoDrift, linesOfDiff, serveKind } from './rig.ts';

async function underHelm({ namespace }: Tenant, objects: KubeObject[]): Promise<void> {
  const args = ['upgrade', '--install', 'shop', '.'];
  const { code, stderr } = await helm(namespace, args, chartOf(objects), undefined, join(inject('helm3'), 'helm'));
  expect(code, stderr).toBe(0);
}

test.concurrent('a null in a custom object gives what it does under Helm 3', async ({ tenant, newTenant }) => {
  const text = { type: 'string' };
  const map = { type: 'object', additionalProperties: text };
  const properties = {
    config: map,
    emptied: map,
    labels: map,
    text,
    items: { type: 'array', items: map },
    defaulted: { ...text, default: 'default' },
    nullable: { ...text, nullable: true },
    values: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  const [oracle] = await Promise.all([
    newTenant(),
    serveKind(tenant, tenant.group, 'Widget', { type: 'object', properties }),
  ]);
  const nulls = {
    config: null,
    emptied: { a: null },
    labels: { 'a.b/c': null, d: 'e' },
    text: null,
    items: [{ a: null }],
    defaulted: null,
  };
  const [made, changed] = [
    widget(tenant.group, 'made', { ...nulls, nullable: null, values: { a: null } }),
    widget(tenant.group, 'changed', nulls),
  ];
  const filled = widget(tenant.group, 'changed', {
    config: { a: '1' },
    emptied: { a: '1' },
    text: 'a',
    defaulted: 'a',
  });
  const [app] = await Promise.all([tenant.deployed([filled]), underHelm(oracle, [filled])]);
  expect(Object.keys(await linesOfDiff(tenant, [made, changed]))).toEqual(['made', 'changed']);
  await Promise.all([app.deploy([made, changed]), underHelm(oracle, [made, changed])]);
  for (const object of [made, changed])
    expect((await tenant.live(object)).spec).toEqual((await oracle.live(object)).spec);
  expect((await tenant.live(made)).spec).toMatchObject({ values: { a: null }, defaulted: 'default' });
  await expectNoDrift(tenant, app, made, changed);
});

test.concurrent('a repeated key gives the pods what it does under Helm 3', async ({ tenant, newTenant }) => {
  const twice = <T>(item: T): T[] => [item, item];
  const env = [
    { name: 'A', value: 'first' },
    { name: 'B', value: 'b' },
    { name: 'A', value: 'later' },
  ];
  const ports = [
    { name: 'http', containerPort: 80 },
    { name: 'metrics', containerPort: 80 },
    ...twice({ containerPort: 90 }),
  ];
  const web = (tag: string): KubeObject => {
    const container = (name: string, more?: JsonMap): JsonMap[] => [
      { name, image: `example.com/app:${tag}`, env, ...more },
    ];
    const spec = {
      containers: container('main', { ports }),
      initContainers: container('init'),
      imagePullSecrets: twice({ name: 'pull' }),
      hostAliases: ['a', 'b'].map((name) => ({ ip: '127.0.0.1', hostnames: [name] })),
    };
    return deployment('web', '', { replicas: 0, template: { metadata: { labels: { app: 'web' } }, spec } });
  };
  const account = manifest('v1', 'ServiceAccount', 'twice', { secrets: twice({ name: 'token' }) });
  /** What a kubelet makes of the lists. */
  const meaningIn = async (side: Tenant): Promise<unknown> => {
    const spec = valueAt(await side.live(web('')), 'spec', 'template', 'spec');
    const variables = (list: string): unknown =>
      new Map(listAt(spec, list, '0', 'env').map((it) => [valueAt(it, 'name'), valueAt(it, 'value')]));
    const distinct = (list: readonly unknown[]): unknown => new Set(list.map((item) => JSON.stringify(item)));
    return [
      ...['containers', 'initContainers'].map(variables),
      ...[
        listAt(spec, 'containers', '0', 'ports'),
        listAt(spec, 'imagePullSecrets'),
        listAt(await side.live(account), 'secrets'),
      ].map(distinct),
      listAt(spec, 'hostAliases').flatMap((alias) => listAt(alias, 'hostnames')),
    ];
  };
  const oracle = await newTenant();
  const [app] = await Promise.all([tenant.deployed([web('1'), account]), underHelm(oracle, [web('1'), account])]);
  expect(await meaningIn(tenant)).toEqual(await meaningIn(oracle));
  await expectNoDrift(tenant, app, web(''));
  await app.deploy([web('2'), account]);
  expect(await meaningIn(tenant)).toEqual(await meaningIn(oracle));
  await tenant.patch(web(''), [{ op: 'remove', path: '/spec/template/spec/containers/0/ports' }], 'dashboard');
  await expectAt(tenant, web(''), 'spec.template.spec.containers.0.ports.1.name', 'metrics');
});
