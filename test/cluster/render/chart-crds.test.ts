import { expect } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import { provenOwnerOf } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { chartOf } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, appOf, configMap, widget, widgetCrd } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';

const RELEASE = '{{ .Release.Name }}';
const QUICK = { syncPeriod: '1s' };

/** Each letter is a field of the spec. */
function crdWith({ group }: Tenant, fields: string): KubeObject {
  const properties = Object.fromEntries(Array.from(fields, (field) => [field, { type: 'integer' }]));
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  return widgetCrd(group, { schema: { openAPIV3Schema } });
}

function chartWith(tenant: Tenant, fields: string, spec?: JsonMap): Record<string, string> {
  const templates = [configMap(RELEASE), ...(spec ? [widget(tenant.group, RELEASE, spec)] : [])];
  return { ...chartOf(templates), 'crds/widget.yaml': toYaml(crdWith(tenant, fields)) };
}

/** The live CRD's owner and fields. */
async function stateOf(tenant: Tenant): Promise<string> {
  const crd = await tenant.live(widgetCrd(tenant.group));
  const schema = valueAt(crd, 'spec', 'versions', '0', 'schema', 'openAPIV3Schema');
  const fields = Object.keys(valueAt(schema, 'properties', 'spec', 'properties') as JsonMap).join('');
  return `${provenOwnerOf(crd)?.split('/')[1] ?? 'nobody'} ${fields}`;
}

test.concurrent('two releases start together, and either can go while the CRD is empty', async ({ tenant }) => {
  const files = chartWith(tenant, 'a');
  const apps = await Promise.all(['one', 'two'].map((name) => tenant.deployed(files, { name, ...QUICK })));
  const { uid } = (await tenant.live(widgetCrd(tenant.group))).metadata;
  const [owner, other] = (await stateOf(tenant)) === 'one a' ? apps : apps.toReversed();
  await owner?.remove();
  await eventually(async () => expect(await stateOf(tenant)).toBe(`${other?.manifest.metadata.name} a`));
  await other?.deploy(chartWith(tenant, 'b'));
  expect(await stateOf(tenant)).toBe(`${other?.manifest.metadata.name} b`);
  expect((await tenant.live(widgetCrd(tenant.group))).metadata.uid).toBe(uid);
});

test.concurrent('a newer release extends the CRD, and no older one takes that back', async ({ tenant }) => {
  const old = await tenant.deployed(chartWith(tenant, 'a', { a: 1 }), { name: 'old', ...QUICK });
  const template = [{ helmTemplate: {} }, { kustomize: { commonAnnotations: { team: 'a' } } }];
  const newer = await tenant.deployed(chartWith(tenant, 'ab', { a: 1, b: 2 }), { name: 'newer', template, ...QUICK });
  expect(await stateOf(tenant)).toBe('newer ab');
  const { resourceVersion } = (await tenant.live(widgetCrd(tenant.group))).metadata;
  await old.deploy({ ...chartWith(tenant, 'ac', { a: 2 }) });
  await old.event(/^SharedCrd: .*has versions or fields that it lacks/);
  await newer.deploy({ 'crds/widget.yaml': toYaml(crdWith(tenant, 'a')) });
  await Promise.all([old.ready(), newer.ready()]);
  expect((await tenant.live(widgetCrd(tenant.group))).metadata.resourceVersion).toBe(resourceVersion);
  expect((await tenant.live(widget(tenant.group, 'newer'))).spec).toEqual({ a: 1, b: 2 });

  await newer.remove();
  await old.deploy(chartWith(tenant, 'a', { a: 3 }));
  expect(await stateOf(tenant)).toBe('nobody ab');
  await old.deploy(chartWith(tenant, 'abc', { c: 1 }));
  expect(await stateOf(tenant)).toBe('old abc');
});

test.concurrent('a prune spares a shared CRD, even one that is marked to be pruned', async ({ tenant }) => {
  const marked = toYaml(annotated(crdWith(tenant, 'a'), { 'towline.dev/prune': 'true' }));
  const first = await tenant.deployed({ ...chartWith(tenant, 'a'), 'crds/widget.yaml': marked }, { name: 'first' });
  const second = await tenant.deployed(chartWith(tenant, 'a', { a: 1 }), { name: 'second' });
  await (await first.change({ template: [{ helmTemplate: { skipCrds: true } }] })).succeeded();
  await first.event(/^Kept: .*another App's chart has brought it too/);
  expect((await tenant.live(widget(tenant.group, 'second'))).metadata.deletionTimestamp).toBeUndefined();
  await second.remove();
  expect(await stateOf(tenant)).toBe('nobody a');
});

test.concurrent('a chart leaves the CRD to an App that deploys it from its own files', async ({ tenant }) => {
  await tenant.deployed([crdWith(tenant, 'a')], { name: 'crds' });
  await tenant.deployed(chartWith(tenant, 'ab', { a: 1 }), { name: 'chart' });
  expect(await stateOf(tenant)).toBe('crds a');
  const plain = await tenant.app([crdWith(tenant, 'a')], { name: 'plain' });
  expect(await plain.failed('OwnedByOtherApp')).toContain('crds');
});

test.concurrent('a parent drops the child that owns the CRD, and its sibling goes on', async ({ tenant }) => {
  const child = (name: string, spec?: JsonMap): KubeObject =>
    appOf(name, { fetch: [{ inline: { paths: chartWith(tenant, 'a', spec) } }], syncPeriod: '1h' });
  const parent = await tenant.deployed([child('one')], { name: 'parent' });
  await parent.deploy([child('one'), child('two', { a: 1 })]);
  await parent.deploy([child('two', { a: 1 })]);
  await tenant.gone(child('one'));
  expect((await tenant.live(widget(tenant.group, 'two'))).spec).toEqual({ a: 1 });
});

test.concurrent('a lone release changes its CRD freely, and takes it along', async ({ tenant }) => {
  const app = await tenant.deployed(chartWith(tenant, 'ab'));
  await app.deploy(chartWith(tenant, 'a'));
  expect(await stateOf(tenant)).toBe('app a');
  await app.remove();
  await tenant.gone(widgetCrd(tenant.group));
});
