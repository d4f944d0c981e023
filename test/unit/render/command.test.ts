import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { findProgram } from '../../../src/host/programs.ts';
import { RENDER_TOOLS } from '../../../src/sandbox/render-tools.ts';
import { folderOf } from '../../../src/sandbox/tool-cache.ts';
import { towline } from '../../support/commands.ts';
import { startGitServer } from '../../support/git-server.ts';
import type { RunResult } from '../../support/run.ts';
import { answerWith } from '../../support/servers/web.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { chart, under } from './engines.ts';
import { configMap, folderWith, HEAD, settings } from './rig.ts';

const SHOW = `${HEAD}out: {{ values }}\napp: {{ app }}\n`;

function app(spec: object): string {
  const metadata = { name: 'shop', namespace: 'team' };
  return toYaml({
    apiVersion: 'towline.dev/v1alpha1',
    kind: 'App',
    metadata,
    spec: { serviceAccountName: 'a', ...spec },
  });
}

function itemsOf({ code, stdout, stderr }: RunResult): unknown[] {
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const list = JSON.parse(stdout) as { items: unknown[] };
  expect(list).toMatchObject({ apiVersion: 'v1', kind: 'List' });
  return list.items;
}

test('prints objects to stdout and skipped files to stderr', async () => {
  const dir = await folderWith({ 'b.yaml': configMap('b'), 'a.yaml': configMap('a'), 'lint.yaml': 'rules: []' });
  expect(await towline(['render', dir])).toEqual({
    code: 0,
    stdout: `${configMap('a')}---\n${configMap('b')}`,
    stderr: 'towline: skipped lint.yaml, which holds no object\n',
  });
  expect((await towline(['render', join(dir, 'b.yaml')])).stdout).toBe(configMap('b'));
});

test('flags give values, later over earlier', async () => {
  const cwd = await folderWith({
    'web/a.yaml': SHOW,
    'web/values.yaml': '{a: 0, b: 0, c: 0, gone: 0}',
    'one.yaml': '{a: 1, b: 1, c: 1}',
    'two.yaml': '{b: 2, c: 2, gone: null}',
  });
  const sets = ['c=3', 'm.on=true', 'm.zip=007', 'm.tag=1.10', 'm.text=a=b,c: d'].flatMap((set) => ['--set', set]);
  const flags = '--engine nunjucks -n prod -o json --set-string d=4 --values one.yaml --values two.yaml'.split(' ');
  const [item] = itemsOf(await towline(['render', 'web', ...sets, ...flags], { cwd }));
  const out = { a: 1, b: 2, c: 3, d: '4', m: { on: true, zip: '007', tag: '1.10', text: 'a=b,c: d' } };
  expect(item).toHaveProperty('out', out);
  expect(item).toHaveProperty('app', { name: 'web', namespace: 'prod' });
});

test('--engine plain reads the manifests beside a kustomization', async () => {
  const dir = await folderWith({ 'a.yaml': HEAD, 'b.njk': configMap('b'), Kustomization: '' });
  expect((await towline(['render', dir, '--engine', 'plain'])).stdout).toBe(HEAD);
});

test('symlinks are followed within the repository, but not out of it', async () => {
  const dir = await folderWith({
    'repo/.git/HEAD': '',
    'repo/base.yaml': HEAD,
    'repo/prod/.keep': '',
    'out.yaml': HEAD,
  });
  await symlink('../base.yaml', join(dir, 'repo/prod/a.yaml'));
  expect((await towline(['render', 'repo/prod'], { cwd: dir })).stdout).toBe(HEAD);
  await symlink('../../out.yaml', join(dir, 'repo/prod/b.yaml'));
  expect(await towline(['render', 'repo/prod'], { cwd: dir })).toMatchObject({ code: 1, stdout: '' });
});

test('-f fetches from git, with a Secret from standard input', async () => {
  const server = await startGitServer({ root: await folderWith({}), env: process.env });
  onTestFinished(() => server.stop());
  const repository = await server.createRepository('shop', { credentials: { token: 'letmein' } });
  await repository.commit({ 'config/a.njk': SHOW, 'config/values.yaml': 'a: 1', 'other.yaml': 'kind: Broken' });
  const git = { url: repository.url, subPath: 'config', secretRef: { name: 'git' } };
  const cwd = await folderWith({ 'app.yaml': app({ fetch: [{ git }], values: { b: 2, c: 2 } }) });
  const input = `{apiVersion: v1, kind: Secret, metadata: {name: git}, data: {token: ${btoa('letmein')}}}`;
  const result = await towline('render -f app.yaml -f - --set c=3 -o json'.split(' '), { cwd, input });
  expect(itemsOf(result)).toMatchObject([{ out: { a: 1, b: 2, c: 3 }, app: { name: 'shop', namespace: 'team' } }]);
});

