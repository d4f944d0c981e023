import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../../src/api/json.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { packagePath } from '../../../../src/host/package.ts';
import { chartOf, RANDOM } from '../../../support/charts.ts';
import { towline } from '../../../support/commands.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  job,
  manifest,
  namespace,
  withMetadata,
} from '../../../support/manifests.ts';
import { commitAll, git, shellBlocksOf } from '../../../support/towline.ts';
import { folderWith } from '../../render/rig.ts';
import { app, applying, changed, checkIn, checkoutOf, REPO, UNREACHABLE, write, type Files } from './rig.ts';

const FLEET = {
  'root.yaml': app('root', 'apps'),
  'apps/web.yaml': app('web'),
  'apps/db.yaml': app('db'),
  'web/a.yaml': configMap('a'),
  'web/b.yaml': configMap('b'),
  'db/db.yaml': configMap('db'),
};
const web = (spec: JsonMap): Files => ({ 'apps/web.yaml': app('web', 'web', spec) });
const pruning = (value: string, object: KubeObject): KubeObject => annotated(object, { 'towline.dev/prune': value });
const inShop = (object: KubeObject): KubeObject => withMetadata(object, { namespace: 'shop' });
const SELF = { 'root.yaml': null, 'apps/root.yaml': app('root', 'apps') };
const NO_WEB = { 'apps/web.yaml': null };
const WEB_GOES = ['ops/root: prune App ops/web', 'ops/web: prune ConfigMap ops/a', 'ops/web: prune ConfigMap ops/b'];

