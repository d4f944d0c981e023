import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { listAt, valueAt, type JsonMap } from '../../src/api/json.ts';
import { LABEL } from '../../src/api/marks.ts';
import { parseYamlDocuments, toYaml } from '../../src/api/yaml.ts';
import { installManifests } from '../../src/host/manifests.ts';
import { packagePath } from '../../src/host/package.ts';
import { AGENT_ACCOUNT, issueToken } from '../../src/sandbox/agent-process.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
import { admin, cluster } from '../support/cluster.ts';
import { sigstore } from '../support/cosign/keyless-cases.ts';
import { Repository } from '../support/cosign/repository.ts';
import { startImages } from '../support/images.ts';
import { ISSUER, SUBJECT } from '../support/cosign/sigstore.ts';
import { READY, SHOWS_VALUES, TestDefinition } from '../support/definitions.ts';
import { replayDockerfile } from '../support/dockerfile.ts';
import { eventually } from '../support/eventually.ts';
import { configMap, secret, withMetadata } from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf, start } from '../support/run.ts';
import { archiveOf } from '../support/servers/files.ts';
import { PUBLISHERS } from '../support/servers/publishers.ts';
import { startRegistry } from '../support/servers/registry.ts';
import { openPgpSigner } from '../support/servers/signers.ts';
import { startWebServer } from '../support/servers/web.ts';
import { encrypted, newAgeKey } from '../support/sops.ts';
import { test, type Tenant } from '../support/tenant.ts';
import { onTestFinished } from '../support/test-end.ts';
import { expectWholePage, startUi } from '../support/ui.ts';

const deployment = installManifests().find(({ kind }) => kind === 'Deployment');
const [container] = listAt(deployment, 'spec', 'template', 'spec', 'containers');
/** As OpenShift assigns it: with no entry in /etc/passwd. Only root can start a process as another user. */
const ASSIGNED_USER = process.getuid?.() === 0 ? { uid: 1_000_650_000, gid: 1_000_650_000 } : {};

function openFolder(): string {
  const folder = temporaryFolder();
  chmodSync(folder, 0o777);
  return folder;
}

/** Gives the spec of an App that deploys the ConfigMap `name`. */
type Feature = (tenant: Tenant, name: string) => Promise<JsonMap>;

const fileOf = (name: string): Record<string, string> => ({ 'config/a.yaml': toYaml(configMap(name)) });
const inline = (paths: Record<string, string>): JsonMap => ({ fetch: [{ inline: { paths } }] });

/** What makes the agent load a library or start a tool only when an App needs it. */
const FEATURES: Feature[] = [
  ...Object.values(PUBLISHERS).map((startSource): Feature => async (tenant, name) => {
    const source = await startSource();
    await source.publish(fileOf(name));
    await tenant.create(secret(name, source.secret));
    return { fetch: [source.spec({ name })], template: [{ nunjucks: { paths: ['config'] } }] };
  }),
  ...['draft-07/schema#', 'draft/2019-09/schema', 'draft/2020-12/schema'].map(
    (dialect): Feature =>
      async (_, name) =>
        inline({
          'a.yaml.njk': toYaml(configMap(name)),
          'values.yaml': 'size: 1',
          'values.schema.json': JSON.stringify({ $schema: `http://json-schema.org/${dialect}`, required: ['size'] }),
        }),
  ),
  async (_, name) => ({
    ...inline({
      ...fileOf(name),
      'chart/Chart.yaml': '{apiVersion: v2, name: c, version: 1.0.0}',
      'a.cue': 'package a',
    }),
    template: [
      { nunjucks: { paths: ['config'] } },
      { helmTemplate: { path: 'chart' } },
      { cue: {} },
      { kustomize: {} },
    ],
  }),
  async (_, name) => {
    const web = await startWebServer();
    web.files.set('a.zip', await archiveOf(fileOf(name), 'zip'));
    return { fetch: [{ http: { url: `${web.url}/a.zip` } }] };
  },
  async (tenant, name) => {
    const [signer, repository] = await Promise.all([openPgpSigner(), tenant.repository(name)]);
    await repository.commit(fileOf(name));
    await signer.signTip(repository);
    await tenant.create(secret(name, { key: signer.publicKey }));
    return { fetch: [{ git: { url: repository.url, verification: { publicKeysSecretRef: { name } } } }] };
  },
  async (tenant, name) => {
    const repository = new Repository((await startRegistry()).host, 'shop');
    const digest = await repository.push('1', fileOf(name));
    await repository.setBundles(digest, [await sigstore.bundle(digest)]);
    await tenant.create(secret(name, { 'trusted_root.json': await sigstore.root() }));
    const verification = { identities: [{ issuer: ISSUER, subject: SUBJECT }], trustedRootSecretRef: { name } };
    return { fetch: [{ image: { url: `${repository.name}:1`, verification } }] };
  },
  async (tenant, name) => {
    const [repository, images] = await Promise.all([tenant.repository(name), startImages()]);
    await repository.commit({ 'root/a.yaml.njk': '{{ values.found[0].content }}', 'a.yaml': toYaml(configMap(name)) });
    images.push('build-1');
    const valuesFrom = [
      { files: { match: ['*.yaml'], targetPath: 'found' } },
      { imageTag: { ...images.entry.imageTag, semver: undefined, pattern: '^build-' } },
    ];
    return { fetch: [{ git: { url: repository.url, subPath: 'root' } }], valuesFrom };
  },
  async (tenant, name) => {
    const key = await newAgeKey();
    await tenant.create(secret(name, { key: key.file }));
    return {
      ...inline({ 'a.sops.yaml': await encrypted('a.yaml', toYaml(configMap(name)), [key]) }),
      template: [{ sops: { age: { privateKeysSecretRef: { name } } } }],
    };
  },
  async (_, name) => ({
    ...inline(fileOf(name)),
    deploy: [
      { apply: { healthChecks: [{ apiVersion: 'v1', kind: 'ConfigMap', ready: 'self.data.key.matches("^v")' }] } },
    ],
  }),
];