test.for([{ ref: 'v1.0.0' }, { refSelection: { semver: { constraints: '1.x' } } }])(
  '--local leaves alone a source of the same repository with %j',
  async (pin) => {
    const server = await startGitServer({ root: await folderWith({}), env: process.env });
    onTestFinished(() => server.stop());
    const repository = await server.createRepository('shop');
    await repository.git('tag', 'v1.0.0', await repository.commit({ 'lib/a.yaml': configMap('pinned') }));
    const { url } = repository;
    const sources = [{ subPath: 'web' }, { subPath: 'db' }, { subPath: 'lib', ...pin }];
    const cwd = await folderWith({
      'app.yaml': app({ fetch: sources.map((source) => ({ git: { url, ...source } })) }),
      'web/a.yaml': configMap('local-web'),
      'db/a.yaml': configMap('local-db'),
      'lib/a.yaml': configMap('local-lib'),
    });
    const items = itemsOf(await towline('render -f app.yaml --local . -o json'.split(' '), { cwd }));
    expect(items).toMatchObject(['local-web', 'local-db', 'pinned'].map((name) => ({ metadata: { name } })));
  },
);

test('the proxy variables are honored', async () => {
  const asked: unknown[] = [];
  const proxy = await answerWith(({ url }, response) => asked.push(url) && response.end(HEAD));
  const url = `${await answerWith((_, response) => response.end(configMap('direct')))}/a.yaml`;
  const input = app({ fetch: [{ http: { url } }] });
  const withProxy = async (NO_PROXY: string): Promise<string> => {
    const env = { HTTP_PROXY: proxy, NO_PROXY, http_proxy: undefined, no_proxy: undefined };
    return (await towline(['render', '-f', '-'], { input, env })).stdout;
  };
  expect([await withProxy(''), await withProxy('127.0.0.1'), asked]).toEqual([HEAD, configMap('direct'), [url]]);
});

test("a chart gets a valid name from its folder, and the cluster's version and APIs from flags", async () => {
  const facts = '[{{ .Release.Name }}, {{ .Capabilities.KubeVersion }}, {{ .Capabilities.APIVersions.Has "b.io/v1" }}]';
  const dir = await folderWith(under('My Chart', chart({ 'templates/a.yaml': `${HEAD}out: ${facts}` })));
  const flags = '--kube-version v1.31.2 --api-versions a.io/v1,b.io/v1 -o json'.split(' ');
  expect(itemsOf(await towline(['render', 'My Chart', ...flags], { cwd: dir }))).toMatchObject([
    { out: ['my-chart', 'v1.31.2', true] },
  ]);
});

test('the tools that the sandbox installed are found without PATH', async () => {
  const [dir, XDG_CACHE_HOME] = [await folderWith(chart({ 'templates/a.yaml': HEAD })), await folderWith({})];
  const env = { PATH: XDG_CACHE_HOME, XDG_CACHE_HOME };
  expect((await towline(['render', dir], { env })).stderr).toContain('helm is not installed');
  await mkdir(folderOf(RENDER_TOOLS, env), { recursive: true });
  await symlink(findProgram('helm', settings.toolFolders) ?? '', join(folderOf(RENDER_TOOLS, env), 'helm'));
  expect((await towline(['render', dir], { env })).stdout).toBe(HEAD);
});

test('Secret values are printed unless --redact is given, and never in an error', async () => {
  const template = `${HEAD}data: {dsn: "db:{{ values.password }}"}
---
{apiVersion: v1, kind: Secret, metadata: {name: b}, data: {k: dGV4dA==}}
{% if values.stop %}{{ fail("not " ~ values.password) }}{% endif %}`;
  const spec = { fetch: [{ inline: { paths: { 'a.njk': template } } }], valuesFrom: [{ secretRef: { name: 's' } }] };
  const input = `${app(spec)}---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {v: "password: hunter2"}}`;
  const withFlags = (...flags: string[]): Promise<RunResult> =>
    towline(['render', '-f', '-', '-o', 'json', ...flags], { input });
  expect(itemsOf(await withFlags())).toMatchObject([{ data: { dsn: 'db:hunter2' } }, { data: { k: 'dGV4dA==' } }]);
  expect(itemsOf(await withFlags('--redact'))).toMatchObject([
    { data: { dsn: 'db:[redacted]' } },
    { data: { k: '[redacted]' } },
  ]);
  expect((await withFlags('--set', 'stop=true')).stderr).toBe('towline: render: a.njk:8: not [redacted]\n');
});

test.each(['yaml', 'json'])('-o %s sends no control character to the terminal', async (format) => {
  const dir = await folderWith({ 'a.yaml': `${HEAD}text: "\\e[2J\\x9b"` });
  const { stdout } = await towline(['render', dir, '-o', format]);
  expect(stdout).toContain('[2J');
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
});

