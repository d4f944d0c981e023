import { describe, expect, test } from 'vitest';
import { Failure } from '../../../src/api/failure.ts';
import type { StepSpec } from '../../../src/api/spec/steps.ts';
import { VERSION } from '../../../src/host/package.ts';
import { needsClusterFacts, renderKey, secretTextsOf, type RenderRequest } from '../../../src/render/renderer.ts';
import { failureOf, HEAD, render, renderer, requestFor, type Files, type Setting } from './rig.ts';

const SHOW = { 'a.njk': `${HEAD}out: {{ values }}` };
const facts = { version: 'v1.34.3', groupVersions: ['v1', 'apps/v1'] };

async function valuesOf(files: Files, setting: Setting): Promise<unknown> {
  return (await render({ ...SHOW, ...files }, setting)).objects[0]?.manifest.out;
}

describe('valuesFrom', () => {
  test('an optional file counts if it is there', async () => {
    const valuesFrom = ['there.yaml', 'absent.yaml'].map((path) => ({ path, optional: true }));
    expect(await valuesOf({ 'there.yaml': 'a: 1' }, { valuesFrom })).toEqual({ a: 1 });
  });

  test('later sources override earlier ones', async () => {
    const files = { 'values.yaml': '{a: 1, b: 1, c: 1, d: 1, e: 1}', 'step.yaml': '{b: 2, c: 2, d: 2, e: 2}' };
    const merged = await valuesOf(files, {
      template: [{ nunjucks: { valuesFrom: [{ path: 'step.yaml' }] } }],
      valuesFrom: [{ configMapRef: { name: 'c' } }, { secretRef: { name: 's' } }],
      values: { e: 5 },
      referenced: {
        'ConfigMap/c': { v: '{c: 3, d: 3, e: 3}' },
        'Secret/s': { z: '{d: 4, e: 4}', a: 'd: 0\n---\nf: 6' },
      },
    });
    expect(merged).toEqual({ a: 1, b: 2, c: 3, d: 4, e: 5, f: 6 });
  });

  test('maps merge, lists replace, null removes', async () => {
    const files = { 'values.yaml': '{map: {a: 1, b: 1, c: 1}, list: [1, 2], gone: {a: 1}, text: x, unset: }' };
    const values = { map: { b: 2, c: null }, list: [3], gone: null, text: { a: 1, b: null } };
    expect(await valuesOf(files, { values })).toEqual({ map: { a: 1, b: 2 }, list: [3], text: { a: 1 } });
  });

  test('a key named __proto__ is a key like any other', async () => {
    const merged = await valuesOf({ 'values.yaml': '__proto__: {a: 1}\n---\n__proto__: {b: 2}' }, {});
    expect(JSON.stringify(merged)).toBe('{"__proto__":{"a":1,"b":2}}');
  });

  test('one key gives a document, or with targetPath its exact text', async () => {
    const valuesFrom = [
      { secretRef: { name: 's', key: 'doc' } },
      { secretRef: { name: 's', key: 'pin', targetPath: 'db.example\\.com.pin' } },
    ];
    const referenced = { 'Secret/s': { doc: 'db: {user: a}', pin: '007\r\n' } };
    expect(await valuesOf({}, { valuesFrom, referenced })).toEqual({
      db: { user: 'a', 'example.com': { pin: '007\r\n' } },
    });
  });

  test('an optional entry gives nothing if its object or key is missing, but must be readable', async () => {
    const valuesFrom = [
      { secretRef: { name: 'there', optional: true } },
      { secretRef: { name: 'there', key: 'other', optional: true } },
      { configMapRef: { name: 'gone', optional: true } },
    ];
    const request = await requestFor(SHOW, { valuesFrom, referenced: { 'Secret/there': { k: 'a: 1' } } });
    const failingWith = (reason: string): RenderRequest => ({
      ...request,
      references(kind, name) {
        if (name === 'gone') throw new Failure({ stage: 'values', reason, cause: 'no' });
        return request.references(kind, name);
      },
    });
    expect((await renderer.render(failingWith('ConfigMapNotFound'))).objects[0]?.manifest.out).toEqual({ a: 1 });
    expect(await renderKey(failingWith('ConfigMapNotFound'))).not.toBe(await renderKey(request));
    expect((await failureOf(renderer.render(failingWith('Forbidden')))).reason).toBe('Forbidden');
  });

  test('the downward API', async () => {
    const items = [
      { name: 'app.uid', fieldPath: 'metadata.uid' },
      { name: 'app.tier', fieldPath: "metadata.labels['example.com/tier']" },
      { name: 'notes', fieldPath: 'metadata.annotations' },
      { name: 'version', kubernetesVersion: {} },
      { name: 'apis', kubernetesAPIs: {} },
      { name: 'towline', kappControllerVersion: {} },
    ];
    const metadata = { uid: 'u', labels: { 'example.com/tier': 'web' }, annotations: { a: 'b', 'towline.dev/x': 'y' } };
    expect(await valuesOf({}, { valuesFrom: [{ downwardAPI: { items } }], metadata, facts })).toEqual({
      app: { uid: 'u', tier: 'web' },
      notes: { a: 'b' },
      version: '1.34.3',
      apis: ['apps/v1', 'v1'],
      towline: VERSION,
    });
  });

  test.each<[NonNullable<Setting['valuesFrom']>[number], string]>([
    [{ path: 'absent.yaml' }, 'spec.valuesFrom[0]: there is no file absent.yaml'],
    [{ path: '../list.yaml' }, 'there is no file ../list.yaml'],
    [{ path: 'list.yaml' }, 'list.yaml:1: values must be a map'],
    [{ secretRef: { name: 's', key: 'typo' } }, 'Secret s has no key typo. Its keys are: k.'],
    [{ secretRef: { name: 's' } }, 'set key and targetPath'],
    [{ secretRef: { name: 's', key: 'k', targetPath: 'a[0]' } }, 'a[0] is not a path of keys'],
    [{ downwardAPI: { items: [{ name: 'a', fieldPath: 'spec' }] } }, 'spec cannot be read'],
    [{ downwardAPI: { items: [{ name: 'a', fieldPath: "metadata.labels['x']" }] } }, 'the App has no'],
    [{ downwardAPI: { items: [{ name: 'a', kubernetesVersion: {} }] } }, 'there is none to ask'],
  ])('%j is refused', async (origin, words) => {
    const setting = { valuesFrom: [origin], referenced: { 'Secret/s': { k: 'text' } } };
    const failure = await failureOf(valuesOf({ 'list.yaml': '[1]' }, setting));
    expect(failure).toMatchObject({ stage: 'values', message: expect.stringContaining(words) });
  });
});

