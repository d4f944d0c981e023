import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { listAt, textAt, valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { referencesIn } from '../../../src/api/references.ts';
import type { CnabSpec } from '../../../src/api/spec/steps.ts';
import { packagePath } from '../../../src/host/package.ts';
import { bundleJson, digestFor, parameters } from '../../support/bundles.ts';
import { configMap, failureOf, namesOf, render, type Files, type Setting } from './rig.ts';

type Options = Setting & { cnab?: CnabSpec; files?: Files };

const DIGEST = digestFor('a');
const credential = (name: string): NonNullable<CnabSpec['credentials']>[number] => ({
  name,
  secretRef: { name: 'cloud', key: name },
});

async function objectsOf(fields: JsonMap, { cnab = {}, files, ...setting }: Options = {}): Promise<KubeObject[]> {
  const { objects } = await render(
    { 'bundle.json': bundleJson(fields), ...files },
    { template: [{ cnab }], ...setting },
  );
  return objects.map(({ manifest }) => manifest);
}

function podOf(objects: KubeObject[], suffix: string): unknown {
  const job = objects.find(({ kind, metadata }) => kind === 'Job' && metadata.name === `shop-cnab-${suffix}`);
  return valueAt(job, 'spec', 'template', 'spec');
}

/** The variables and files that the Job's container would see. What no rendered object holds shows as `NAME/KEY`. */
function seenBy(objects: KubeObject[], suffix: string): Record<string, string> {
  const read = (kind: 'ConfigMap' | 'Secret', name = '', key = ''): string => {
    const holder = objects.find((object) => object.kind === kind && object.metadata.name === name);
    const text = textAt(holder, 'data', key);
    return text === undefined ? `${name}/${key}` : kind === 'Secret' ? Buffer.from(text, 'base64').toString() : text;
  };
  const pod = podOf(objects, suffix);
  const seen: Record<string, string> = {};
  for (const variable of listAt(pod, 'containers', '0', 'env')) {
    const [[type, from] = []] = Object.entries(valueAt(variable, 'valueFrom') ?? {});
    seen[textAt(variable, 'name') ?? ''] =
      textAt(variable, 'value') ??
      read(type === 'secretKeyRef' ? 'Secret' : 'ConfigMap', textAt(from, 'name'), textAt(from, 'key'));
  }
  for (const source of listAt(pod, 'volumes', '1', 'projected', 'sources')) {
    const [[type, from] = []] = Object.entries(source as JsonMap);
    const mount = listAt(pod, 'containers', '0', 'volumeMounts').find(
      (one) => textAt(one, 'subPath') === textAt(from, 'items', '0', 'path'),
    );
    const kind = type === 'secret' ? 'Secret' : 'ConfigMap';
    seen[textAt(mount, 'mountPath') ?? ''] = read(kind, textAt(from, 'name'), textAt(from, 'items', '0', 'key'));
  }
  return seen;
}

test('each action is a Job that runs the run tool once, with the bundle and no token', async () => {
  const fields = { name: 'a $(HOME) $$', actions: { 'io.cnab.status': {}, migrate: { modifies: true } } };
  const objects = await objectsOf(fields);
  const marks = objects.map(({ kind, metadata: { name, annotations = {} } }) =>
    [kind, name, ...['hook', 'plan', 'action'].flatMap((mark) => annotations[`towline.dev/${mark}`] ?? [])].join(' '),
  );
  expect(marks).toEqual([
    'ConfigMap shop-cnab',
    'ConfigMap shop-cnab-uninstall pre-delete',
    'Job shop-cnab-install post-install, post-upgrade, post-rollback install',
    'Job shop-cnab-upgrade post-install, post-upgrade, post-rollback upgrade',
    'Job shop-cnab-uninstall pre-delete uninstall',
    'Job shop-cnab-run-io-cnab-status io.cnab.status',
    'Job shop-cnab-run-migrate migrate modify',
  ]);
  expect(seenBy(objects, 'run-io-cnab-status')).toEqual({
    CNAB_ACTION: 'io.cnab.status',
    CNAB_INSTALLATION_NAME: 'shop',
    CNAB_BUNDLE_NAME: 'a $$(HOME) $$$$',
    CNAB_BUNDLE_VERSION: '1.0.0',
    CNAB_REVISION: 'shop-cnab-state/revision',
    '/cnab/bundle.json': bundleJson(fields),
  });
  expect(objects[2]?.spec).toMatchObject({
    backoffLimit: 0,
    template: {
      spec: {
        restartPolicy: 'Never',
        automountServiceAccountToken: false,
        containers: [{ command: ['/cnab/app/run'] }],
      },
    },
  });
  expect(await objectsOf(fields, { release: { revision: 7, isUpgrade: true } })).toEqual(objects);
});

test("docs/cnab.md quotes the example's App", () => {
  const [, quoted = 'nothing'] = /^```yaml\n(.*?)^```$/ms.exec(readFileSync(packagePath('docs/cnab.md'), 'utf8')) ?? [];
  expect(readFileSync(packagePath('examples/cnab/app.yaml'), 'utf8')).toContain(quoted);
});

test('names fit, and stay apart', async () => {
  const long = 'x'.repeat(70);
  const names = ['a.b', 'a-b', 'A-b', 'io.cnab.status+json', `${long}1`, `${long}2`, '状態', 'Install'];
  const actions = Object.fromEntries(names.map((name) => [name, {}]));
  const objects = await objectsOf({ actions }, { metadata: { name: `a.${long}` } });
  const jobs = objects.filter(({ kind }) => kind === 'Job').map(({ metadata }) => metadata.name);
  const plans = objects.flatMap(({ metadata }) => metadata.annotations?.['towline.dev/plan'] ?? []);
  expect([new Set(jobs).size, new Set(plans).size]).toEqual([names.length + 3, names.length]);
  for (const name of [...jobs, ...plans]) expect(name).toMatch(/^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/);
  expect(plans).toEqual(expect.arrayContaining(['a.b', 'a-b', 'io.cnab.status-json', 'install']));
});

describe('parameters', () => {
  test.for<[unknown, unknown, string]>([
    [{ type: 'string' }, '$(HOME) "a"\n', '$(HOME) "a"\n'],
    [{ type: 'string' }, '80', '80'],
    [{ type: 'string', default: 'a' }, '', ''],
    [{ type: 'string', default: 'a' }, null, 'a'],
    [{ type: 'integer' }, undefined, ''],
    [{ type: 'integer', default: null }, undefined, ''],
    [{ type: 'integer', default: 0 }, undefined, '0'],
    [{ type: 'integer', minimum: 1 }, '80\n', '80'],
    [{ enum: [1, 2] }, '2\n', '2'],
    [{ type: 'boolean', default: true }, false, 'false'],
    [{ type: 'number' }, 0.5, '0.5'],
    [{ type: 'object' }, { b: [1], a: 'x' }, '{"a":"x","b":[1]}'],
    [{ type: 'array' }, '[1, 2]', '[1,2]'],
    [{ type: 'string', contentEncoding: 'base64' }, 'AAEC\n', 'AAEC\n'],
    [{ $ref: '#/definitions/n', definitions: { n: { type: 'integer' } } }, 1, '1'],
    [true, 'a', 'a'],
  ])('%j with the value %j is the text %j', async ([schema, v, text]) => {
    const fields = parameters({ v: { schema, destination: { env: 'V', path: 'etc/v' } } });
    const objects = await objectsOf(fields, { values: v === undefined ? {} : { v } });
    for (const action of ['install', 'uninstall'])
      expect(seenBy(objects, action)).toMatchObject({ V: text, '/etc/v': text });
  });

  test.for<[unknown, unknown, string]>([
    [{ type: 'string' }, 1.1, 'values.v must be string'],
    [{ type: 'integer' }, 'many', 'values.v must be integer'],
    [{ type: 'integer', maximum: 9 }, '10', 'values.v must be <= 9'],
    [{ type: 'integer' }, '9007199254740993', 'too large a number'],
    [{ enum: ['a', 'b'] }, 'c', 'values.v must be one of "a", "b"'],
    [{ required: ['host'] }, {}, 'values.v.host is required'],
    [{ $ref: '#/definitions/port' }, 'http', 'values.v must be integer'],
    [{ contentEncoding: 'base64' }, 'not base64', 'must be encoded as base64'],
    [{ contentEncoding: 'base32' }, 'AA', 'the contentEncoding "base32"'],
    [{}, 'a\0', 'null byte'],
    [{}, 'a'.repeat(131_072), '128 KiB'],
    [{ $ref: 'https://example.com/s.json' }, 1, "can't resolve reference"],
    [{ $ref: '#/definitions/v' }, 1, 'its references form a loop'],
    [{ pattern: '(' }, 'a', 'not a usable JSON Schema'],
    [{ minimum: 'a' }, 1, 'schema.minimum must be number'],
  ])('%j refuses a wrong value', async ([schema, v, words]) => {
    const fields = parameters({ v: { schema }, port: { schema: { type: 'integer' } } });
    const failure = await failureOf(objectsOf(fields, { values: { v } }));
    expect(failure).toMatchObject({ terminal: true, where: 'bundle.json', message: expect.stringContaining(words) });
  });

  test('a pattern that runs away holds up only its own render', async () => {
    const stop = new AbortController();
    const fields = parameters({ v: { schema: { pattern: '^(a+)+$' } } });
    const setting = { values: { v: `${'a'.repeat(64)}!` }, metadata: { name: 'slow' }, signal: stop.signal };
    const slow = objectsOf(fields, setting).catch((error: unknown) => error);
    expect(seenBy(await objectsOf(fields, { values: { v: 'aa' } }), 'install').V).toBe('aa');
    stop.abort('newer');
    expect(await slow).toBe('newer');
  });

  test('a misspelt one is named', async () => {
    const failure = await failureOf(objectsOf(parameters({ host: {}, port: {} }), { values: { prot: '1' } }));
    expect(failure).toMatchObject({ cause: 'the bundle has no parameter "prot"', hint: 'It has "port", "host".' });
  });

  test('applyTo says which actions get one, and which require it', async () => {
    const required = (...applyTo: string[]): JsonMap => ({
      ...parameters({ v: { required: true, applyTo }, w: { applyTo: [], schema: { default: 1 } } }),
      actions: { restore: {} },
    });
    const objects = await objectsOf(required('upgrade'), { values: { v: 'a' } });
    expect(['install', 'upgrade', 'run-restore'].map((job) => seenBy(objects, job).V)).toEqual([
      undefined,
      'a',
      undefined,
    ]);
    expect(seenBy(objects, 'install').W).toBe('1');
    const { cause } = await failureOf(objectsOf(required('uninstall')));
    expect(cause).toBe('the action "uninstall" requires the parameter "v"');
    expect((await objectsOf(required('restore'))).at(-1)?.metadata.annotations).toMatchObject({
      'towline.dev/unavailable': 'the action "restore" requires the parameter "v"',
    });
  });

  test('a default does not stand in for one that is required', async () => {
    const { cause } = await failureOf(objectsOf(parameters({ v: { required: true, schema: { default: 1 } } })));
    expect(cause).toBe('the action "install" requires the parameter "v"');
  });

  test('what is write-only or comes from a Secret is only in Secrets', async () => {
    const nested = { schema: { properties: { key: { $ref: '#/definitions/a' } } } };
    const fields = parameters({ a: { schema: { writeOnly: true } }, b: nested, c: {}, d: {}, e: {}, open: {} });
    const objects = await objectsOf(fields, {
      values: { a: 'hidden-a', b: { key: 'hidden-b' }, open: 'shown' },
      valuesFrom: [{ secretRef: { name: 's', key: 'c', targetPath: 'c' } }, { secretRef: { name: 's', key: 'all' } }],
      referenced: {
        'Secret/s': { c: 'hidden-c', all: 'd: hidden-d' },
        'Secret/files': { 'values.yaml': 'e: hidden-e' },
      },
      fetch: [
        { inline: { paths: { 'bundle.json': bundleJson(fields) }, pathsFrom: [{ secretRef: { name: 'files' } }] } },
      ],
    });
    const seen = { A: 'hidden-a', B: '{"key":"hidden-b"}', C: 'hidden-c', D: 'hidden-d', E: 'hidden-e' };
    expect(seenBy(objects, 'uninstall')).toMatchObject(seen);
    expect(JSON.stringify(objects.filter(({ kind }) => kind !== 'Secret'))).not.toContain('hidden');
    expect(objects[0]?.data).toMatchObject({ 'parameter.open': 'shown' });
  });
});

describe('credentials', () => {
  const fields = {
    credentials: { token: { env: 'TOKEN', path: '/etc/token', required: true }, extra: { env: 'EXTRA' } },
    actions: { help: { stateless: true } },
  };

  test('are passed by reference, and are not read', async () => {
    const cnab = { serviceAccountName: 'installer', credentials: [credential('token')] };
    const objects = await objectsOf(fields, { cnab });
    expect(seenBy(objects, 'install')).toMatchObject({ TOKEN: 'cloud/token', '/etc/token': 'cloud/token' });
    expect(seenBy(objects, 'install')).not.toHaveProperty('EXTRA');
    expect(podOf(objects, 'install')).toMatchObject({ serviceAccountName: 'installer' });
    expect(referencesIn({ template: [{ cnab }] })).toEqual([]);
  });

  test('a stateless action requires none', async () => {
    const credentials = { token: { env: 'TOKEN', required: true, applyTo: ['help'] } };
    const objects = await objectsOf({ ...fields, credentials });
    expect(objects.at(-1)?.metadata.annotations).toEqual({ 'towline.dev/plan': 'help' });
  });

  test.for([
    [[], 'the action "install" requires the credential "token"'],
    [['tokn'], 'the bundle has no credential "tokn"'],
    [['token', 'token'], '"token" is listed twice'],
  ] as const)('%j are refused', async ([names, cause]) => {
    expect(await failureOf(objectsOf(fields, { cnab: { credentials: names.map(credential) } }))).toMatchObject({
      cause,
    });
  });
});

test.for<[JsonMap[], Files, string]>([
  [[{ image: 'a:1', contentDigest: DIGEST }], {}, `a:1@${DIGEST}`],
  [[{ image: `a@${DIGEST}`, contentDigest: DIGEST }], {}, `a@${DIGEST}`],
  [
    [{ image: 'vm', imageType: 'qcow' }, { image: 'w', labels: { os: 'windows' } }, { image: 'b' }, { image: 'c' }],
    {},
    'b',
  ],
  [
    [{ image: 'a:1', contentDigest: DIGEST }],
    { 'relocation-mapping.json': '{"a:1": "r:5000/b"}' },
    `r:5000/b@${DIGEST}`,
  ],
])('%j with %j runs %s', async ([invocationImages, files, image]) => {
  const objects = await objectsOf({ invocationImages }, { files });
  expect(textAt(podOf(objects, 'install'), 'containers', '0', 'image')).toBe(image);
  expect(seenBy(objects, 'uninstall')['/cnab/app/relocation-mapping.json']).toBe(files['relocation-mapping.json']);
});

describe("Porter's bundles", () => {
  const file = (path: string): JsonMap => ({ schema: { contentEncoding: 'base64' }, destination: { path } });
  const porter = (manifest: string, ...fromOutputs: string[]): JsonMap => ({
    ...parameters({ 'porter-state': file('/porter/state.tgz'), config: file('/cnab/app/config') }),
    requiredExtensions: ['sh.porter.file-parameters', 'io.cnab.parameter-sources'],
    custom: {
      'sh.porter': { manifest: Buffer.from(manifest).toString('base64') },
      'io.cnab.parameter-sources': Object.fromEntries(['porter-state', ...fromOutputs].map((name) => [name, {}])),
    },
  });

  test('get copies of their files, and none for one that is not set', async () => {
    const objects = await objectsOf(porter('name: shop', 'config'), { values: { config: 'AAEC' } });
    const seen = seenBy(objects, 'install');
    expect(seen).toMatchObject({ '/cnab/app/config': 'AAEC', PORTER_INSTALLATION_NAMESPACE: 'team' });
    expect(seen).not.toHaveProperty(['/porter/state.tgz']);
    const mounts = listAt(podOf(objects, 'install'), 'containers', '0', 'volumeMounts');
    expect(mounts).toContainEqual(expect.objectContaining({ name: 'copies', mountPath: '/cnab/app/config' }));
  });

  test.for([
    [porter('name: shop\nstate: [{name: tfstate}]'), 'its state to be passed'],
    [porter(''), 'its state to be passed'],
    [porter('name: shop', 'config'), '"config" to be set from outputs'],
  ] as const)('are refused if they depend on outputs', async ([fields, words]) => {
    const failure = await failureOf(objectsOf(fields));
    expect(failure).toMatchObject({ reason: 'UnsupportedBundle', cause: expect.stringContaining(words) });
  });
});

const to = (destination: JsonMap): JsonMap => parameters({ v: { destination } });

test.for<[string, string, JsonMap]>([
  ['UnsupportedBundle', 'the schemaVersion "v1.3.0"', { schemaVersion: 'v1.3.0' }],
  ['UnsupportedBundle', 'the extension "io.cnab.docker"', { requiredExtensions: ['io.cnab.docker'] }],
  ['UnsupportedBundle', 'the type "qcow"', { invocationImages: [{ image: 'a', imageType: 'qcow' }] }],
  ['InvalidBundle', 'schemaVersion is missing', { schemaVersion: undefined }],
  ['InvalidBundle', 'name: is missing', { name: undefined }],
  ['InvalidBundle', 'graphic characters', { name: 'a\nb' }],
  ['InvalidBundle', 'invocationImages', { invocationImages: [] }],
  ['InvalidBundle', 'not the name of an image', { invocationImages: [{ image: 'a b' }] }],
  ['InvalidBundle', 'is malformed', { invocationImages: [{ image: 'a', contentDigest: 'sha256:a' }] }],
  ['InvalidBundle', 'has the digests', { invocationImages: [{ image: `a@${DIGEST}`, contentDigest: digestFor('b') }] }],
  ['InvalidBundle', '"uninstall" cannot be the name', { actions: { uninstall: {} } }],
  [
    'InvalidBundle',
    'over 64 entries',
    { actions: Object.fromEntries(Array.from({ length: 65 }, (_, at) => [at, {}])) },
  ],
  ['InvalidBundle', 'before CNAB 1.0', { parameters: { v: { type: 'int', destination: { env: 'V' } } } }],
  ['InvalidBundle', 'the definition "v", which is missing', { ...to({ env: 'V' }), definitions: null }],
  ['InvalidBundle', 'neither an env nor a path', to({})],
  ['InvalidBundle', 'not the name of a variable', to({ env: 'A=B' })],
  ['InvalidBundle', 'CNAB_ACTION, which is for CNAB itself', to({ env: 'CNAB_ACTION' })],
  ['InvalidBundle', '/cnab/app/run is for CNAB itself', to({ path: '/cnab/app' })],
  ['InvalidBundle', '/cnab/app/outputs is for CNAB itself', to({ path: '/x/../cnab/app/outputs/a' })],
  ['InvalidBundle', 'not a Linux file', to({ path: 'c:\\a.txt' })],
  ['InvalidBundle', 'is for the parameter "v"', { ...to({ env: 'V' }), credentials: { c: { env: 'V' } } }],
  ['InvalidBundle', 'is for the parameter "v"', { ...to({ path: '/a' }), credentials: { c: { path: '/a/b' } } }],
  ['TooLarge', '256 KiB', parameters({ v: { schema: { default: 'a'.repeat(262_145) }, destination: { path: '/a' } } })],
  ['TooLarge', '512 KiB', { description: 'a'.repeat(524_288) }],
])('%s: %s', async ([reason, words, fields]) => {
  const failure = await failureOf(objectsOf(fields));
  expect(failure).toMatchObject({
    reason,
    terminal: true,
    where: 'bundle.json',
    cause: expect.stringContaining(words),
  });
});

describe('the file', () => {
  const template = [{ cnab: {} }];

  test('may be saved with a byte order mark, CRLF and tabs', async () => {
    const text = JSON.stringify(JSON.parse(bundleJson()), undefined, '\t');
    const saved = await render({ 'bundle.json': `\ufeff${text.replaceAll('\n', '\r\n')}` }, { template });
    expect(saved).toEqual(await render({ 'bundle.json': text }, { template }));
  });

  test.for(['', '{"a": [}', 'name: shop', '[]', `${'['.repeat(9999)}${']'.repeat(9999)}`])(
    'is refused if broken',
    async (text) => {
      const failure = await failureOf(render({ 'bundle.json': text }, { template }));
      expect(failure).toMatchObject({ terminal: true, where: expect.stringContaining('bundle.json') });
    },
  );

  test.for(['.cnab', '.cnab/bundle.json'])('is found at %s, after the objects of the step before', async (path) => {
    const files = { 'first.yaml': configMap('first'), '.cnab/bundle.json': bundleJson() };
    const names = await namesOf(files, { template: [{ nunjucks: {} }, { cnab: { path } }] });
    expect(names.slice(0, 2)).toEqual(['first', 'shop-cnab']);
  });

  test.for(['typo', '..'])('is not found at %s', async (path) => {
    const failure = await failureOf(objectsOf({}, { cnab: { path } }));
    expect(failure).toMatchObject({ reason: 'FileNotFound', where: 'spec.template[0].cnab.path' });
  });

  test('is run with no step only if the App could deploy nothing else', async () => {
    const files = { 'bundle.json': bundleJson(parameters({ v: {} })), 'values.yaml': 'v: a', 'README.md': '' };
    expect(await namesOf(files)).toContain('shop-cnab-install');
    expect(await namesOf({ ...files, 'a.yaml': configMap('a') })).toEqual(['a']);
    expect(await namesOf({ ...files, 'values.yaml': configMap('a') })).toEqual(['a']);
    expect(await namesOf(files, { deploy: [{ apply: { allowEmpty: true } }] })).toEqual([]);
    const fetch = [{ inline: { paths: files } }, { inline: { paths: { 'a.yaml': configMap('a') } } }];
    expect(await namesOf({}, { fetch })).toEqual(['a']);
    const manifest =
      '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"invocationImages": ""}}';
    expect(await namesOf({ 'bundle.json': manifest })).toEqual(['a']);
  });

  test('is the only one of its App', async () => {
    expect((await failureOf(objectsOf({}, { template: [...template, ...template] }))).cause).toContain(
      'only one bundle',
    );
  });
});
