import { cp, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { App } from '../../src/api/app.ts';
import { listAt, textAt, valueAt, type JsonMap } from '../../src/api/json.ts';
import { ownerLabels } from '../../src/api/marks.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { parseYamlDocuments } from '../../src/api/yaml.ts';
import { packagePath } from '../../src/host/package.ts';
import { APPS, CRDS, DEFINITIONS } from '../../src/kube/resources.ts';
import { admin, cluster, kubectl } from '../support/cluster.ts';
import { towline, towlineOutput } from '../support/commands.ts';
import { eventually } from '../support/eventually.ts';
import { manifest, withMetadata } from '../support/manifests.ts';
import { Objects } from '../support/objects.ts';
import { outputOf } from '../support/run.ts';
import { startRegistry } from '../support/servers/registry.ts';
import { test } from '../support/tenant.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN, shellBlocksOf, toolEnvironment, towlineOnTerminal } from '../support/towline.ts';

const NAME = 'wordpressinstances.wordpress.example.com';
const env = { ...toolEnvironment(), KUBECONFIG: cluster.kubeconfig };
const named = (apiVersion: string, kind: string) => (name: string) => manifest(apiVersion, kind, name, {});
const [secret, claim] = [named('v1', 'Secret'), named('v1', 'PersistentVolumeClaim')];
const [deployment, job] = [named('apps/v1', 'Deployment'), named('batch/v1', 'Job')];

async function newFolder(): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), 'towline-test-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  return dir;
}

/** The cluster has no provisioner. */
async function provideVolumes(objects: Objects, instance: string): Promise<void> {
  for (const name of [`${instance}-site`, `${instance}-database`]) {
    const { namespace } = objects;
    const size = { capacity: { storage: '9Gi' }, accessModes: ['ReadWriteOnce'] };
    const spec = { ...size, claimRef: { namespace, name }, csi: { driver: 'none.example.com', volumeHandle: name } };
    await objects.create(manifest('v1', 'PersistentVolume', `${namespace}-${name}`, { spec }));
  }
}

/** `towline render` gives each of the instance's objects as it is in the cluster. */
async function expectRenderToBeLive(stack: string, instance: KubeObject, { namespace }: Objects): Promise<void> {
  const input = JSON.stringify(withMetadata(instance, { namespace }));
  const rendered = await towlineOutput(['render', stack, '-f', '-', '-o', 'json'], { input });
  // Hooks have not run yet, and a Secret's password is made up anew.
  const items = listAt(JSON.parse(rendered), 'items').filter(
    (item) => !/^(Job|Secret)$/.test(textAt(item, 'kind') ?? ''),
  );
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const live: unknown = JSON.parse(await kubectl(['get', '-n', namespace, '-f', '-', '-o', 'json'], { input: list }));
  expect(items.length).toBeGreaterThan(4);
  expect(live).toMatchObject({ items });
}

test("the guide takes the Helm variant from a chart, through a registry, to a tenant's site and away again", async () => {
  const [cwd, registry] = await Promise.all([newFolder(), startRegistry()]);
  await symlink(packagePath('examples'), join(cwd, 'examples'));
  const blocks = shellBlocksOf('docs/stacks.md').map((code) => code.replaceAll('registry.example.com', registry.host));
  const next = (): Promise<string> =>
    outputOf('sh', ['-ec', `towline() { node "$MAIN" "$@"; }\n${blocks.shift() ?? 'false'}`], {
      cwd,
      env: { ...env, MAIN, DOCKER_CONFIG: cwd, KUBECACHEDIR: join(cwd, 'cache') },
    });
  const tenant = new Objects(admin, 'marketing');

  expect(await next()).toMatch(/stack\.tgz sha256:/);
  const [, digest] = /:1\.0\.0@(sha256:\w+)$/m.exec(await next()) ?? [];
  expect(await next()).toContain('App wordpress-platform/wordpress is Ready');
  const page = (await readFile(packagePath('docs/stacks.md'), 'utf8')).replaceAll(
    'registry.example.com',
    registry.host,
  );
  const [shown] = parseYamlDocuments(/^```yaml\n(.*?)^```$/ms.exec(page)?.[1] ?? '', 'stacks.md');
  const app = await admin.get<App>(APPS, { namespace: 'wordpress-platform', name: 'wordpress' });
  expect(app).toMatchObject(shown?.value as JsonMap);
  expect(valueAt(await admin.get(DEFINITIONS, { name: NAME }), 'spec', 'template', 'spec', 'fetch')).toEqual([
    { image: { url: `oci://${registry.host}/wordpress@${digest}` } },
  ]);

  await provideVolumes(tenant, 'news');
  // The API server publishes a schema some time after it serves the kind.
  await eventually(() => kubectl(['explain', 'wordpressinstance'], { env: { KUBECACHEDIR: join(cwd, 'cache') } }));
  expect(await next()).toContain('The version of WordPress. Default: "6.8".');
  const { data: password } = await tenant.live(secret('news-database'));
  expect(await tenant.present(job('news-check'))).toEqual([]);
  const news = await tenant.live(manifest('wordpress.example.com/v1alpha1', 'WordpressInstance', 'news'));
  await expectRenderToBeLive(join(cwd, 'wordpress'), news, tenant);
  await next();
  await eventually(async () =>
    expect(await kubectl(['get', '-n', 'marketing', 'wp'])).toContain('http://press.example.com'),
  );
  expect(valueAt(await tenant.live(job('news-check')), 'status', 'succeeded')).toBe(1);
  expect((await tenant.live(secret('news-database'))).data).toEqual(password);

  expect(await next()).toBe('WordpressInstance marketing/news deleted\nApp wordpress-platform/wordpress deleted\n');
  expect(
    await tenant.present(secret('news-database'), claim('news-site'), deployment('news-site'), job('news-check')),
  ).toEqual([]);
  expect(await admin.get(DEFINITIONS, { name: NAME })).toBeUndefined();
  await eventually(async () => (await admin.get(CRDS, { name: NAME })) === undefined);
  expect(blocks).toEqual([]);
});