async function expectFeaturesToWork(tenant: Tenant): Promise<void> {
  const unused = await tenant.repository('unused');
  const receiver = await startWebServer();
  receiver.files.set('hook', '');
  await tenant.create(secret('on-call', { address: `${receiver.url}/hook`, token: 'a-token' }));
  const notifications = [{ type: 'webhook', secretRef: { name: 'on-call' } }];
  for (const [index, feature] of FEATURES.entries()) {
    const name = `feature-${index}`;
    const app = tenant.handle(name, unused, { ...(await feature(tenant, name)), notifications });
    await tenant.create(app.manifest);
    await app.ready();
    await tenant.live(configMap(name));
  }
  await eventually(() => expect(receiver.answers).toContain('200 hook'));

  const definition = new TestDefinition(tenant, await tenant.repository('site'));
  await definition.repository.commit(SHOWS_VALUES);
  await tenant.create(withMetadata(definition.manifest, { labels: { [LABEL.shard]: tenant.namespace } }));
  await definition.is(READY);
  await definition.ready('site', { host: 'example.com' });
}

/** Loading a module loads the libraries that it imports, so this covers features that have no row above. */
async function expectModulesToLoad(folder: string): Promise<void> {
  const modules = readdirSync(join(folder, 'dist'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.js'))
    .map((name) => join(folder, 'dist', name));
  // A module may also fail because it expects a worker thread, a browser or QuickJS.
  const script = `for (const file of process.argv.splice(1)) {
    if (!file.endsWith('cli/main.js')) await import(file).catch((error) => console.log(error.code, error.message));
  }
  console.log('done');
  process.exit();`;
  const output = await outputOf(process.execPath, ['--input-type=module', '--eval', script, ...modules]);
  expect(output).toMatch(/done\n$/);
  expect(output).not.toMatch(/MODULE_NOT_FOUND|ENOENT/);
}

async function expectKubeconfigPluginsToWork(script: string): Promise<void> {
  const { token } = cluster.access;
  const apiVersion = 'client.authentication.k8s.io/v1';
  const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token } });
  const idToken = `e30.${Buffer.from('{"exp":9999999999}').toString('base64url')}.x`;
  for (const user of [
    { exec: { apiVersion, command: 'echo', args: [credential] } },
    // The API server trusts no issuer, so the request is sent with `token`.
    { token, 'auth-provider': { name: 'oidc', config: { 'id-token': idToken } } },
  ]) {
    const config = parseYamlDocuments(kubeconfigOf(cluster.access), 'kubeconfig')[0]?.value;
    Object.assign(listAt(config, 'users')[0] as object, { user });
    const file = join(temporaryFolder(), 'kubeconfig');
    writeFileSync(file, JSON.stringify(config));
    expect(await outputOf(process.execPath, [script, 'get', '-A', '--kubeconfig', file])).toContain('feature-0');
  }
}