test.for<[string, Files, Files, string[]]>([
  [
    'nothing but comments and line ends',
    {},
    { 'web/a.yaml': '\uFEFF# A\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {key: value}\r\n' },
    [],
  ],
  ['a removed child takes its objects along', {}, NO_WEB, WEB_GOES],
  [
    'a child that a kustomization no longer lists is removed',
    {
      'apps/kustomization.yaml': 'resources: [db.yaml, ../base]',
      ...NO_WEB,
      'base/kustomization.yaml': 'resources: [web.yaml]',
      'base/web.yaml': app('web'),
    },
    { 'apps/kustomization.yaml': 'resources: [db.yaml]' },
    WEB_GOES,
  ],
  [
    'a removed parent takes its children along',
    { ...NO_WEB, 'apps/team.yaml': app('team'), 'team/web.yaml': app('web') },
    { 'apps/team.yaml': null, team: null },
    ['ops/root: prune App ops/team', 'ops/team: prune App ops/web', ...WEB_GOES.slice(1)],
  ],
  [
    'noopDelete keeps',
    web({ noopDelete: true }),
    NO_WEB,
    [
      'ops/root: prune App ops/web',
      ...['a', 'b'].map((name) => `ops/web: keep ConfigMap ops/${name} (the App has noopDelete)`),
    ],
  ],
  [
    'prune: false keeps',
    web(applying({ prune: false })),
    { 'web/a.yaml': null },
    ['ops/web: keep ConfigMap ops/a (the App has prune: false)'],
  ],
  [
    'a marked child stays',
    { 'apps/web.yaml': pruning('false', app('web')) },
    NO_WEB,
    [
      'ops/web: it stays in the cluster with all its objects, since it is marked towline.dev/prune: "false"',
      'ops/root: keep App ops/web (it is marked towline.dev/prune: "false")',
    ],
  ],
  [
    'a claim keeps its Namespace',
    { 'web/a.yaml': [namespace('shop'), inShop(claim('data')), namespace('empty')] },
    { 'web/a.yaml': null },
    [
      'ops/web: prune Namespace empty (only if the App created it, and it holds nothing else)',
      'ops/web: keep Namespace shop (it holds PersistentVolumeClaim shop/data)',
      'ops/web: keep PersistentVolumeClaim shop/data (it holds data)',
    ],
  ],
  [
    'a marked Namespace takes its claim along',
    { 'web/a.yaml': [pruning('true', namespace('shop')), inShop(claim('data'))] },
    { 'web/a.yaml': null },
    [
      'ops/web: prune Namespace shop (with all that it holds, such as PersistentVolumeClaim shop/data)',
      'ops/web: prune PersistentVolumeClaim shop/data (it goes with Namespace shop)',
    ],
  ],
  [
    'an object moves to a sibling',
    {},
    { 'web/a.yaml': null, 'db/a.yaml': configMap('a') },
    ['ops/db: unchanged ConfigMap ops/a (it moves here from the App ops/web)'],
  ],
  [
    'a renamed child keeps its objects',
    {},
    { 'apps/web.yaml': app('site', 'web') },
    [
      'ops/root: prune App ops/web',
      'ops/root: create App ops/site',
      ...['a', 'b'].map((name) => `ops/site: unchanged ConfigMap ops/${name} (it moves here from the App ops/web)`),
    ],
  ],
  [
    'an object does not move to a stranger',
    { 'other.yaml': app('other'), 'other/c.yaml': configMap('c') },
    { 'web/a.yaml': null, 'other/a.yaml': configMap('a') },
    [
      'ops/web: prune ConfigMap ops/a (the App ops/other then creates it anew. To move it, first deploy it there with towline.dev/take-from)',
      'ops/other: create ConfigMap ops/a',
    ],
  ],
  [
    'a parent that fails deletes nothing',
    {},
    { 'apps/web.yaml': 'kind: [' },
    ['ops/root: it fails, so nothing of it is deployed or deleted'],
  ],
  [
    'a manifest that became something else deletes nothing',
    {},
    { 'web/a.yaml': 'words' },
    ['ops/web: it fails, so nothing of it is deployed or deleted'],
  ],
  [
    'a delete waits for a sibling that fails',
    {},
    { 'web/a.yaml': null, 'db/db.yaml': 'kind: [' },
    [
      'ops/web: prune ConfigMap ops/a (waits while the App ops/db fails)',
      'ops/db: it fails, so nothing of it is deployed or deleted',
    ],
  ],
  [
    'a root that deploys itself, and loses its file and a child',
    SELF,
    { 'apps/root.yaml': null, ...NO_WEB },
    [WEB_GOES[0] ?? '', 'ops/root: keep App ops/root (it is the App itself)', ...WEB_GOES.slice(1)],
  ],
  [
    'a root that moves with its folder',
    SELF,
    { apps: null, 'all/apps.yaml': [app('root', 'all'), app('web'), app('db')] },
    [
      'ops/root: change App ops/root',
      'ops/root: in the cluster it still reads its old folder, so its file must be applied by hand',
    ],
  ],
  [
    'nothing, with an unchecked App in two clusters',
    Object.fromEntries(
      ['a', 'b'].map((name) => [
        `clusters/${name}/far.yaml`,
        app('far', '', { fetch: [{ http: { url: UNREACHABLE } }] }),
      ]),
    ),
    {},
    [],
  ],
  [
    'a root that no longer parses',
    {},
    { 'root.yaml': `${toYaml(app('root', 'apps'))}\tx: [` },
    ['ops/root: it is not checked, so what it would create, change or delete is not known'],
  ],
  [
    'a removed root whose children keep their files',
    { 'apps/db.yaml': null },
    { 'root.yaml': null },
    [
      WEB_GOES[0] ?? '',
      'ops/root: no other App deploys it, so this happens only once someone deletes it',
      ...WEB_GOES.slice(1),
    ],
  ],
  [
    'a change to an App that is not checked',
    web({ valuesFrom: [{ clusters: { targetPath: 'all' } }] }),
    { 'web/a.yaml': null },
    ['ops/web: it is not checked, so what it would create, change or delete is not known'],
  ],
  [
    'a change beside an App that is not checked',
    web({ valuesFrom: [{ clusters: { targetPath: 'all' } }] }),
    { 'README.md': '' },
    [],
  ],
  [
    'removals wait for pruneLimit',
    { 'root.yaml': app('root', 'apps', applying({ pruneLimit: 0 })) },
    NO_WEB,
    WEB_GOES.map(
      (line) => `${line} (waits for towline approve: 1 of 2 child Apps to remove, over the pruneLimit of 0)`,
    ),
  ],
  [
    'a hook of a paused App',
    web({ paused: true }),
    { 'web/job.yaml': annotated(job('migrate'), { 'towline.dev/hook': 'pre-upgrade' }) },
    ['ops/web: hook Job ops/migrate (runs at pre-upgrade)', 'ops/web: it is paused, so this waits'],
  ],
  [
    'a new folder of a generator',
    {
      'root.yaml': app('root', 'apps', { valuesFrom: [{ folders: { match: ['sites/*'], targetPath: 'all' } }] }),
      'apps/x.yaml.njk': `{% for one in values.all %}\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: {{ one.name }} }\n{% endfor %}`,
    },
    { 'sites/new/a.txt': '' },
    ['ops/root: create Namespace new'],
  ],
  [
    "a chart's random value is no change",
    Object.fromEntries(
      Object.entries(chartOf([configMap('a', { token: RANDOM })])).map(([name, text]) => [`web/${name}`, text]),
    ),
    { 'web/README.md': 'More' },
    [],
  ],
  [
    'a second cluster changes nothing in the first',
    {},
    { 'second/root.yaml': app('root', 'second/apps'), 'second/apps/db.yaml': app('db') },
    [
      'second:ops/db: create ConfigMap ops/db',
      'second:ops/root: create App ops/db',
      'second:ops/root: no App deploys it, so its file must be applied by hand',
    ],
  ],
])('%s', async ([, more, edits, changes]) => {
  const files = Object.fromEntries(Object.entries({ ...FLEET, ...more }).filter(([, content]) => content !== null));
  expect((await changed(files, edits)).changes).toEqual(changes);
});