describe('values.schema.json', () => {
  const withSchema = (schema: unknown, values: Setting['values']): Promise<unknown> =>
    valuesOf({ 'values.schema.json': `\uFEFF${JSON.stringify(schema)}`, 'values.yaml': 'host: a' }, { values });

  test.each([
    undefined,
    'http://json-schema.org/schema#',
    'http://json-schema.org/draft-04/schema#',
    'https://json-schema.org/draft-07/schema',
    'https://json-schema.org/draft/2019-09/schema',
    'https://json-schema.org/draft/2020-12/schema',
  ])('checks the merged values, with $schema %s', async ($schema) => {
    const properties = {
      host: { type: 'string', pattern: '^[a\\-\\_]$', format: 'odd' },
      port: { $ref: '#/$defs/port' },
    };
    const schema = {
      $schema,
      required: ['host', 'port'],
      additionalProperties: false,
      properties,
      $defs: { port: { maximum: 99 } },
    };
    expect(await withSchema(schema, { port: 80 })).toEqual({ host: 'a', port: 80 });
    expect(await failureOf(withSchema(schema, { host: null, port: 100, prot: 1 }))).toMatchObject({
      where: 'values.schema.json',
      cause: 'values.host is required; values.prot is not allowed; values.port must be <= 99',
    });
  });

  test('two schemas with one $id do not conflict', async () => {
    const $id = 'https://example.com/values';
    expect(await withSchema({ $id, required: ['host'] }, {})).toEqual({ host: 'a' });
    expect((await failureOf(withSchema({ $id, required: ['port'] }, {}))).cause).toBe('values.port is required');
  });

  test.each([[{ type: 'text' }], [{ $ref: 'other.json' }], [{ pattern: '(' }], [[]]])(
    '%j is no schema',
    async (schema) => {
      expect(await failureOf(withSchema(schema, {}))).toMatchObject({ reason: 'InvalidSchema', terminal: true });
    },
  );
});