function expectOnlyLoadedFilesAndLicences(folder: string): void {
  const files = readdirSync(join(folder, 'node_modules'), { recursive: true, encoding: 'utf8' });
  expect(files.filter((file) => /^(typescript|testcontainers|dockerode|@types)$|\.(map|d\.ts)$/.test(file))).toEqual(
    [],
  );
  const licences = files
    .filter((file) => file.endsWith('/package.json'))
    .map(dirname)
    .flatMap((name) => readdirSync(packagePath(`node_modules/${name}`)).map((file) => join(name, file)))
    .filter((file) => /\/licen[sc]e[^/]*$/i.test(file));
  expect(licences).toContain('openpgp/LICENSE');
  expect(licences.filter((file) => !files.includes(file))).toEqual([]);
}

/** The build copies only code, so what else `src/` holds is read from there at run time. */
function expectDataFiles(folder: string): void {
  const data = readdirSync(packagePath('src'), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.\w+$/.test(name) && !/\.ts$|tsconfig\.json$/.test(name))
    .map((name) => join('src', name));
  expect(data).toContain('src/ui/static/index.html');
  expect(['LICENSE', ...data].filter((path) => !existsSync(join(folder, path)))).toEqual([]);
}

test('every base image is pinned by digest', () => {
  const images = readFileSync(packagePath('Dockerfile'), 'utf8').match(/(?<=^FROM )\S+/gm);
  expect(images?.filter((image) => !/:[\w.-]+@sha256:[0-9a-f]{64}$/.test(image))).toEqual([]);
});

test(
  "the Dockerfile's result, run as any user with the Deployment's arguments, passes its probes and lacks nothing",
  { timeout: 900_000 },
  async ({ newTenant }) => {
    const { root, workDir, settings } = await replayDockerfile();
    chmodSync(root, 0o755);
    expect(settings.USER).toMatch(/^[1-9]\d*:\d+$/);
    expect(listAt(container, 'ports')).toMatchObject([{ containerPort: Number(settings.EXPOSE) }]);
    expect(listAt(container, 'args')).toEqual(expect.arrayContaining(JSON.parse(settings.CMD ?? '') as string[]));
    expectOnlyLoadedFilesAndLicences(join(root, workDir));
    expectDataFiles(join(root, workDir));
    await expectModulesToLoad(join(root, workDir));
    // The other user may not reach the folder in which this Node is installed.
    const node = join(openFolder(), 'node');
    writeFileSync(node, readFileSync(process.execPath), { mode: 0o755 });
    const files = readdirSync(root, { recursive: true });

    const tenant = await newTenant({ shard: true });
    const [mounted, cache] = [join(openFolder(), 'account'), openFolder()];
    mkdirSync(mounted);
    const account = { token: await issueToken(admin, AGENT_ACCOUNT), namespace: AGENT_ACCOUNT.namespace };
    for (const [name, text] of Object.entries({ ...account, 'ca.crt': cluster.access.ca })) {
      writeFileSync(join(mounted, name), text);
    }
    const [command, path = ''] = JSON.parse(settings.ENTRYPOINT ?? '') as string[];
    expect(command).toBe('node');
    const script = join(root, path);
    const outsidePod: Record<string, string> = { ':8080': '127.0.0.1:0', '/cache': cache, loopback: 'example.com' };
    const args = listAt(container, 'args').map((arg) => outsidePod[String(arg)] ?? String(arg));
    const { hostname, port } = new URL(cluster.access.server);
    const agent = start(node, [script, ...args, '--service-account-dir', mounted, '--shard', tenant.namespace], {
      ...ASSIGNED_USER,
      cwd: join(root, workDir),
      env: {
        HOME: undefined,
        // In the pod, only the cache can be written.
        TMPDIR: join(root, 'absent'),
        PATH: join(root, 'usr/local/bin'),
        KUBECONFIG: undefined,
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: port,
      },
    });
    onTestFinished(() => void agent.child.kill('SIGKILL'));
    await eventually(() => expect(agent.output.stderr).toContain('"msg":"leading"'));
    const address = /"address":"([^"]+)"/.exec(agent.output.stderr)?.[1];
    for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
      const url = `http://${address}${String(valueAt(container, probe, 'httpGet', 'path'))}`;
      await eventually(async () => expect((await fetch(url)).status).toBe(200));
    }

    await expectFeaturesToWork(tenant);
    await expectKubeconfigPluginsToWork(script);
    expect(await outputOf(node, [script, 'install', '--dry-run'])).toContain('kind: Deployment');
    await expectWholePage((await startUi(node, [script, 'ui', '--kubeconfig', cluster.kubeconfig])).url);

    agent.child.kill('SIGTERM');
    expect((await agent.done).code).toBe(0);
    expect(readdirSync(root, { recursive: true })).toEqual(files);
  },
);
