import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listAt, textAt, valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments, toYaml } from '../../../src/api/yaml.ts';
import { chartOf, onlyIf } from '../../support/charts.ts';
import { towline } from '../../support/commands.ts';
import {
  binding,
  configMap,
  deployment,
  manifest,
  namespace,
  role,
  secret,
  widget,
  widgetCrd,
  withMetadata,
} from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import type { RunResult } from '../../support/run.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { git } from '../../support/towline.ts';
import { under } from '../render/engines.ts';
import { folderWith, type Files } from '../render/rig.ts';

const URL = 'http://127.0.0.1:9/platform.git';
const yaml = (...objects: object[]): string => objects.map(toYaml).join('---\n');

/** An App of kapp-controller, whose fields carry over as they are. `address` is `namespace/name`. */
function old(address: string, subPath: string, spec: JsonMap = {}): KubeObject {
  const [home, name = ''] = address.split('/');
  const app = manifest('kappctrl.k14s.io/v1alpha1', 'App', name, {
    spec: { fetch: [{ git: { url: URL, subPath } }], deploy: [{ kapp: {} }], ...spec },
  });
  return withMetadata(app, { namespace: home });
}

interface Entry {
  name: string;
  result: string;
  notes: string[];
  apps: string[];
}

function migrate(dir: string, out: string): Promise<RunResult> {
  return towline(['migrate', dir, '--out', out, '--repo', URL, '-o', 'json']);
}

function filesIn(dir: string): Files {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path.slice(dir.length + 1), readFileSync(path, 'utf8')]));
}

test('a note that many Apps have is printed once, and each of them has it in JSON and in its file', async () => {
  const names = ['a', 'b', 'c'];
  const apps = names.map((name) =>
    old(`shop/${name}`, name, { fetch: [{ git: { url: URL, subPath: name, depth: 1 } }] }),
  );
  const folders = Object.fromEntries(names.map((name) => [`${name}/map.yaml`, yaml(configMap(name))]));
  const dir = await folderWith({ 'apps.yaml': yaml(...apps), ...folders });
  const { stdout } = await towline(['migrate', dir, '--out', join(dir, 'out'), '--repo', URL]);
  expect(stdout.match(/.*depth.*/g)).toEqual([expect.stringContaining('(App shop/a, App shop/b and 1 more)')]);
  expect((await migrate(dir, join(dir, 'out'))).stdout.match(/depth/g)).toHaveLength(3);
  expect(Object.values(filesIn(join(dir, 'out'))).filter((text) => text.includes('depth'))).toHaveLength(3);
});

class Tree {
  readonly objects: KubeObject[];
  readonly entries: Entry[];

  constructor(
    readonly run: RunResult,
    readonly files: Files,
  ) {
    const manifests = Object.entries(files).filter(([path]) => path.endsWith('.yaml'));
    this.objects = manifests.flatMap(([path, text]) =>
      parseYamlDocuments(text, path).map(({ value }) => value as KubeObject),
    );
    this.entries = (JSON.parse(run.stdout) as { objects: Entry[] }).objects;
  }

  static async of(files: Files): Promise<Tree> {
    const out = temporaryFolder();
    const run = await migrate(await folderWith(files), out);
    expect(run.stdout, run.stderr).not.toBe('');
    return new Tree(run, filesIn(out));
  }

  spec(address: string): unknown {
    const app = this.objects.find(
      ({ kind, metadata }) => kind === 'App' && `${metadata.namespace}/${metadata.name}` === address,
    );
    expect(app, address).toBeDefined();
    return app?.spec;
  }

  /** Each right of an account as `namespace resource verb`, with `*` for the whole cluster. */
  rights(account: string): string[] {
    const bindings = this.objects.filter((object) => textAt(object, 'subjects', '0', 'name') === account);
    return bindings.flatMap(({ metadata: { namespace: where }, roleRef }) => {
      const name = textAt(roleRef, 'name');
      const own = this.objects.find(
        (one) => one.rules && one.metadata.name === name && one.metadata.namespace === where,
      );
      if (own === undefined) return `${where ?? '*'} ${name}`;
      return listAt(own, 'rules').flatMap((rule) =>
        listAt(rule, 'resources').flatMap((resource) =>
          listAt(rule, 'verbs').map((verb) =>
            [where ?? '*', resource, verb, ...listAt(rule, 'resourceNames')].join(' '),
          ),
        ),
      );
    });
  }
}

