import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { refuseBrokenManifests } from '../../../src/render/manifests/reading.ts';
import { secretTextsOf, type Rendered } from '../../../src/render/renderer.ts';
import { towline } from '../../support/commands.ts';
import { outputOf } from '../../support/run.ts';
import { commitAll, git } from '../../support/towline.ts';
import { chart, HELMS } from './engines.ts';
import { configMap, failureOf, folderWith, HEAD, namesOf, outcomeOf, render, requestFor } from './rig.ts';
import type { Files, Setting } from './rig.ts';

const OVERLAY: Setting = { overlays: [{ target: { name: 'a' }, patch: `${HEAD}data: {more: "1"}` }] };
const NO_OBJECTS = [
  '404: Not Found',
  '<!DOCTYPE html>\n<html><body>Bad Gateway</body></html>',
  '// b\n{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}',
  '{"message": "Not Found"}',
  'apiVer',
  '[]',
  '<<<<<<< HEAD\n=======\n>>>>>>> topic',
];

/** Renders a source in which the file holds an object, and then this text. */
async function change(file: string, text: string, setting?: Setting, more?: Files): Promise<void> {
  const readingOf = async (content: string): Promise<Rendered['reading']> =>
    (await render({ 'a.yaml': configMap('a'), [file]: content, ...more }, setting)).reading;
  refuseBrokenManifests(await readingOf(configMap('b')), await readingOf(text));
}

describe.each<[string, string, Setting?]>([
  ['a plain manifest', 'b.yaml'],
  ['a template', 'b.njk'],
  ['a file of a nunjucks step', 'b.yaml', { template: [{ nunjucks: {} }] }],
])('%s', (_, file, setting) => {
  test.for(NO_OBJECTS)('that becomes %j fails by name', async (text) => {
    expect((await failureOf(change(file, text, setting))).where).toContain(file);
  });

  test.for(NO_OBJECTS)('of which one document becomes %j fails by name', async (text) => {
    expect((await failureOf(change(file, `${configMap('c')}---\n${text}`, setting))).where).toContain(file);
  });

  test.for(['', '\ufeff# gone\r\n', '---\n--- # gone\n...\n', 'apiVersion: v1\nkind: List\nitems: []'])(
    'that becomes %j is a removal',
    async (text) => {
      await expect(change(file, text, setting)).resolves.toBeUndefined();
    },
  );
});

test.for<[string, string, Setting?, Files?]>([
  ['null, as a query that found nothing prints', 'null'],
  ['an error page, behind an overlay', '404: Not Found', OVERLAY],
  ['an error page, in a kustomize step', '404: Not Found', { template: [{ kustomize: {} }] }],
  ['{}, in a kustomization', '{}', {}, { 'kustomization.yaml': 'resources: [a.yaml, b.yaml]' }],
  ['an error page, in a kustomization', '404: Not Found', {}, { 'kustomization.yaml': 'resources: [a.yaml, b.yaml]' }],
])('a manifest that becomes %s fails by name', async ([, text, setting, more]) => {
  expect((await failureOf(change('b.yaml', text, setting, more))).message).toContain('b.yaml');
});

test('a CUE file that loses its package clause fails by name', async () => {
  const cue = (name: string): string =>
    `package p\n${name}: {apiVersion: "v1", kind: "ConfigMap", metadata: name: "${name}"}`;
  const renderWith = (text: string): Promise<Rendered> =>
    render({ 'a.cue': cue('a'), 'b.cue': text }, { template: [{ cue: {} }] });
  const [before, after] = [await renderWith(cue('b')), await renderWith('{"message": "Not Found"}')];
  expect([before.objects.length, after.objects.length]).toEqual([2, 1]);
  expect(() => refuseBrokenManifests(before.reading, after.reading)).toThrow('b.cue: this file held objects');
});

test('values that are an error page fail, and would otherwise switch objects off', async () => {
  const failure = await failureOf(render({ 'a.njk': HEAD, 'values.yaml': '404: Not Found' }));
  expect(failure).toMatchObject({ reason: 'InvalidValues', where: 'values.yaml' });
  expect((await failureOf(render(chart({ 'values.yaml': '404: Not Found\n' })))).cause).toBe(failure.cause);
  expect(await outcomeOf('{{ values["404"] }}', {}, { 'values.yaml': '404: missing.html' })).toBe('missing.html');
});

test.for([
  ['error code: 502', true],
  ['upstream connect error or disconnect/reset before headers. reset reason: overflow', true],
  ['{"message":"Not Found","documentation_url":"https://example.com","status":"404"}', true],
  ['{"message":"404 Project Not Found"}', true],
  ['{"error":"invalid_token","error_description":"expired"}', true],
  ['{"errors":[{"status":404}]}', true],
  ['{"message":"hello"}', false],
  ['{"status":404,"replicas":2}', false],
  ['errorPage: 502', false],
  ['{}', false],
] as const)('the values %s are an error page: %s', async ([text, isRefused]) => {
  const rendering = render({ 'a.njk': HEAD, 'values.yaml': text }).then(() => '', String);
  expect((await rendering).includes('error page')).toBe(isRefused);
});