describe('renderKey', () => {
  const items = [
    { name: 'labels', fieldPath: 'metadata.labels' },
    { name: 'version', kubernetesVersion: {} },
  ];
  const base = { valuesFrom: [{ secretRef: { name: 's' } }, { downwardAPI: { items } }], facts };
  const keyOf = async (change: Setting, files: Files = SHOW): Promise<string> =>
    renderKey(await requestFor(files, { ...base, ...change }));

  test.each<Setting>([
    { values: { a: 1 } },
    { version: '2' },
    { releaseName: 'other' },
    { defaultNamespace: 'other' },
    { template: [{ nunjucks: {} }] },
    { metadata: { labels: { a: 'b' } } },
    { facts: { ...facts, version: 'v1.35.0' } },
    { fetch: [{ path: 'sub', inline: { paths: SHOW } }] },
    { fetch: [{ inline: { paths: { ...SHOW, '_new.txt': '' } } }] },
  ])('changes with %j', async (change) => {
    expect(await keyOf(change)).not.toBe(await keyOf({}));
  });

  test.each<StepSpec>([
    { sops: { age: { privateKeysSecretRef: { name: 'keys' } } } },
    { ytt: { inline: { pathsFrom: [{ configMapRef: { name: 'overlays' } }] } } },
  ])('changes with the object that %j names', async (step) => {
    const setting = { template: [step], valuesFrom: [] };
    expect(await keyOf({ ...setting, version: '2' })).not.toBe(await keyOf(setting));
  });

  test.each<Setting>([
    { referenced: { 'Secret/s': { k: 'text under the same version' } } },
    { syncPeriod: '5m', paused: true },
    { metadata: { resourceVersion: '9', annotations: { a: 'b' } } },
    { facts: { ...facts, groupVersions: [] } },
  ])('does not change with %j', async (change) => {
    expect(await keyOf(change)).toBe(await keyOf({}));
  });

  test('is the key that Towline 0.1 stored for the same inputs', async () => {
    expect(await keyOf({})).toBe('d881c769f055bf6424a1eaa4e0c520ca');
  });

  test('does not change with the revision', async () => {
    const request = await requestFor(SHOW);
    const sources = request.sources.map((source) => ({ ...source, revision: 'another' }));
    expect(await renderKey({ ...request, sources })).toBe(await renderKey(request));
  });

  test("needsClusterFacts is true only for an App that reads the cluster's version or APIs", async () => {
    const needs = async (setting: Setting): Promise<boolean> =>
      needsClusterFacts((await requestFor(SHOW, setting)).app.spec);
    expect(await needs({ template: [{ nunjucks: { valuesFrom: base.valuesFrom } }] })).toBe(true);
    expect(await needs({ valuesFrom: [{ downwardAPI: { items: items.slice(0, 1) } }] })).toBe(false);
  });
});

test('the texts of a Secret are each key and the scalars of its documents', () => {
  const data = { token: 'abcd\n', doc: 'db: {pin: 1234, on: true, keys: ["x\\ty"]}', broken: '{a' };
  const texts = secretTextsOf(new Map(Object.entries(data).map(([key, text]) => [key, Buffer.from(text)])));
  expect(texts).toEqual(['abcd\n', 'abcd', data.doc, '1234', 'x\ty', '{a']);
});