test.each([
  ['', 'name either a folder'],
  ['plain -f app.yaml', 'name either a folder'],
  ['absent', 'cannot read absent: no such file or directory'],
  ['plain --values absent.yaml', 'cannot read absent.yaml'],
  ['plain --set a', '--set takes path=value'],
  ['plain --set a=1', 'Add --engine nunjucks'],
  ['plain -o xml', 'yaml, json'],
  ['utf16', 'a.yaml: is not UTF-8 text'],
  ['-f plain/a.yaml', 'leave out -f'],
  ['-f app.yaml', 'names Secret db, which is in none of the files'],
  ['-f typo.yaml', 'fetchh'],
])('render %s fails', async (args, words) => {
  const fetch = [{ inline: { paths: { 'a.njk': HEAD } } }];
  const cwd = await folderWith({
    'plain/a.yaml': HEAD,
    'utf16/a.yaml': Buffer.from(`\uFEFF${HEAD}`, 'utf16le'),
    'app.yaml': app({ fetch, valuesFrom: [{ secretRef: { name: 'db' } }] }),
    'typo.yaml': app({ fetch, fetchh: [] }),
  });
  const result = await towline(['render', ...args.split(' ').filter(Boolean)], { cwd });
  expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(words) });
});

test('the examples in --help run', async () => {
  const { stdout } = await towline(['render', '--help']);
  const examples = Array.from(stdout.matchAll(/^ {2}towline (render .+?) {2}/gm), ([, command = '']) => command);
  const fetch = [{ inline: { paths: { 'a.yaml': HEAD } } }];
  const files = { 'config/a.njk': SHOW, 'prod.yaml': 'a: 1', 'app.yaml': app({ fetch }) };
  const git = { url: 'https://git.invalid/shop.git', subPath: 'config' };
  expect(examples).toHaveLength(5);
  for (const example of examples) {
    const isLocal = example.includes('--local');
    const cwd = await folderWith(isLocal ? { ...files, 'app.yaml': app({ fetch: [{ git }] }) } : files);
    const { code, stdout: printed } = await towline(example.split(' '), { cwd });
    expect(code).toBe(0);
    expect(isLocal ? (await readdir(join(cwd, 'out'))).join() : printed).toMatch(/configmap/i);
  }
});

test('--output-dir writes one file for each object, and removes only what it wrote', async () => {
  const role = 'kind: Role\napiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: "../A:b", namespace: shop}';
  const cwd = await folderWith({ 'one/a.yaml': `${HEAD}---\n${role}`, 'two/a.yaml': role, 'out/README.md': 'mine' });
  const filesAfter = async (dir: string): Promise<string[]> => {
    expect(await towline(['render', dir, '--output-dir', 'out'], { cwd })).toEqual({ code: 0, stdout: '', stderr: '' });
    return (await readdir(join(cwd, 'out'))).sort();
  };
  const odd = expect.stringMatching(/^role\.rbac\.authorization\.k8s\.io_shop_\.\.-a-b_\w{8}\.yaml$/) as string;
  const first = await filesAfter('one');
  expect(first).toEqual(['.towline-render', 'README.md', 'configmap_a.yaml', odd]);
  expect(await readFile(join(cwd, 'out', first[3] ?? ''), 'utf8')).toMatch(/^apiVersion: .*\nkind: Role\n/);
  expect(await filesAfter('two')).toEqual(first.toSpliced(2, 1));

  await writeFile(join(cwd, 'out/configmap_a.yaml'), 'mine');
  const { stderr } = await towline(['render', 'one', '--output-dir', 'out'], { cwd });
  expect(stderr).toContain('configmap_a.yaml was not written by towline render');
});

test('an instance is rendered with its definition, in the namespace of -n', async () => {
  const object = (kind: string, name: string, spec: object): string =>
    toYaml({ apiVersion: 'towline.dev/v1alpha1', kind, metadata: { name }, spec });
  const spec = { serviceAccountName: 'a', fetch: [{ inline: { paths: { 'a.yaml.njk': SHOW } } }] };
  const cwd = await folderWith({
    'definition.yaml': object('AppDefinition', 'site', { defaults: { size: 1 }, template: { spec } }),
    'blog.yaml': object('PredefinedApp', 'blog', { definitionRef: { name: 'site' }, values: { host: 'a' } }),
  });
  const args = 'render -f blog.yaml -f definition.yaml -n team -o json'.split(' ');
  expect(itemsOf(await towline(args, { cwd }))).toMatchObject([
    { out: { size: 1, host: 'a' }, app: { name: 'blog', namespace: 'team' } },
  ]);
});
