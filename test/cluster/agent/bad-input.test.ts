import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { sharedAgentLog } from '../../support/cluster.ts';
import { configMap, manifest, secret, withMetadata } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\n';

const WRONG_SOURCES: [wrong: string, (url: string) => JsonMap, reason: string, RegExp][] = [
  ['URL', (url) => ({ url: `${url}-typo` }), 'SourceNotFound', /^fetch.*-typo.*Check the URL/s],
  ['ref', (url) => ({ url, ref: 'mian' }), 'RefNotFound', /^fetch.*mian.*main/s],
  ['path', (url) => ({ url, subPath: 'cnofig' }), 'PathNotFound', /^fetch.*cnofig/s],
  ['Secret', (url) => ({ url, secretRef: { name: 'absent' } }), 'SecretNotFound', /^fetch.*absent.*Create it/s],
];

test.concurrent('a wrong source fails plainly, prunes nothing and recovers', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a')]);
  const [{ url }, uid] = [app.repository, await tenant.uid(configMap('a'))];
  for (const [wrong, gitAt, reason, message] of WRONG_SOURCES) {
    await app.change({ fetch: [{ git: gitAt(url) }] });
    expect(await app.failed(reason, 'any'), wrong).toMatch(message);
    await app.event(new RegExp(`^${reason}`));
  }
  await (await app.change({ fetch: [{ git: { url } }] })).ready();
  expect(await tenant.uid(configMap('a'))).toBe(uid);
});

const BAD_COMMITS: [mistake: string, Record<string, string>, reason: string, RegExp][] = [
  [
    'missing value',
    { 'x.yaml.njk': `${HEAD}data:\n  a: {{ values.nope }}` },
    'MissingValue',
    /x\.yaml\.njk:5.*values\.nope/s,
  ],
  [
    'Prometheus expression',
    { 'x.yaml.njk': `${HEAD}data:\n  a: "{{ $labels.job }}"` },
    'TemplateError',
    /x\.yaml\.njk:5.*raw/s,
  ],
  ['half object', { 'x.yaml': 'kind: ConfigMap\n' }, 'InvalidManifest', /x\.yaml:1.*apiVersion/s],
  ['lost separator', { 'x.yaml': HEAD + HEAD }, 'InvalidYaml', /x\.yaml:4/],
  ['duplicate', { 'x.yaml': `${HEAD}---\n${HEAD}immutable: true` }, 'DuplicateObject', /x\.yaml:5.*x\.yaml:1/s],
  ['misspelt field', { 'x.yaml': `${HEAD}dta: {}` }, 'InvalidObject', /ConfigMap \S+x \(x\.yaml:1\).*dta/s],
  [
    'removed API version',
    { 'x.yaml': toYaml(manifest('batch/v1beta1', 'CronJob', 'x')) },
    'UnknownKind',
    /Use batch\/v1/,
  ],
  [
    'missing namespace',
    { 'x.yaml': toYaml(withMetadata(configMap('x'), { namespace: 'nowhere' })) },
    'NotFound',
    /nowhere/,
  ],
];

test.concurrent('a bad commit fails plainly, prunes nothing and recovers', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), secret('dropped')]);
  const mended = { 'x.yaml': null, 'x.yaml.njk': null, 'app.yaml': toYaml(configMap('a')) };
  for (const [mistake, files, reason, message] of BAD_COMMITS) {
    await app.push({ ...mended, ...files });
    expect(await app.failed(reason), mistake).toMatch(message);
    expect(await tenant.present(secret('dropped')), mistake).toEqual(['dropped']);
  }
  await (await app.push(mended)).ready();
  expect(await tenant.present(secret('dropped'))).toEqual([]);
});

