import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { APP_API_VERSION } from '../../../src/api/app.ts';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { filesFor } from '../../../src/cli/commands/bootstrap/files.ts';
import { obstacleTo } from '../../../src/cli/commands/bootstrap/preflight.ts';
import { LIST_NAME } from '../../../src/cli/local/migrated-folder.ts';
import { towline } from '../../support/commands.ts';
import { annotated, binding, manifest, namespace, withMetadata } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import type { RunResult } from '../../support/run.ts';
import { git } from '../../support/towline.ts';

const URL = 'https://git.example.com/platform.git';
const SETTINGS = { url: URL, subPath: 'prod', image: 'example.com/towline:1' };

const gitOf = (text: string): unknown =>
  valueAt(parseYamlDocuments(text, 'root.yaml')[0]?.value, 'spec', 'fetch', '0', 'git');

async function checkoutOf(remote?: string): Promise<string> {
  const cwd = temporaryFolder();
  await git(cwd, 'init');
  if (remote !== undefined) await git(cwd, 'remote', 'add', 'origin', remote);
  return cwd;
}

function bootstrap(cwd: string, ...args: string[]): Promise<RunResult> {
  return towline(['bootstrap', '--no-install', '--path', 'prod', ...args], { cwd });
}

test.for<[string, string[], object]>([
  [URL, [], { url: URL, subPath: 'prod' }],
  ['https://ci:a-token@git.example.com/platform.git', ['--path', './a//b/'], { url: URL, subPath: 'a/b' }],
  ['git@example.com:p.git', [], { url: 'git@example.com:p.git', subPath: 'prod', secretRef: { name: 'git' } }],
  ['git@example.com:p.git', ['--repo', URL, '--path', '.', '--ref', 'no'], { url: URL, ref: 'no', subPath: '.' }],
  [URL, ['--path', '1.10', '--ref', 'a: #b'], { url: URL, subPath: '1.10', ref: 'a: #b' }],
])('the remote %s with %j gives the root App its source', async ([remote, args, expected]) => {
  const cwd = await checkoutOf(remote);
  const { stdout } = await bootstrap(cwd, ...args);
  const [, file = ''] = /^(.*root\.yaml) written$/m.exec(stdout) ?? [];
  expect(gitOf(readFileSync(join(cwd, file), 'utf8'))).toEqual(expected);
});

test('--path counts from the folder that is given, and subPath from the top of the repository', async () => {
  const cwd = await checkoutOf(URL);
  mkdirSync(join(cwd, 'infra'));
  await bootstrap(cwd, 'infra');
  const root = readFileSync(join(cwd, 'infra/prod/towline-system/root.yaml'), 'utf8');
  expect(gitOf(root)).toMatchObject({ subPath: 'infra/prod' });
});

test('the root App adopts only in a folder that migrate wrote', async () => {
  const cwd = await checkoutOf(URL);
  mkdirSync(join(cwd, 'moved'));
  writeFileSync(join(cwd, 'moved', LIST_NAME), '');
  const adopts = async (path: string): Promise<boolean> => {
    await bootstrap(cwd, '--path', path);
    return readFileSync(join(cwd, path, 'towline-system/root.yaml'), 'utf8').includes('adopt: true');
  };
  expect([await adopts('moved'), await adopts('prod')]).toEqual([true, false]);
});