test('the base is where the branch began, and a shallow clone says that it cannot tell', async () => {
  const cwd = await checkoutOf(FLEET);
  await git(cwd, 'branch', 'feature');
  write(cwd, { 'db/later.yaml': configMap('later') });
  await commitAll(cwd);
  await git(cwd, 'checkout', 'feature');
  write(cwd, { 'web/c.yaml': configMap('c') });
  await commitAll(cwd);
  expect((await checkIn(cwd, '--base', 'main')).changes).toEqual(['ops/web: create ConfigMap ops/c']);

  const clone = await folderWith({});
  await git(clone, 'clone', '--depth=1', '--no-single-branch', `file://${cwd}`, '.');
  const shallow = await checkIn(clone, '--base', 'origin/main', '--repo', REPO);
  expect(shallow.findings).toEqual(['notChecked NoMergeBase']);
  expect(shallow.changes).toContain('ops/web: create ConfigMap ops/c');
});

test('an App on another branch is not read from the working tree', async () => {
  const onBranch = (ref: string): JsonMap => ({ fetch: [{ git: { url: REPO, ref, subPath: 'web' } }] });
  const cwd = await checkoutOf({ ...FLEET, ...web(onBranch('production')) }, { 'web/a.yaml': null });
  await git(cwd, 'branch', 'production');
  const result = await checkIn(cwd, '--base', 'main');
  expect([result.findings, result.changes]).toEqual([['notChecked OtherRef ops/web apps/web.yaml:9'], []]);
  expect((await checkIn(cwd, '--base', 'production')).changes).toEqual(['ops/web: prune ConfigMap ops/a']);
});

test('line ends that git converts are no change, and others are', async () => {
  const generator = {
    'web/kustomization.yaml': 'configMapGenerator: [{name: a, files: [a.conf]}]',
    'web/a.conf': 'a\n',
  };
  const cwd = await checkoutOf({ ...FLEET, ...generator }, { 'web/a.conf': 'a\r\n' });
  expect((await checkIn(cwd, '--base', 'HEAD')).changes).toHaveLength(2);
  await git(cwd, 'config', 'core.autocrlf', 'true');
  expect((await checkIn(cwd, '--base', 'HEAD')).changes).toEqual([]);
});

test('the files of a submodule are not those of the checkout', async () => {
  const library = await checkoutOf({ 'app.yaml': app('other') });
  const cwd = await checkoutOf(FLEET);
  const add = (path: string): Promise<string> =>
    git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', library, path);
  await add('vendor/library');
  await commitAll(cwd);
  expect(await checkIn(cwd, '--base', 'HEAD')).toMatchObject({ findings: [], changes: [] });
  await add('web/library');
  expect((await checkIn(cwd)).findings).toEqual([expect.stringMatching(/^problem UnreadableFile ops\/web /)]);
});

test('what a sparse checkout lacks is no deletion', async () => {
  const cwd = await checkoutOf({ ...FLEET, 'docs/a.md': '', 'web/more/c.yaml': configMap('c') });
  await git(cwd, 'sparse-checkout', 'set', 'apps', 'db', 'web');
  expect(await checkIn(cwd, '--base', 'HEAD')).toMatchObject({ findings: ['notChecked SparseCheckout'], changes: [] });
  await git(cwd, 'sparse-checkout', 'set', 'apps', 'db', 'web/other');
  expect(await towline(['check', '--base', 'HEAD'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('lacks web/more/c.yaml'),
  });
});

test('the instances of a definition that is removed are not checked, and not deleted', async () => {
  const crd = { apiGroup: 'example.com', version: 'v1', name: 'Site' };
  const spec = { crd, template: { spec: app('', 'site').spec } };
  const result = await changed(
    {
      ...FLEET,
      'apps/site.yaml': manifest('towline.dev/v1alpha1', 'AppDefinition', 'site', { spec }),
      'site/a.yaml': configMap('site'),
      'web/site.yaml': manifest('example.com/v1', 'Site', 'blog'),
    },
    { 'apps/site.yaml': null },
  );
  expect(result).toMatchObject({
    findings: ['notChecked NeedsCluster ops/web web/site.yaml:1'],
    changes: ['ops/root: prune AppDefinition site'],
  });
});

test('the commands of the page print what it shows', async () => {
  const cwd = await checkoutOf({
    'root.yaml': app('root', 'apps'),
    'apps/shop.yaml': app('shop'),
    'apps/web.yaml': app('web', 'web', { dependsOn: [{ name: 'shop' }] }),
    'shop/all.yaml': [deployment('shop'), claim('orders')],
    'web/settings.yaml': configMap('settings', { colour: 'red' }),
  });
  await git(cwd, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
  write(cwd, {
    'apps/shop.yaml': null,
    'web/settings.yaml': configMap('settings', { colour: 'blue' }),
  });
  const commands =
    shellBlocksOf('docs/check.md')
      .join('')
      .match(/(?<=^towline )[^#\n]*/gm) ?? [];
  const results = await Promise.all(commands.map((command) => towline(command.trim().split(' '), { cwd })));
  expect(results.map(({ code }) => code)).toEqual([1, 1, 1]);
  const [, shown = ''] = /^```text\n(.*?)^```/ms.exec(readFileSync(packagePath('docs/check.md'), 'utf8')) ?? [];
  const pieces = shown.replace(/\(\w{7}\)/, '…').split(/\n?…\n?/);
  expect(pieces.length).toBeGreaterThan(1);
  for (const piece of pieces) expect(results[1]?.stdout).toContain(piece);
});
