import { EventEmitter, once } from 'node:events';
import { cpSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { MAX_APPS, MAX_ENTRIES } from '../../../../src/cli/commands/check/limits.ts';
import { remembering } from '../../../../src/cli/commands/check/render/reads.ts';
import { Scan } from '../../../../src/cli/commands/check/walk/scan.ts';
import { furtherScopes } from '../../../../src/cli/commands/check/walk/scopes.ts';
import { folderTree } from '../../../../src/fetch/folder.ts';
import { packagePath } from '../../../../src/host/package.ts';
import { towline, towlineOutput } from '../../../support/commands.ts';
import { configMap, manifest, withMetadata } from '../../../support/manifests.ts';
import { start } from '../../../support/run.ts';
import { answerWith } from '../../../support/servers/web.ts';
import { MAIN } from '../../../support/towline.ts';
import { app, checked, checkIn, checkoutOf, labelsOf, REPO, write, type Files } from './rig.ts';

const WEB = { 'web/all.yaml': configMap('web') };

test('the examples have no problem, and those that need a branch, a cluster or a forge say so', async () => {
  const repos = ['towline', 'team/towline'].flatMap((name) => ['--repo', `git@git.example.com:${name}`]);
  const result = await checkIn(packagePath('.'), 'examples', ...repos);
  expect(result.findings).toEqual([
    expect.stringMatching(/^notChecked UnknownRef production\/hello /),
    expect.stringMatching(/^notChecked NeedsForge previews\/previews /),
    expect.stringMatching(/^notChecked NeedsCluster rings\/root /),
  ]);
  expect(labelsOf(result)).toContain('monorepo/root > monorepo/cache');
});

test('what bootstrap writes is one root that deploys itself, for each cluster', async () => {
  const cwd = await checkoutOf(WEB);
  for (const path of ['staging', 'production']) {
    await towlineOutput(['bootstrap', '--path', path, '--image', 'towline:1', '--secret', 'git', '--no-install'], {
      cwd,
    });
    write(cwd, { [`${path}/web.yaml`]: app('web') });
  }
  const result = await checkIn(cwd);
  expect(result.findings).toEqual([]);
  expect(labelsOf(result)).toEqual([
    'production:towline-system/root',
    'production:towline-system/root > production:ops/web',
    'staging:towline-system/root',
    'staging:towline-system/root > staging:ops/web',
  ]);
  expect(labelsOf(await checkIn(cwd, 'staging'))).toEqual(labelsOf(result).slice(2));
});

test('of two migrated clusters, one may be bootstrapped first', async () => {
  const result = await checked({
    ...WEB,
    'all/staging/towline-system/root.yaml': app('root', 'all/staging'),
    'all/staging/apps/ops/web.app.yaml': app('web'),
    'all/production/apps/ops/web.app.yaml': app('web'),
  });
  expect([result.findings, labelsOf(result)]).toEqual([
    [],
    ['all/production:ops/web', 'all/staging:ops/root', 'all/staging:ops/root > all/staging:ops/web'],
  ]);
});

test('a child counts once, as its parent renders it, wherever its file is', async () => {
  const patch = [{ op: 'replace', path: '/spec/fetch/0/git/subPath', value: 'web' }];
  const result = await checked({
    ...WEB,
    'root.yaml': app('root', 'overlay'),
    'overlay/kustomization.yaml': toYaml({
      resources: ['../base'],
      patches: [{ target: { kind: 'App' }, patch: toYaml(patch) }],
    }),
    'base/kustomization.yaml': 'resources: [app.yaml]',
    'base/app.yaml': `# A comment\n${toYaml(app('web', 'set-by-the-overlay'))}`,
  });
  expect(result.findings).toEqual([]);
  expect(result.report.apps).toEqual([
    { app: 'ops/root', file: 'root.yaml', line: 1, outcome: 'rendered', objects: 1 },
    { app: 'ops/web', parent: 'ops/root', file: 'base/app.yaml', line: 2, outcome: 'rendered', objects: 1 },
  ]);
});

test('a root that gives itself a namespace is still one App', async () => {
  const result = await checked({
    ...WEB,
    'all/kustomization.yaml': 'namespace: ops\nresources: [apps.yaml]',
    'all/apps.yaml': [app('root', 'all'), app('web')].map((one) => withMetadata(one, { namespace: undefined })),
  });
  expect([result.findings, labelsOf(result)]).toEqual([[], ['ops/root', 'ops/root > ops/web']]);
});

test('Apps beside the chart that they deploy are each a root', async () => {
  const result = await checked({
    'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0',
    'templates/all.yaml': toYaml(configMap('{{ .Release.Name }}')),
    'deploy/a.yaml': app('a', ''),
    'deploy/b.yaml': app('b', ''),
  });
  expect([result.findings, labelsOf(result)]).toEqual([[], ['ops/a', 'ops/b']]);
});

test('a folder is checked with its parents and dependencies outside it, and their problems are left out', async () => {
  const cwd = await checkoutOf({
    'web/kustomization.yaml': 'resources: [../base]',
    'base/kustomization.yaml': 'resources: [all.yaml]',
    'base/all.yaml': configMap('web'),
    'db/all.yaml': configMap('db'),
    'root.yaml': app('root', 'apps'),
    'apps/shop/web.yaml': app('web', 'web', { dependsOn: [{ name: 'db' }] }),
    'apps/others.yaml': [app('db'), app('broken')],
  });
  for (const folder of ['apps/shop', 'web', 'base']) {
    const result = await checkIn(cwd, folder);
    expect([result.findings, labelsOf(result)]).toEqual([[], ['ops/root > ops/web']]);
  }
  expect((await checkIn(cwd)).findings).toEqual([expect.stringMatching(/^problem PathNotFound ops\/broken /)]);
});

test.for<[string, Files, string[]]>([
  ['named clusters', { 'clusters/a/web.yaml': app('web-a', 'web'), 'clusters/b/web.yaml': app('web-b', 'web') }, []],
  [
    'folders with the same names',
    { 'a/web.yaml': app('web'), 'b/web.yaml': app('web') },
    ['notChecked SeveralClusters'],
  ],
  [
    'two kubeconfigs',
    { 'apps.yaml': ['a', 'b'].map((name) => app(name, 'web', { cluster: { kubeconfigSecretRef: { name } } })) },
    [],
  ],
  [
    'one cluster',
    { 'a/web.yaml': app('a', 'web'), 'b/web.yaml': app('b', 'web') },
    ['problem OwnedByOtherApp ops/b web/all.yaml:1'],
  ],
  [
    'a root that a parent also deploys',
    { 'root.yaml': app('root', 'apps'), 'apps/web.yaml': app('web', 'wbe'), 'first/web.yaml': app('web') },
    ['problem PathNotFound ops/web apps/web.yaml:11', 'notChecked NotDeployed first/web.yaml:1'],
  ],
  [
    'a copied cluster whose root still names the original',
    Object.fromEntries(
      ['a', 'b'].map((name) => [`clusters/${name}/all.yaml`, [app('root', 'clusters/a'), app('web')]]),
    ),
    ['notChecked NotDeployed clusters/b/all.yaml:13'],
  ],
  [
    'a copied file',
    { 'apps/a.yaml': app('web'), 'apps/b.yaml': app('web') },
    ['problem DuplicateObject ops/web apps/b.yaml:1'],
  ],
])('one object in %s', async ([, files, findings]) => {
  expect((await checked({ ...WEB, ...files })).findings).toEqual(findings);
});

test.for<[string, Record<string, string>, string[]]>([
  ['roots with the same children', { 'env/a/root.yaml': 'a web', 'env/b/root.yaml': 'b web' }, ['env/a', 'env/b']],
  ['one root in two files', { 'a.yaml': 'root x', 'b.yaml': 'root y' }, ['a.yaml', 'b.yaml']],
  ['two parents of a child in one folder', { 'a.yaml': 'a web', 'b.yaml': 'b web' }, []],
  ['a root that a parent also deploys', { 'a/root.yaml': 'root web', 'b/web.yaml': 'web' }, []],
  ['a copied folder among many', { 'a/app': 'a', 'b/app': 'a', 'c/app': 'c', 'd/app': 'd' }, []],
])('the clusters of %s', ([, roots, scopes]) => {
  const families = Object.entries(roots).map(([file, keys]) => ({ file, scope: '', keys: keys.split(' ') }));
  expect(furtherScopes(families)).toEqual(scopes);
});

test('the instances of a definition are followed, and checked against their schema', async () => {
  const template = { spec: app('', 'site').spec };
  const schema = { type: 'object', properties: { size: { type: 'integer' } } };
  const crd = { apiGroup: 'example.com', version: 'v1', name: 'Site' };
  const site = (name: string, spec: object): KubeObject =>
    withMetadata(manifest('example.com/v1', 'Site', name, { spec }), { namespace: 'team' });
  const result = await checked({
    'roots.yaml': [app('sites'), app('platform')],
    'platform/site.yaml': manifest('towline.dev/v1alpha1', 'AppDefinition', 'site', {
      spec: { crd, schema, template },
    }),
    'site/all.yaml.njk': toYaml(configMap('site')).replace('name: site', 'name: {{ app.name }}'),
    'sites/good.yaml': site('good', { size: 1 }),
    'sites/bad.yaml': site('bad', { size: 'large' }),
    'by-hand/odd.yaml': site('odd', { sise: 1 }),
    'sites/field.yaml': { ...site('field', {}), sepc: {} },
    'sites/kind.yaml': { ...site('kind', {}), kind: 'Stie' },
    'sites/version.yaml': { ...site('version', {}), apiVersion: 'example.com/v2' },
  });
  expect(result.findings).toEqual([
    'problem Invalid Site team/odd by-hand/odd.yaml:7',
    'problem Invalid Site team/bad sites/bad.yaml:7',
    'problem InvalidSpec Site team/field sites/field.yaml:7',
    'notChecked NeedsCluster ops/sites sites/kind.yaml:1',
    'notChecked NeedsCluster ops/sites sites/version.yaml:1',
  ]);
  expect(result.report.apps).toContainEqual(
    expect.objectContaining({ app: 'Site team/good', parent: 'ops/sites', objects: 1 }),
  );
});

test("a stack's instances are rendered from the checkout, and its examples are not deployed", async () => {
  const instance = manifest('wordpress.example.com/v1alpha1', 'WordpressInstance', 'blog', {
    spec: { host: 'a.example.com', database: { passwordSecret: 'db' } },
  });
  const cwd = await checkoutOf({
    'all/stack.yaml': app('stack', 'stack', { template: [{ stack: {} }] }),
    'root.yaml': app('root', 'all'),
    'all/blog.yaml': instance,
  });
  cpSync(packagePath('examples/wordpress/kustomize'), `${cwd}/stack`, { recursive: true });
  const result = await checkIn(cwd);
  expect([result.findings, labelsOf(result)]).toEqual([
    [],
    ['ops/root', 'ops/root > WordpressInstance ops/blog', 'ops/root > ops/stack'],
  ]);
  expect(result.report.apps.at(-1)?.objects).toBeGreaterThan(3);
});

test('a template that deploys itself under ever new names is stopped', async () => {
  const child = toYaml(app('NAME', 'loop')).replace('NAME', '{{ app.name + "x" }}');
  const result = await checked({ 'root.yaml': app('x', 'loop'), 'loop/app.yaml.njk': child });
  expect(result.findings).toEqual([expect.stringMatching(/^problem LimitExceeded ops\/x{17} loop\/app.yaml.njk/)]);
});

test('files that git ignores are not read, and a link cannot lead outside', async () => {
  const cwd = await checkoutOf(
    { ...WEB, 'app.yaml': app('web'), '.gitignore': 'local*' },
    { 'web/local.yaml': 'kind: [', 'local/app.yaml': app('gone') },
  );
  expect((await checkIn(cwd)).findings).toEqual([]);
  const outside = await checkoutOf({ 'secret.yaml': configMap('outside') });
  symlinkSync(`${outside}/secret.yaml`, `${cwd}/web/link.yaml`);
  const result = await checkIn(cwd, '--base', 'HEAD');
  expect(result.findings).toContainEqual(expect.stringMatching(/^problem InvalidLink ops\/web /));
  expect(result.stdout).not.toContain('"outside"');
});

test('too many Apps are refused before any is rendered', async () => {
  const cwd = await checkoutOf({
    'apps.yaml': Array.from({ length: MAX_APPS + 1 }, (_, index) => app(`a${index}`, 'web')),
  });
  expect(await towline(['check'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`more than ${MAX_APPS} Apps`),
  });
});

test('too many files are refused', async () => {
  const kinds = Array.from({ length: MAX_ENTRIES + 1 }, (_, index): [string, 'file'] => [`${index}`, 'file']);
  const tree = { ...remembering(folderTree('.')), entries: async () => ({ realPath: '', kinds }) };
  await expect(Scan.of(tree, '')).rejects.toThrow(`more than ${MAX_ENTRIES} files`);
});

test('an interruption ends a fetch that hangs, and is no pass', async () => {
  const asked = new EventEmitter();
  const url = await answerWith(() => asked.emit('request'));
  const cwd = await checkoutOf({ 'app.yaml': app('web', '', { fetch: [{ http: { url } }] }) });
  const { child, done } = start(process.execPath, [MAIN, 'check'], { cwd });
  await once(asked, 'request');
  child.kill('SIGINT');
  expect(await done).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('interrupted') });
});

test('an error exits with 2', async () => {
  const cwd = await checkoutOf(WEB);
  const cases: [string[], string][] = [
    [['.'], 'there is no App in'],
    [['absent'], 'cannot read absent'],
    [['.', '--base', 'absent'], 'has no commit "absent"'],
    [['.', '--base', '--output=x'], 'has no commit'],
    [['.', '-o', 'xml', '--repo', REPO], 'xml'],
  ];
  for (const [args, message] of cases) {
    expect(await towline(['check', ...args], { cwd })).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  }
});