test.for<[string, (cwd: string) => unknown, string[]]>([
  ['has no remote', (cwd) => git(cwd, 'remote', 'remove', 'origin'), []],
  ['inside the checkout', () => undefined, ['--path', '../prod']],
  ['inside the checkout', () => undefined, ['--path', '.git/prod']],
  ['contains credentials', () => undefined, ['--repo', 'https://me:password@example.com/p.git']],
  ['secretRef.name', () => undefined, ['--secret', 'Not a name']],
  ['symbolic link', (cwd) => symlinkSync(temporaryFolder(), join(cwd, 'prod')), []],
  ['git ignores prod/towline-system', (cwd) => writeFileSync(join(cwd, '.gitignore'), '*-system/'), []],
  ['so give --repo', (cwd) => git(cwd, 'remote', 'set-url', 'origin', '/srv/platform.git'), []],
  ['is a file', (cwd) => writeFileSync(join(cwd, 'prod'), ''), []],
  ['side by side', (cwd) => bootstrap(cwd, '--path', '.'), []],
  ['side by side', (cwd) => bootstrap(cwd, '--path', 'prod/europe'), []],
  ['holds kustomization.yaml', (cwd) => writeFileSync(join(cwd, 'kustomization.yaml'), ''), ['--path', '.']],
])('a refusal says "%s", and nothing is written', async ([words, prepare, args]) => {
  const cwd = await checkoutOf(URL);
  await prepare(cwd);
  const before = readdirSync(cwd);
  expect(await bootstrap(cwd, ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  expect([readdirSync(cwd), existsSync(join(cwd, 'prod/towline-system'))]).toEqual([before, false]);
});

test('edits survive, as they were saved, and only a new image replaces the generated file', () => {
  const saved = (text: string): string => `\uFEFF# Ours\n${text}`.replaceAll('\n', '\r\n');
  const first = filesFor({}, SETTINGS);
  const edited = {
    'agent.yaml': '# Of an older version\n',
    'deployment.yaml': saved(first['deployment.yaml'].replace('replicas: 1', 'replicas: 2')),
    'root.yaml': saved(`${first['root.yaml']}  syncPeriod: 5m\n`),
  };
  expect(filesFor(edited, SETTINGS)).toEqual(edited);
  expect(filesFor(edited, { subPath: 'prod' })).toEqual(edited);
  const next = filesFor(edited, { subPath: 'prod', image: 'example.com/towline:2', secret: 'git' });
  expect(next['agent.yaml']).toBe(first['agent.yaml']);
  expect(next['deployment.yaml']).toMatch(/# Ours.*replicas: 2.*image: example.com\/towline:2/s);
  expect(next['root.yaml']).toMatch(/# Ours.*name: git.*syncPeriod: 5m/s);
});

test("the cluster's name is set beside other variables, and replaces no generated file", () => {
  const first = { ...filesFor({}, { ...SETTINGS, clusterName: 'prod' }), 'agent.yaml': '# Of an older version\n' };
  expect(filesFor(first, { subPath: SETTINGS.subPath })).toEqual(first);
  const other = { ...first, 'deployment.yaml': first['deployment.yaml'].replace('TOWLINE_CLUSTER_NAME', 'OTHER') };
  const renamed = [first, other].map((files) => filesFor(files, { ...SETTINGS, clusterName: 'no' }));
  expect(renamed.map((files) => files['agent.yaml'])).toEqual([first['agent.yaml'], first['agent.yaml']]);
  expect(renamed.map((files) => /env:(.*"no")/s.exec(files['deployment.yaml'])?.[1]?.replace(/\s+/g, ' '))).toEqual([
    ' - name: TOWLINE_CLUSTER_NAME value: "no"',
    ' - name: OTHER value: prod - name: TOWLINE_CLUSTER_NAME value: "no"',
  ]);
});

test('a folder that is copied elsewhere gets its new subPath', () => {
  expect(gitOf(filesFor(filesFor({}, SETTINGS), { subPath: '' })['root.yaml'])).toEqual({ url: URL, subPath: '.' });
});

const system = namespace('towline-system');
const ownedBy = (app: string): KubeObject =>
  annotated(system, { 'towline.dev/identity': `v1;${app};Namespace//towline-system` });
const rights = (at: string): KubeObject =>
  binding('towline', 'ClusterRole/towline', { namespace: at, name: 'towline' }, 'ClusterRoleBinding');
const root = (url: string, subPath: string, appliedRevision?: string): KubeObject =>
  manifest(APP_API_VERSION, 'App', 'root', {
    spec: { fetch: [{ git: { url, subPath } }] },
    status: { appliedRevision },
  });

test.for<[KubeObject, KubeObject, string | undefined]>([
  [system, system, undefined],
  [system, ownedBy('towline-system/root'), undefined],
  [system, ownedBy('towline-system/towline'), 'belongs to the App towline-system/towline'],
  [system, withMetadata(system, { annotations: { 'meta.helm.sh/release-name': 'towline' } }), 'managed by Helm'],
  [rights('towline-system'), rights('towline-system'), undefined],
  [rights('towline-system'), rights('gitops'), 'outside towline-system'],
  [root(URL, 'prod'), root('git@git.example.com:platform', './prod/', 'abc'), undefined],
  [root(URL, 'prod'), root(URL, 'typo'), undefined],
  [root(URL, 'prod'), root(URL, 'staging', 'abc'), 'deploys the folder staging'],
  [root(URL, 'prod'), root('https://git.example.com/other', 'prod', 'abc'), 'of git.example.com/other'],
])('what stands in the way of an install: %#', ([object, live, words]) => {
  expect(obstacleTo(object, live)).toEqual(words && expect.stringContaining(words));
});