describe('accounts', () => {
  test('have the rights of what the App renders, and no others', async () => {
    const tree = await Tree.of({
      'apps.yaml': yaml(old('shop/plain', 'plain'), old('shop/operator', 'operator')),
      'plain/all.yaml': yaml(configMap('a')),
      'operator/all.yaml': yaml(
        namespace('shop'),
        widgetCrd('example.com'),
        widget('example.com', 'a'),
        withMetadata(deployment('operator'), { namespace: 'system' }),
        role('reader', []),
        binding('reader', 'ClusterRole/view', { namespace: 'shop', name: 'operator' }),
        manifest('other.example.com/v1', 'ClusterPolicy', 'a'),
      ),
    });
    expect(tree.run.code).toBe(0);
    const verbs = ['get', 'list', 'create', 'patch', 'delete'];
    expect(tree.rights('plain-deployer')).toEqual(verbs.map((verb) => `shop configmaps ${verb}`));
    expect(tree.spec('towline-apps/plain')).toMatchObject({
      serviceAccountName: 'plain-deployer',
      defaultNamespace: 'shop',
    });
    const rights = tree.rights('operator-deployer');
    expect(rights).toEqual(
      expect.arrayContaining([
        '* namespaces delete shop',
        '* customresourcedefinitions patch',
        '* clusterpolicies create',
        'shop widgets delete',
        'shop roles escalate',
        'shop clusterroles bind view',
        'system deployments create',
        'system pods/log get',
      ]),
    );
    expect(rights).not.toContain('* namespaces delete');
    expect(new Set(rights.filter((right) => right.startsWith('*')).map((right) => right.split(' ')[1])).size).toBe(3);
  });

  test('cover what a chart renders only in a cluster', async () => {
    const monitor = manifest('monitoring.coreos.com/v1', 'ServiceMonitor', 'a');
    const chart = chartOf([
      configMap('a'),
      onlyIf('.Capabilities.APIVersions.Has "monitoring.coreos.com/v1"', monitor),
      onlyIf('.Release.IsUpgrade', deployment('later')),
      '# {{ lookup "v1" "Node" "" "" }}{{ lookup "v1" "Secret" "" "" }}',
    ]);
    const tree = await Tree.of({ 'apps.yaml': yaml(old('shop/web', 'chart')), ...under('chart', chart) });
    const rights = tree.rights('web-deployer');
    expect(rights).toEqual(expect.arrayContaining(['shop servicemonitors create', 'shop deployments create']));
    expect(rights.filter((right) => right.startsWith('*'))).toEqual(['* nodes get', '* nodes list']);
  });

  test("replace an admin that goes with the old tool's namespace, which the root then owns if it is still used", async () => {
    const admin = { namespace: 'kapp-controller', name: 'admin' };
    const tree = await Tree.of({
      'apps.yaml': yaml(
        old('kapp-controller/web', 'web', { serviceAccountName: 'admin' }),
        binding('admin', 'ClusterRole/cluster-admin', admin, 'ClusterRoleBinding'),
      ),
      'web/all.yaml': yaml(configMap('a')),
    });
    expect(tree.spec('towline-apps/web')).toMatchObject({ serviceAccountName: 'web-deployer' });
    expect(tree.files['namespaces.yaml']).toContain('name: kapp-controller');
  });

  test("have no right that the old tool's project refused, and say so if they have none", async () => {
    const argo = (kind: string, name: string, spec: JsonMap): KubeObject =>
      withMetadata(manifest('argoproj.io/v1alpha1', kind, name, { spec }), { namespace: 'argocd' });
    const destination = { server: 'https://kubernetes.default.svc', namespace: 'shop' };
    const application = (path: string): KubeObject =>
      argo('Application', path, { project: 'shop', destination, source: { repoURL: URL, path } });
    const tree = await Tree.of({
      'argo/all.yaml': yaml(
        argo('AppProject', 'shop', { destinations: [destination], sourceRepos: ['*'] }),
        ...['inside', 'jsonnet', 'outside'].map(application),
      ),
      'inside/all.yaml': yaml(configMap('a'), manifest('other.example.com/v1', 'ClusterPolicy', 'a')),
      'jsonnet/all.jsonnet': '[]',
      'outside/all.yaml': yaml(
        configMap('b'),
        withMetadata(deployment('a'), { namespace: 'kube-system' }),
        binding('a', 'ClusterRole/cluster-admin', { namespace: 'shop', name: 'default' }, 'ClusterRoleBinding'),
      ),
    });
    const entry = (name: string): Entry | undefined => tree.entries.find((one) => one.name === name);
    expect([entry('inside')?.result, entry('outside')?.result]).toEqual(['converted', 'needs-edit']);
    expect(entry('outside')?.notes[0]).toMatch(/ClusterRoleBinding a, Deployment kube-system\/a/);
    expect(new Set(tree.rights('inside-deployer').map((right) => right.split(' ')[0]))).toEqual(new Set(['shop']));
    expect(tree.rights('outside-deployer').filter((right) => !right.startsWith('shop configmaps'))).toEqual([]);
    expect(entry('jsonnet')?.notes.join()).toMatch(/has no rights.*run migrate again/);
  });

  test('are kept if the old object names one', async () => {
    const tree = await Tree.of({
      'apps.yaml': yaml(old('shop/web', 'web', { serviceAccountName: 'tenant' })),
      'web/all.yaml': yaml(configMap('a')),
    });
    expect(tree.spec('shop/web')).toMatchObject({ serviceAccountName: 'tenant' });
    expect(Object.keys(tree.files).filter((path) => path.startsWith('accounts/'))).toEqual([]);
  });
});