test('the kustomize variant follows git, for two instances in one namespace, until it is uninstalled', async ({
  tenant,
}) => {
  const dir = await newFolder();
  const stack = (...args: string[]): ReturnType<typeof towline> => towline(['stack', ...args], { cwd: dir, env });
  const here = ['-n', tenant.namespace];
  await stack('init', '--engine', 'kustomize', '--kind', 'WordpressInstance', '--group', 'wordpress.example.com');
  expect(await stack('install', '.', '--name', 'wordpress', '--service-account', 'deployer', ...here)).toMatchObject({
    code: 0,
  });

  await writeFile(join(dir, 'NOTES.txt'), 'A new file');
  const preview = await towline(['diff', 'wordpress', '.', ...here], { cwd: dir, env });
  expect(preview).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/\+ +NOTES.txt: .*instances are rendered again/s),
  });

  await cp(packagePath('examples/wordpress/kustomize'), dir, { recursive: true });
  const read = async (path: string): Promise<[string, string]> => [
    `wordpress/${path}`,
    await readFile(join(dir, path), 'utf8'),
  ];
  const paths = ['stack.yaml', 'crds/wordpressinstance.yaml', 'check/job.yaml', 'check/kustomization.yaml'];
  paths.push(...['kustomization', 'site', 'database'].map((name) => `wordpress/${name}.yaml`));
  const files = Object.fromEntries(await Promise.all(paths.map(read)));
  const app = await tenant.handle('wordpress', await tenant.repository('stacks')).push(files);
  const install = ['install', app.repository.url, '--path', 'wordpress', ...here];
  expect((await stack(...install)).stderr).toContain('exists. Add --upgrade');
  expect(await stack(...install, '--upgrade')).toMatchObject({ code: 0 });
  await (await app.change({ syncPeriod: '1s' })).ready();

  const site = (name: string, more: JsonMap = {}): KubeObject => {
    const spec = { host: `${name}.example.com`, database: { passwordSecret: 'login' }, ...more };
    return manifest('wordpress.example.com/v1alpha1', 'WordpressInstance', name, { spec });
  };
  for (const instance of [site('a'), site('b', { version: '6.8' })]) {
    await provideVolumes(tenant, instance.metadata.name);
    await tenant.create(instance);
  }
  await kubectl(['wait', ...here, '--for=condition=Ready', 'wp/a', 'wp/b', '--timeout=2m']);
  const containerOf = async (name: string): Promise<unknown> =>
    valueAt(await tenant.live(deployment(name)), 'spec', 'template', 'spec', 'containers', '0');
  expect(valueAt(await containerOf('b-site'), 'env', '0', 'value')).toBe('b-database');
  await expectRenderToBeLive(dir, site('b', { version: '6.8' }), tenant);
  expect(await stack('build')).toMatchObject({ code: 0 });

  const pin = async (): Promise<unknown> =>
    valueAt(await admin.get(DEFINITIONS, { name: NAME }), 'spec', 'template', 'spec', 'fetch', '0', 'git', 'ref');
  const installed = app.revision;
  await app.barrier();
  expect(await pin()).toBe(installed);
  const crd = 'wordpress/crds/wordpressinstance.yaml';
  await app.push({ [crd]: files[crd]?.replace('default: "6.8"', 'default: "6.7"') ?? '' });
  await eventually(async () => expect(valueAt(await tenant.get(job('a-check')), 'status', 'succeeded')).toBe(1));
  expect(await pin()).toBe(app.revision);
  const images = [await containerOf('a-site'), await containerOf('b-site')].map((one) => textAt(one, 'image'));
  expect(images).toEqual(['wordpress:6.7-apache', 'wordpress:6.8-apache']);

  const template = { spec: { serviceAccountName: 'deployer', fetch: [{ inline: {} }] } };
  const labels = ownerLabels({ namespace: tenant.namespace, name: 'wordpress' });
  const lookalike = {
    apiVersion: DEFINITIONS.apiVersion,
    kind: DEFINITIONS.kind,
    metadata: { name: tenant.namespace, labels },
    spec: { template },
  };
  await admin.create(DEFINITIONS, lookalike);
  onTestFinished(async () => {
    await admin.delete(DEFINITIONS, lookalike.metadata);
  });
  const refused = await stack('uninstall', 'wordpress', ...here);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/WordpressInstance \S+\/b\n.*Add --yes/s) });
  const answer = (input: string): ReturnType<typeof towline> =>
    towlineOnTerminal(['stack', 'uninstall', 'wordpress', ...here], { env, input });
  expect(await answer('n\n')).toMatchObject({ code: 1, stdout: expect.stringContaining('did not answer yes') });
  expect(await tenant.present(site('a'), site('b'), app.manifest)).toHaveLength(3);
  expect(await answer('y\n')).toMatchObject({ code: 0 });
  expect(await tenant.present(deployment('a-site'), claim('b-database'), app.manifest, lookalike)).toEqual([
    tenant.namespace,
  ]);
});