test('a no-break space is named in a manifest and in values, and a file that is no manifest may have one', async () => {
  const indented = configMap('b').replace(/^/gm, '\u00a0');
  const cases: Files[] = [{ 'b.yaml': indented }, { 'a.njk': HEAD, 'values.yaml': 'a:\n\u00a0\u00a0b: 1' }];
  cases.push(chart({ 'values.yaml': 'a:\n\u00a0\u00a0b: 1' }), {
    'b.yaml': indented,
    'kustomization.yaml': 'resources: [b.yaml]',
  });
  for (const files of cases) expect((await failureOf(render(files))).cause).toContain('a no-break space');
  expect(await namesOf({ 'a.yaml': HEAD, 'ci.yaml': 'a:\n\u00a0\u00a0b: 1' })).toEqual(['a']);
});

const REPEATS = 'kind: a\nkind: b\nmap: {first: 1}\nlist: [{key: 1, key: 2}]\nmap: {second: 2}\ngone: 1\ngone: [2]\n';

describe.each(HELMS)('%s', (_, helm) => {
  test('a repeated key gives what helm 3 gives, in values, in Chart.yaml and in the output', async () => {
    const template = `${HEAD}kind: Secret\nout: 1\nout: {{ toJson .Values }}\ndata: {a: "1", a: "2"}`;
    const files = chart({ 'templates/a.yaml': template, 'values.yaml': 'own: 1\nown: 2', 'more.yaml': REPEATS });
    files['Chart.yaml'] += '\nversion: 2.0.0\n';
    const dir = await folderWith(files);
    const printed = await outputOf(join(inject('helm3'), 'helm'), ['template', dir, '-f', join(dir, 'more.yaml')]);
    const [, values = ''] = /^out: (\{.*)$/m.exec(printed) ?? [];
    const { objects } = await helm.render(await requestFor(files, { valuesFrom: [{ path: 'more.yaml' }] }));
    expect(objects).toMatchObject([{ manifest: { kind: 'Secret', data: { a: '2' } } }]);
    expect(objects[0]?.manifest.out).toEqual(JSON.parse(values));
  });

  test('two objects that ran together fail, and a document that helm drops is reported', async () => {
    const renderOf = async (text: string): Promise<Rendered> =>
      helm.render(await requestFor(chart({ 'templates/a.yaml': text })));
    expect((await failureOf(renderOf(HEAD + configMap('b')))).cause).toContain('a key appears twice');
    expect((await renderOf(`${HEAD}  annotations: {helm.sh/hook: "pre-install, nope"}`)).skippedFiles).toEqual([
      'templates (a document with the unknown hook "pre-install, nope")',
    ]);
  });
});

test("the later of two keys wins in a template's values, and a Secret's are still masked", async () => {
  expect(await outcomeOf('{{ values.map }}', {}, { 'values.yaml': REPEATS })).toEqual({ second: 2 });
  expect(await outcomeOf('{{ (values.text | fromYaml).kind }}', { text: REPEATS })).toBe('b');
  expect(secretTextsOf(new Map([['values', Buffer.from('key: earlier\nkey: later')]]))).toContain('later');
});

test('identical objects are one, and hooks keep apart, also on their way through kustomize', async () => {
  const hook = (event: string): string =>
    `apiVersion: v1\nkind: Pod\nmetadata: {generateName: x-, annotations: {towline.dev/hook: ${event}}}\n---\n`;
  const files = {
    'a.yaml': HEAD,
    'b.yaml': HEAD,
    'c.yaml': ['pre-install', 'post-install', 'pre-install'].map(hook).join(''),
  };
  expect(await namesOf(files)).toEqual(['a', 'x-hook', 'x-hook', 'x-hook-2']);
  expect(await namesOf(files, OVERLAY)).toEqual(['a', 'x-hook', 'x-hook-2', 'x-hook-3']);
});

test('a diff between two refs fails on a manifest that broke', async () => {
  const dir = await folderWith({ 'a.yaml': HEAD, 'b.yaml': configMap('b') });
  await git(dir, 'init');
  const from = await commitAll(dir);
  await writeFile(join(dir, 'b.yaml'), '404: Not Found');
  const { code, stderr } = await towline(['diff', dir, '--from', from]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('b.yaml: this file held objects')]);
});

test('towline render leaves out what is not deployed', async () => {
  const local = `${configMap('b')}  annotations: {config.kubernetes.io/local-config: "true"}`;
  const { stdout } = await towline(['render', await folderWith({ 'a.yaml': HEAD, 'b.yaml': local })]);
  expect(parseYamlDocuments(stdout, '')).toMatchObject([{ value: { metadata: { name: 'a' } } }]);
});