test('a host that cannot be reached is tried once, and its Apps are converted with a note', async () => {
  let connections = 0;
  const server = createServer((socket) => {
    connections++;
    socket.destroy();
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  const appsOf = (count: number): KubeObject[] =>
    Array.from({ length: count }, (_, index) =>
      old(`shop/a${index}`, '', { fetch: [{ git: { url: `${url}/${index}` } }] }),
    );
  await Tree.of({ 'apps.yaml': yaml(...appsOf(1)) });
  const forOne = connections;
  const tree = await Tree.of({ 'apps.yaml': yaml(...appsOf(12)) });
  expect([forOne > 0, connections, tree.run.code]).toEqual([true, 2 * forOne, 0]);
  expect(tree.entries[11]?.notes.join()).toMatch(/cannot be reached.*cluster-admin/);
  expect(tree.rights('a11-deployer')).toEqual(['* cluster-admin']);
  const dir = await folderWith({ 'apps.yaml': yaml(...appsOf(1)) });
  const { stdout } = await towline(['migrate', dir, '--out', join(dir, 'out')]);
  expect(stdout.split('\n').slice(-4)).toEqual([
    `  ${dir}/out/accounts/towline-apps/a0-deployer.rbac.yaml: cluster-admin`,
    '',
    '1 converted, 0 needs-edit, 0 skipped. Accounts with admin rights: 1',
    '',
  ]);
});

test('an App that does not render, or waits for something unknown, is paused, and the exit code is 1', async () => {
  const tree = await Tree.of({
    'apps.yaml': yaml(
      old('a/gone', 'nowhere'),
      old('a/waits', 'web', { dependsOn: [{ name: 'x' }] }),
      old('a/empty', '', { fetch: [] }),
    ),
    'web/all.yaml': yaml(configMap('a')),
  });
  expect([tree.run.code, ...tree.entries.map(({ result }) => result)]).toEqual([
    1,
    'needs-edit',
    'needs-edit',
    'skipped',
  ]);
  for (const name of ['gone', 'waits']) expect(tree.spec(`towline-apps/${name}`)).toMatchObject({ paused: true });
  expect(tree.rights('gone-deployer')).toEqual([]);
  expect(tree.entries[0]?.notes.join()).toMatch(/lacks its rights.*run migrate again.*check --sandbox/);
});

test("the namespaces of the root's bindings that it does not own are listed for bootstrap, with their labels", async () => {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const tree = await Tree.of({
    'apps.yaml': yaml(old('shop/web', 'web'), old('other/web', 'plain'), old('default/web', 'plain')),
    'web/all.yaml': yaml(withMetadata(namespace('shop'), { labels }), namespace('unused'), configMap('a')),
    'plain/all.yaml': yaml(configMap('a')),
  });
  const listed = parseYamlDocuments(tree.files['namespaces.bootstrap'] ?? '', '');
  expect(listed.map(({ value }) => valueAt(value, 'metadata'))).toEqual([{ name: 'other' }, { name: 'shop', labels }]);
});

test('nothing is written if there is no App', async () => {
  const tree = await Tree.of({ 'apps.yaml': yaml(old('a/empty', '', { fetch: [] })) });
  expect([tree.run.code, tree.entries.length, tree.files]).toEqual([1, 1, {}]);
});

test('Apps of one name are renamed, and dependsOn follows', async () => {
  const tree = await Tree.of({
    'apps.yaml': yaml(
      old('a/web', 'web'),
      old('b/web', 'web', { dependsOn: [{ name: 'web', namespace: 'a' }] }),
      old('c/a-web', 'web'),
      old('c/kustomization', 'chart', { serviceAccountName: 'own', dependsOn: [{ name: 'web', namespace: 'b' }] }),
    ),
    'web/all.yaml': yaml(configMap('a')),
    'chart/all.yaml': yaml(configMap('b')),
  });
  expect(tree.entries.flatMap(({ apps }) => apps)).toEqual([
    'towline-apps/a-web-app',
    'towline-apps/b-web',
    'towline-apps/a-web',
    'c/kustomization',
  ]);
  expect(tree.spec('towline-apps/b-web')).toMatchObject({ releaseName: 'web', dependsOn: [{ name: 'a-web-app' }] });
  expect(tree.spec('c/kustomization')).toMatchObject({ dependsOn: [{ name: 'b-web', namespace: 'towline-apps' }] });
  expect(Object.keys(tree.files).filter((path) => path.endsWith('/kustomization.yaml'))).toEqual([]);
});

/** What an App of the tree renders from this checkout. */
async function rendered(files: Files, tree: Tree, name: string): Promise<KubeObject[]> {
  const spec = tree.spec(`towline-apps/${name}`) as JsonMap;
  const paths = Object.entries(files).flatMap(([path, text]) => {
    const [folder, file = ''] = path.split('/');
    return folder === textAt(spec, 'fetch', '0', 'git', 'subPath') ? [[file, text] as const] : [];
  });
  const app = manifest('towline.dev/v1alpha1', 'App', name, {
    spec: { ...spec, fetch: [{ inline: { paths: Object.fromEntries(paths) } }] },
  });
  const { stdout, stderr } = await towline(['render', '-f', '-'], { input: toYaml(app) });
  expect(stdout, stderr).not.toBe('');
  return parseYamlDocuments(stdout, name).map(({ value }) => value as KubeObject);
}

test('each object has one owner, and an App of the old tool is converted instead of deployed', async () => {
  const files = {
    'root.yaml': yaml(old('shop/root', 'apps')),
    'apps/all.yaml': yaml(namespace('shop'), old('shop/web', 'web'), old('shop/odd', 'odd')),
    'web/all.yaml': yaml(namespace('shop'), configMap('a.b'), configMap('a-b')),
    'odd/all.yaml': yaml(configMap('a.b', { other: 'content' }), configMap('axb')),
  };
  const tree = await Tree.of(files);
  expect(tree.entries.map(({ result }) => result)).toEqual(['converted', 'converted', 'needs-edit']);
  const names = async (name: string): Promise<string[]> =>
    (await rendered(files, tree, name)).map(({ metadata }) => metadata.name).sort();
  expect([await names('root'), await names('web'), await names('odd')]).toEqual([['shop'], ['a-b', 'a.b'], ['axb']]);
});

describe('the inputs of an App', () => {
  const reading = (...valuesFrom: JsonMap[]): JsonMap => ({ valuesFrom, template: [{ nunjucks: {} }] });

  test('keep it in their namespace, unless its account has rights beyond that', async () => {
    const values = reading({ secretRef: { name: 'values' } });
    const tree = await Tree.of({
      'apps.yaml': yaml(old('a/small', 'small', values), old('a/wide', 'a', values), old('b/wider', 'b', values)),
      'small/all.yaml': yaml(deployment('web')),
      'a/all.yaml': yaml(namespace('a')),
      'b/all.yaml': yaml(namespace('b')),
      'unused.yaml': yaml(withMetadata(secret('values'), { namespace: 'a' })),
    });
    expect(tree.spec('a/small')).toMatchObject(values);
    expect(tree.spec('towline-apps/wider')).toMatchObject({ valuesFrom: [{ secretRef: { name: 'b-values' } }] });
    expect(tree.files['copy-secrets.sh']?.match(/^copy \w.*/gm)).toEqual([
      'copy Secret a values towline-apps values "$secret"',
      'copy Secret b values towline-apps b-values "$secret"',
    ]);
    expect(JSON.stringify([tree.files, tree.run])).not.toContain('not-for-show');
  });

  test('are deployed beside it from git if the repository has them, under a name without the hash', async () => {
    const generating = (text: string): Files => ({
      'settings/kustomization.yaml': toYaml({
        resources: ['other.yaml'],
        configMapGenerator: [{ name: 'values', literals: [`values.yaml=${text}`] }],
      }),
      'settings/other.yaml': yaml(configMap('values-other')),
    });
    const built = await towline(['render', join(await folderWith(generating('a: 1')), 'settings')]);
    const [name] = /values-\w{10}/.exec(built.stdout) ?? [];
    const tree = await Tree.of({
      'apps.yaml': yaml(
        old('a/settings', 'settings'),
        old('a/web', 'web', reading({ configMapRef: { name, optional: true } })),
      ),
      'web/all.yaml': yaml(deployment('web')),
      ...generating('a: 1'),
    });
    expect(valueAt(tree.spec('towline-apps/web'), 'valuesFrom')).toEqual([{ configMapRef: { name: 'values' } }]);
    expect(tree.spec('towline-apps/web')).toMatchObject({ dependsOn: [{ name: 'values-copy' }] });
    expect(await rendered(generating('a: 2'), tree, 'values-copy')).toMatchObject([
      { metadata: { name: 'values', namespace: 'towline-apps' }, data: { 'values.yaml': 'a: 2' } },
    ]);
    expect(tree.files['copy-secrets.sh']).toBeUndefined();
  });

  test('come from a second ExternalSecret, if its store serves every namespace', async () => {
    const external = (name: string, kind: string): KubeObject =>
      manifest('external-secrets.io/v1', 'ExternalSecret', `for-${name}`, {
        spec: { secretStoreRef: { kind, name: 'vault' }, target: { name } },
      });
    const files = {
      'apps.yaml': yaml(
        old('a/secrets', 'secrets'),
        old('a/web', 'web', reading({ secretRef: { name: 'one' } }, { secretRef: { name: 'two' } })),
      ),
      'secrets/all.yaml': yaml(external('one', 'ClusterSecretStore'), external('two', 'SecretStore')),
      'web/all.yaml': yaml(namespace('a')),
    };
    const tree = await Tree.of(files);
    expect(await rendered(files, tree, 'one-copy')).toMatchObject([
      { kind: 'ExternalSecret', metadata: { namespace: 'towline-apps' }, spec: { target: { name: 'one' } } },
    ]);
    expect(tree.files['copy-secrets.sh']?.match(/^copy \w.*/gm)).toEqual([
      'copy Secret a two towline-apps two "$secret"',
    ]);
  });

  test('need no key to give the rights for an encrypted file', async () => {
    const cipher = 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]';
    const template = [{ sops: { age: { privateKeysSecretRef: { name: 'keys' } } } }];
    const tree = await Tree.of({
      'apps.yaml': yaml(old('kapp-controller/web', 'web', { template, defaultNamespace: 'shop' })),
      'web/login.sops.yaml': yaml({ ...secret('login', { password: cipher }), sops: { mac: cipher } }),
    });
    expect(tree.rights('web-deployer')).toContain('shop secrets create');
    expect(tree.files['copy-secrets.sh']).toContain('copy Secret kapp-controller keys towline-apps keys');
  });
});

describe('--out', () => {
  const FILES = { 'apps.yaml': yaml(old('shop/web', 'web')), 'web/all.yaml': yaml(configMap('a')) };
  const APP = 'apps/towline-apps/web.app.yaml';

  test('gets the same tree inside and outside the checkout, at each run, and however the files are saved', async () => {
    const dir = await folderWith(FILES);
    const out = join(dir, 'deploy/towline');
    await migrate(dir, out);
    const first = filesIn(out);
    expect(await migrate(dir, out)).toMatchObject({ code: 0, stderr: expect.stringContaining('0 of them new') });
    const saved = `\uFEFF# A comment\n---\n${FILES['apps.yaml']}---\n`.replaceAll('\n', '\r\n');
    expect([filesIn(out), (await Tree.of({ ...FILES, 'apps.yaml': saved })).files]).toEqual([first, first]);
  });

  test("keeps the user's files and edits", async () => {
    const [dir, out] = [await folderWith(FILES), await folderWith({ 'mine.yaml': 'mine', 'namespaces.yaml': 'mine' })];
    expect(await migrate(dir, out)).toMatchObject({ code: 1, stderr: expect.stringContaining('your namespaces.yaml') });
    expect(filesIn(out)).toEqual({ 'mine.yaml': 'mine', 'namespaces.yaml': 'mine' });

    const other = await folderWith({ 'mine.yaml': 'mine' });
    await migrate(dir, other);
    writeFileSync(join(other, APP), 'edited');
    writeFileSync(join(dir, 'web/more.yaml'), yaml(deployment('web')));
    expect(await migrate(dir, other)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`deleted them: ${APP}`),
    });
    expect(filesIn(other)['accounts/towline-apps/web-deployer.rbac.yaml']).toContain('deployments');
    writeFileSync(join(dir, 'apps.yaml'), yaml(old('shop/web', 'web', { syncPeriod: '1h' })));
    expect(await migrate(dir, other)).toMatchObject({ code: 1, stderr: expect.stringContaining(`your ${APP}`) });
    writeFileSync(join(dir, 'apps.yaml'), yaml(old('shop/renamed', 'web')));
    expect((await migrate(dir, other)).stderr).toMatch(/From an earlier run.*web\.app\.yaml/);
    expect(filesIn(other)).toMatchObject({ 'mine.yaml': 'mine', [APP]: 'edited' });
  });

  test('does not get back an App that the user has deleted, unless all files are gone', async () => {
    const [dir, out] = [await folderWith(FILES), temporaryFolder()];
    await migrate(dir, out);
    const first = filesIn(out);
    rmSync(join(out, APP));
    expect((await migrate(dir, out)).stderr).toContain(`deleted them: ${APP}`);
    expect(filesIn(out)[APP]).toBeUndefined();
    for (const name of readdirSync(out)) if (!name.startsWith('.')) rmSync(join(out, name), { recursive: true });
    await migrate(dir, out);
    expect(filesIn(out)).toEqual(first);
  });

  test('is left by no name and no link', async () => {
    const [parent, elsewhere] = [temporaryFolder(), temporaryFolder()];
    const odd = [
      withMetadata(old('a/b', 'web'), { name: '../../../x' }),
      withMetadata(old('a/c', 'web'), { namespace: '..' }),
    ];
    const dir = await folderWith({ ...FILES, 'odd.yaml': yaml(...odd) });
    expect((await migrate(dir, join(parent, 'out'))).stdout.match(/skipped/g)).toHaveLength(2);
    expect(readdirSync(parent)).toEqual(['out']);
    mkdirSync(join(parent, 'linked'));
    symlinkSync(elsewhere, join(parent, 'linked/apps'));
    expect((await migrate(dir, join(parent, 'linked'))).stderr).toContain('is in the way');
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  test.for([
    ['.', 'whose files the root App would deploy'],
    ['web/towline', 'would deploy --out too'],
    ['apps.yaml', 'is not a folder'],
  ])('cannot be %s', async ([out = '', cause]) => {
    const dir = await folderWith(FILES);
    expect(await migrate(dir, join(dir, out))).toMatchObject({ code: 1, stderr: expect.stringContaining(cause ?? '') });
    expect(filesIn(dir)).toEqual(FILES);
  });

  test('has a folder for each cluster', async () => {
    const tree = await Tree.of({
      ...under('Prod', FILES),
      ...under('stage', FILES),
      ...under('web', { 'a.yaml': yaml(configMap('a')) }),
    });
    expect(
      Object.keys(tree.files)
        .filter((path) => path.endsWith(APP))
        .sort(),
    ).toEqual([`prod/${APP}`, `stage/${APP}`]);
    const checkout = await folderWith(tree.files);
    await git(checkout, 'init');
    await towline(['bootstrap', checkout, '--path', 'stage', '--repo', URL, '--no-install']);
    expect(filesIn(join(checkout, 'stage'))['towline-system/root.yaml']).toContain('adopt: true');
  });
});

test('a file of the old tool that does not parse is reported, and so is a checkout with none of its objects', async () => {
  const broken = `${yaml(old('a/b', 'web'))}spec: again\n`;
  const tree = await Tree.of({
    'apps.yaml': yaml(old('a/web', 'web')),
    'web/a.yaml': yaml(configMap('a')),
    'broken.yaml': broken,
  });
  expect(tree.run).toMatchObject({ code: 1, stderr: expect.stringMatching(/Not searched.*broken\.yaml:\d/) });
  const none = await migrate(await folderWith({ 'a.yaml': yaml(configMap('a')) }), temporaryFolder());
  expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining('holds nothing that') });
});