test.concurrent('a template that never ends holds up no other App', async ({ newTenant }) => {
  const [slow, quick] = [await newTenant(), await newTenant()];
  const endless = '{% for a in range(0, 99999) %}{% for b in range(0, 99999) %}{% endfor %}{% endfor %}';
  const stuck = await slow.app({ 'x.yaml.njk': endless }, { syncPeriod: '1h' });
  await stuck.describes(/^Reconcil/);
  await (await quick.app({ 'x.yaml.njk': HEAD })).ready();
  expect((await stuck.get()).status?.usefulErrorMessage).toBeUndefined();
  await stuck.remove();
});

async function expectNoTrace(tenant: Tenant, app: TestApp, value: string): Promise<void> {
  const said = JSON.stringify([tenant.seen.map(({ status }) => status), await app.events()]) + sharedAgentLog();
  for (const spelling of [value, btoa(value)]) expect(said).not.toContain(spelling);
}

test.concurrent(
  'wrong credentials are refused without a trace, and the right ones work at once',
  async ({ tenant, git }) => {
    const repository = await git.createRepository('private', { credentials: { token: 'the-right-token' } });
    await tenant.create(secret('git', { token: 'the-wrong-token' }));
    const fetch = [{ git: { url: repository.url, secretRef: { name: 'git' } } }];
    const app = await tenant.handle('app', repository, { fetch, syncPeriod: '1h' }).push([configMap('a')]);
    await tenant.create(app.manifest);
    await app.failed('AuthenticationFailed', 'any');
    await tenant.patch(secret('git'), { stringData: { token: 'the-right-token' } });
    await app.ready();
    for (const token of ['the-wrong-token', 'the-right-token']) await expectNoTrace(tenant, app, token);
  },
);

test.concurrent('a password in a URL is never shown', async ({ tenant, git }) => {
  const url = `${git.url.replace('//', '//me:pass-in-url@')}/absent.git`;
  const app = await tenant.app([configMap('a')], { fetch: [{ git: { url } }] });
  expect((await app.condition({ type: 'ReconcileFailed' })).usefulErrorMessage).toContain('absent.git');
  await app.event(/absent\.git/);
  await expectNoTrace(tenant, app, 'pass-in-url');
});

test.concurrent.for<[string, string, RegExp]>([
  [
    'an invalid Secret',
    'apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  key: {{ values.password }}',
    /base64/,
  ],
  [
    'a Secret of the wrong shape',
    'apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {{ values.password }}',
    /stringData/,
  ],
  [
    'a secret in an invalid field',
    `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: x\n  labels:\n    a: {{ values.password }}`,
    /labels/,
  ],
  ['a template error beside a secret', `${HEAD}data:\n  a: {{ values.password }}{{ values.nope }}`, /values\.nope/],
  ['broken YAML around a secret', `${HEAD}data:\n  a: [{{ values.password | safe }}\n b`, /x\.yaml\.njk/],
])('%s states the cause and not the value', async ([, template, cause], { tenant }) => {
  const password = `hunter2! ${tenant.namespace.slice(2)}`;
  await tenant.create(secret('values', { 'values.yaml': toYaml({ password }) }));
  const app = await tenant.app({ 'x.yaml.njk': template }, { valuesFrom: [{ secretRef: { name: 'values' } }] });
  expect((await app.condition({ type: 'ReconcileFailed' })).usefulErrorMessage).toMatch(cause);
  await app.event(cause);
  await expectNoTrace(tenant, app, password);
});

test.concurrent("a secret in an object's name stays masked when that object is pruned", async ({ tenant }) => {
  const [first, second] = [`first${tenant.namespace.slice(2)}`, 'second-one'];
  await tenant.create(secret('values', { 'values.yaml': `token: ${first}` }));
  const template = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "hook-{{ values.token }}"}';
  const app = await tenant.deployed({ 'x.yaml.njk': template }, { valuesFrom: [{ secretRef: { name: 'values' } }] });
  await tenant.patch(secret('values'), { stringData: { 'values.yaml': `token: ${second}` } });
  await app.event(/^Pruned: .*hook-\[redacted\]/);
  await expectNoTrace(tenant, app, first);
});
