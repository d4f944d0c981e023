import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text as bodyOf } from 'node:stream/consumers';
import { expect } from 'vitest';
import { APP_API_VERSION } from '../../../src/api/app.ts';
import { textAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import type { Detail } from '../../../src/api/view.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { flatten } from '../../../src/client/view/tree.ts';
import { APPS, EVENTS } from '../../../src/kube/resources.ts';
import { issueToken } from '../../../src/sandbox/agent-process.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { openPage, shows as pageShows } from '../../support/browser.ts';
import { onlyIf, RANDOM } from '../../support/charts.ts';
import { admin, cluster, sharedAgentLog } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { appBehind, conditionOn, failing, schemaOf, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { startLogNode } from '../../support/kubelet.ts';
import {
  annotated,
  configMap,
  deployment,
  job,
  manifest,
  podSpec,
  role,
  secret,
  withMetadata,
} from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { outputOf } from '../../support/run.ts';
import { ChartRepository } from '../../support/servers/charts.ts';
import { REGISTRY_LOGIN, startRegistry } from '../../support/servers/registry.ts';
import { answerWith, basic, startWebServer } from '../../support/servers/web.ts';
import { encrypted, newAgeKey } from '../../support/sops.ts';
import { pendingOn } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { commitAll, git, MAIN } from '../../support/towline.ts';
import { startUi } from '../../support/ui.ts';
import { readerOf } from '../../support/user.ts';
import { canary, leaksIn, shows } from './canaries.ts';
import { commandsWithFormats, firstMessage, metrics, unpackedRenders } from './outputs.ts';

/** Deployed as Secrets beside the App. */
const DEPLOYED = ['values', 'inline', 'sops', 'data', 'stringData', 'rotated'] as const;
/** Sent to a host, and never deployed. */
const CREDENTIALS = ['git', 'http', 'chart', 'urlPassword', 'urlUser', 'urlQuery', 'address', 'notification'] as const;
const OTHERS = [
  'mounted',
  'lookedUp',
  'chartValues',
  'platform',
  'kubeconfig',
  'otherNamespace',
  'otherCluster',
] as const;
type Name = (typeof DEPLOYED | typeof CREDENTIALS | typeof OTHERS)[number];
const C = Object.fromEntries([...DEPLOYED, ...CREDENTIALS, ...OTHERS].map((name) => [name, canary(name)])) as Record<
  Name,
  string
>;

/** What a careless program prints of the Secrets that it was given. */
const CHATTER = [
  [...DEPLOYED, 'mounted' as const].map((name) => C[name]).join(' '),
  btoa(`user:${C.values}`),
  Buffer.from(C.mounted).toString('hex'),
  `${C.sops.slice(0, 7)}...`,
].join(' ');
const MASKED_CHATTER = `${'[redacted] '.repeat(9)}[redacted]...`;
const USES_MOUNTED = { volumes: [{ name: 'mounted', secret: { secretName: 'mounted' } }] };
const ENGINE = '{{ values.password }}';

function login(name: string, password: string): KubeObject {
  return secret(name, { username: 'ci', password });
}

function withLogin(url: string, userInfo: string): string {
  return url.replace('://', `://${userInfo}@`);
}

/** One file of a repository, with these objects. */
function yaml(...objects: KubeObject[]): string {
  return objects.map(toYaml).join('---\n');
}

function secretsInGit(password: string): string {
  return yaml(manifest('v1', 'Secret', 'git', { data: { data: btoa(C.data) }, stringData: { password } }));
}

async function expectArrived(place: Tenant, name: string, ...secrets: string[]): Promise<void> {
  const { data } = await place.live(secret(name));
  expect(Object.values(data ?? {}).map((value) => atob(value as string))).toEqual(expect.arrayContaining(secrets));
}

async function appOfSources(tenant: Tenant, name: string, spec: JsonMap): Promise<TestApp> {
  const app = tenant.handle(name, await tenant.repository(name), { syncPeriod: '1h', ...spec });
  // As kubectl apply leaves it.
  const copy = JSON.stringify(app.manifest).replaceAll('&', '\\u0026');
  await tenant.create(annotated(app.manifest, { 'kubectl.kubernetes.io/last-applied-configuration': copy }));
  return app;
}

/** An App of git, inline and HTTP sources, SOPS files and values, which then fails in each way that quotes them. */
async function deployShop(tenant: Tenant, away: Tenant, receiver: string): Promise<TestApp> {
  const credentials = { username: 'ci', password: C.git };
  const repository = await tenant.git.createRepository('team/shop', { credentials });
  const [key, web] = await Promise.all([newAgeKey(), startWebServer(basic('ci', C.urlPassword))]);
  web.files.set(`web.yaml?v=1&k=${C.urlQuery}`, yaml(configMap('web')));
  for (const object of [
    login('login', C.git),
    secret('values', { 'values.yaml': `password: ${C.values}` }),
    secret('files', { 'inline.yaml': yaml(secret('inline', { key: C.inline })) }),
    secret('age', { key: key.file }),
    secret('mounted', { key: C.mounted }),
    secret('receiver', { address: `${receiver}/${C.address}`, token: C.notification }),
  ]) {
    await tenant.create(object);
  }
  const app = tenant.handle('shop', repository, {
    fetch: [
      { git: { url: repository.url, secretRef: { name: 'login' } } },
      { inline: { pathsFrom: [{ secretRef: { name: 'files' } }] } },
      { http: { url: `${withLogin(web.url, `ci:${C.urlPassword}`)}/web.yaml?v=1&k=${C.urlQuery}` } },
    ],
    template: [{ sops: { age: { privateKeysSecretRef: { name: 'age' } } } }, { nunjucks: {} }],
    valuesFrom: [{ secretRef: { name: 'values' } }],
    notifications: ['webhook', 'slack', 'github', 'gitlab'].map((type) => ({ type, secretRef: { name: 'receiver' } })),
  });
  // The revision of several sources is no commit, so each wait is for the message instead.
  const push = (files: Record<string, string | null>): Promise<string> => repository.commit(files);
  const says = (pattern: RegExp | string): Promise<unknown> =>
    app.until((status) => expect(JSON.stringify(status)).toMatch(pattern));
  const plan = annotated(job('backup', 'crash', failingPod(tenant)), { 'towline.dev/plan': 'backup' });
  await push({
    'secrets.yaml': secretsInGit(C.rotated),
    'values.yaml.njk': yaml(secret('rendered', { key: ENGINE }), configMap('copy', { key: ENGINE })),
    'encrypted.sops.yaml': await encrypted('encrypted.sops.yaml', yaml(secret('sops', { key: C.sops })), [key]),
    'away.yaml': yaml(withMetadata(secret('away', { key: C.otherNamespace }), { namespace: away.namespace })),
    'pod.yaml': yaml(
      manifest('v1', 'Pod', 'pod', { spec: { ...podSpec(), ...USES_MOUNTED, nodeName: tenant.namespace } }),
      plan,
    ),
  });
  await tenant.create(
    annotated(app.manifest, { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(app.manifest) }),
  );
  await app.ready();
  await expectArrived(tenant, 'git', C.data, C.rotated);
  await expectArrived(tenant, 'rendered', C.values);
  await expectArrived(tenant, 'inline', C.inline);
  await expectArrived(tenant, 'sops', C.sops);
  await expectArrived(away, 'away', C.otherNamespace);
  await tenant.live(configMap('web'));

  await tenant.patch(secret('git'), { stringData: { password: C.values } });
  await tenant.patch(configMap('copy'), { data: { key: C.sops } });
  await app.event(/Drift.*Secret \S+\/git/);
  await app.event(/Drift.*ConfigMap \S+\/copy/);

  await push({ 'fault.yaml.njk': yaml(withMetadata(configMap('refused'), { labels: { key: `${ENGINE}!` } })) });
  await says(/Invalid value: \\"\[redacted\]!/);
  await push({ 'fault.yaml.njk': `{% include values.password %}` });
  await says(/render: [^"]*\[redacted\]/);
  const hook = annotated(job('migrate', 'crash', failingPod(tenant)), { 'helm.sh/hook': 'pre-upgrade' });
  // The hook runs before the Secret changes, so its log has the old password and the new.
  await push({ 'fault.yaml.njk': yaml(hook), 'secrets.yaml': secretsInGit(C.stringData) });
  await says(`Its log ends:\\n${MASKED_CHATTER}`);
  await push({ 'fault.yaml.njk': yaml(deployment('web', `${ENGINE}/app:missing`)) });
  await says(/failed to pull and unpack image \\"example.com\/app:\[redacted\]/);
  await expectArrived(tenant, 'git', C.stringData);

  const pod = await tenant.live(manifest('v1', 'Pod', 'pod'));
  const status = { phase: 'Failed', reason: 'StartError', message: `invalid variable ${C.mounted} ${C.sops}` };
  await tenant.patch(pod, { status }, 'test', 'status');
  await says('StartError: invalid variable [redacted] [redacted]');
  await postEvent(tenant, pod, CHATTER);
  return app;
}

function failingPod({ namespace }: Tenant): JsonMap {
  return { template: { spec: { ...podSpec('crash'), ...USES_MOUNTED, restartPolicy: 'Never', nodeName: namespace } } };
}

async function postEvent(tenant: Tenant, { apiVersion, kind, metadata }: KubeObject, message: string): Promise<void> {
  const involvedObject = { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
  const content = { involvedObject, type: 'Warning', reason: 'Unhealthy', message };
  await tenant.create(manifest('v1', 'Event', `planted-${metadata.name}`, content));
}

/** A chart that generates one secret and looks up another, and then fails with both. Gives the generated one. */
async function deployChart(tenant: Tenant): Promise<string> {
  const lookUp = (name: string): string => `(lookup "v1" "Secret" .Release.Namespace "${name}").data.key`;
  const templates = [
    JSON.stringify(secret('generated', { key: RANDOM, values: '{{ .Values.password }}' })),
    `{apiVersion: v1, kind: Secret, metadata: {name: found}, data: {key: {{ ${lookUp('existing')} }} }}`,
    onlyIf(
      '.Values.fails',
      `{{ $found := ${lookUp('existing')} | b64dec }}
      {{ fail (printf "%s %x %v %s" $found $found (upper .Values.password) ${lookUp('generated')}) }}`,
    ),
  ];
  const charts = await ChartRepository.start(basic('ci', C.chart));
  await charts.publish('chart', '1.0.0', { 'templates/all.yaml': templates.join('\n---\n') });
  await tenant.create(login('charts', C.chart));
  await tenant.create(secret('existing', { key: C.lookedUp }));
  await tenant.create(secret('chart-values', { password: C.chartValues }));
  const app = await appOfSources(tenant, 'chart', {
    fetch: [{ helmChart: { name: 'chart', repository: { url: charts.url, secretRef: { name: 'charts' } } } }],
    valuesFrom: [{ secretRef: { name: 'chart-values', key: 'password', targetPath: 'password' } }],
  });
  await app.ready();
  await expectArrived(tenant, 'found', C.lookedUp);
  await expectArrived(tenant, 'generated', C.chartValues);
  const generated = await tenant.live(secret('generated'));
  await app.change({ values: { fails: true } });
  await app.describes(/\[redacted\] \[redacted\] \[redacted\] \[redacted\]/);
  return atob(textAt(generated, 'data', 'key') ?? '');
}

/** An App from a private registry that deploys through a kubeconfig. Gives the kubeconfig's token. */
async function deployRemote(tenant: Tenant, away: Tenant): Promise<string> {
  const [registry, token] = await Promise.all([startRegistry({ auth: 'basic' }), issueToken(admin, away.deployer)]);
  await registry.push('remote:1', { 'app.yaml': yaml(secret('remote', { key: C.otherCluster })) });
  await tenant.create(secret('pull', { '.dockerconfigjson': registry.dockerConfig }));
  await tenant.create(secret('kubeconfig', { value: kubeconfigOf({ ...cluster.access, token }) }));
  const app = await appOfSources(tenant, 'remote', {
    fetch: [{ image: { url: `${registry.host}/remote:1`, secretRef: { name: 'pull' } } }],
    serviceAccountName: undefined,
    cluster: { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: away.namespace },
  });
  await app.ready();
  await expectArrived(away, 'remote', C.otherCluster);
  await tenant.patch(secret('kubeconfig'), { stringData: { value: `users: [{user: {token: ${C.kubeconfig}}]` } });
  await app.failed('InvalidKubeconfig', 'any');
  return token;
}

/** Sources whose host refuses, and repeats what it was sent. */
async function fetchFromEchoingHost(tenant: Tenant): Promise<void> {
  let heard = '';
  const host = await answerWith(({ url, headers: { authorization = '' } }, response) => {
    const message = `${atob(authorization.replace('Basic ', ''))} ${authorization} ${url?.split('=').at(-1)}`;
    heard += message;
    // A git URL's user with no password is sent only once the host has asked for a login.
    response.writeHead(authorization ? 400 : 401, { 'content-type': 'text/plain' }).end(message);
  });
  await tenant.create(login('http', C.http));
  const sources = {
    'echo-git': { git: { url: `${withLogin(host, C.urlUser)}/shop.git` } },
    'echo-http': { http: { url: `${host}/a.yaml?k=${C.urlQuery}`, secretRef: { name: 'http' } } },
  };
  for (const [name, source] of Object.entries(sources)) {
    await (await appOfSources(tenant, name, { fetch: [source] })).describes(/400/);
  }
  for (const name of ['urlUser', 'http', 'urlQuery'] as const) expect(heard).toContain(C[name]);
}

/** A definition with a secret of the platform, and an instance of another tenant that works and then fails. */
async function deployInstance(platform: Tenant, tenant: Tenant): Promise<[KubeObject, KubeObject]> {
  await platform.create(secret('platform', { 'values.yaml': `password: ${C.platform}` }));
  const map = withMetadata(configMap('site', { key: ENGINE }), { labels: { host: `{{ values.host }}${ENGINE}` } });
  const repository = await platform.repository('instances');
  await repository.commit({ 'map.yaml.njk': yaml(map) });
  const definition = await TestDefinition.served(
    platform,
    { 'unused.txt': '' },
    {
      appNamespace: platform.namespace,
      schema: schemaOf({}),
      app: {
        fetch: [{ git: { url: withLogin(repository.url, `ci:${C.urlPassword}`) } }],
        valuesFrom: [{ secretRef: { name: 'platform' } }],
        syncPeriod: '1h',
      },
      statusFields: [{ name: 'url', kind: 'ConfigMap', expression: 'self.data.key' }],
    },
  );
  const instance = await definition.ready('blog', { host: 'a' }, tenant.namespace);
  expect((await tenant.live(map)).data).toEqual({ key: C.platform });
  await eventually(async () => expect((await tenant.live(instance)).status).toMatchObject({ url: '[redacted]' }));
  await tenant.patch(instance, { spec: { host: '!' } });
  await conditionOn(tenant, instance, failing('InvalidObject'));
  expect(JSON.stringify((await platform.live(appBehind(instance))).status)).toContain('![redacted]');
  return [instance, definition.manifest];
}

/** A checkout whose change rotates a Secret, uses another's value in an image and a role, and fails with it. */
async function writeCheckout(dir: string, url: string): Promise<void> {
  const write = (path: string, text: string): void => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  };
  const apps = ['good', 'bad'].map((subPath) => {
    const spec = { fetch: [{ git: { url, subPath } }], valuesFrom: [{ secretRef: { name: 'values' } }] };
    return manifest(APP_API_VERSION, 'App', subPath, { spec: { serviceAccountName: 'deployer', ...spec } });
  });
  write('apps.yaml', yaml(...apps, secret('values', { 'values.yaml': `password: ${C.values}` })));
  write('good/secret.yaml.njk', secretsInGit(C.rotated));
  write('bad/fault.yaml.njk', '{% include values.password %}');
  await commitAll(dir);
  await git(dir, 'remote', 'add', 'origin', url);
  write('good/secret.yaml.njk', secretsInGit(C.stringData));
  write('good/web.yaml.njk', yaml(deployment('web', ENGINE), role('web', [{ resources: [ENGINE], verbs: ['get'] }])));
}

/** For each command, what runs it with the flags of one format. */
type Runs = Record<string, (format: string[]) => Promise<unknown>>;

test('no output shows a secret of any input', { timeout: 400_000 }, async ({ tenant, newTenant }) => {
  const away = await newTenant();
  const outputs = new Map<string, string>();
  const record = (output: string, text: unknown): string => {
    const added = typeof text === 'string' ? text : JSON.stringify(text);
    outputs.set(output, `${outputs.get(output) ?? ''}\n${added}`);
    return added;
  };
  let credentialsSent = '';
  const receiver = await answerWith((request, response) => {
    credentialsSent += `${request.url} ${request.headers.authorization}\n`;
    void bodyOf(request).then((body) => response.writeHead(400).end(credentialsSent + record('notifications', body)));
  });
  onTestFinished(await startLogNode(tenant, CHATTER));
  const [shop, generated, token, [instance, definition], gated] = await Promise.all([
    deployShop(tenant, away, receiver),
    deployChart(tenant),
    deployRemote(tenant, away),
    deployInstance(tenant, away),
    tenant.app([configMap('gated')], { name: 'gated', approval: 'manual' }),
    fetchFromEchoingHost(tenant),
  ]);
  const site = `site.${tenant.group}/blog`;
  const viewer = await readerOf(tenant, 'apps', 'events', 'pods', 'deployments', 'replicasets', 'configmaps');

  const cwd = temporaryFolder();
  const inputs = await Promise.all(['login', 'values', 'files', 'age'].map((name) => tenant.live(secret(name))));
  writeFileSync(join(cwd, 'shop.yaml'), yaml(shop.manifest, ...inputs));
  const privateUrl = withLogin(shop.repository.url, `ci:${C.git}`);
  const spec = {
    source: { repoURL: privateUrl, path: '.' },
    destination: { server: 'https://kubernetes.default.svc' },
  };
  writeFileSync(join(cwd, 'argo.yaml'), yaml(manifest('argoproj.io/v1alpha1', 'Application', 'old', { spec })));
  const quoting = manifest('example.com/v1', 'Widget', 'w', { status: { error: `${C.data} at ${privateUrl}` } });
  writeFileSync(join(cwd, 'saved.yaml'), yaml(secret('quoted', { key: C.data }), quoting));
  await writeCheckout(join(cwd, 'checkout'), privateUrl);
  const KUBECONFIG = join(cwd, 'kubeconfig');
  writeFileSync(
    KUBECONFIG,
    kubeconfigOf(cluster.access).replace('namespace: default', `namespace: ${tenant.namespace}`),
  );

  /** `expected` shows that the command got as far as the secrets, and that they were masked. */
  const run = async (line: string, format: string[], expected: RegExp | string, as = KUBECONFIG): Promise<void> => {
    const args = [...line.split(' '), ...format];
    const { stdout, stderr } = await towline(args, { cwd, env: { KUBECONFIG: as } });
    const output = `towline ${args.join(' ').replace(privateUrl, 'URL')}${as === viewer ? ', as a viewer' : ''}`;
    expect.soft(record(output, stdout + stderr), output).toMatch(expected);
  };
  const MASK = '[redacted]';
  const runs: Runs = {
    async get(format) {
      await run('get', format, format[1] === 'name' ? 'app/shop' : MASK);
      await run('get definitions', format, tenant.namespace);
      await run(`get instances -n ${away.namespace}`, format, 'blog');
    },
    async status(format) {
      await run('status shop --events 100', format, MASKED_CHATTER);
      await run('status shop --events 100', format, 'may quote a Secret', viewer);
      // Each format is made from the same data.
      if (format[1] !== 'json') return;
      for (const name of ['chart', 'echo-git', `${site} -n ${away.namespace}`])
        await run(`status ${name}`, format, MASK);
      await run('status remote', format, 'InvalidKubeconfig');
    },
    async logs(format) {
      await run('logs shop --allow-unmasked', format, MASKED_CHATTER);
      await run('logs shop', format, 'which you may not read', viewer);
    },
    async history(format) {
      await run('history shop 1 --diff', format, MASK);
      if (format[1] === 'markdown') return;
      await run('history shop', format, 'HookFailed');
      await run('history shop 1', format, MASK);
      if (format[1] !== 'json') return;
      for (const name of ['chart 1', 'remote 1']) await run(`history ${name}`, format, MASK);
    },
    async diff(format) {
      const [first] = (await shop.get()).status?.history?.at(-1)?.revision.split(',') ?? [];
      await run(`diff shop --ref ${first}`, format, MASK);
      if (format[1] === 'json') await run(`diff -f shop.yaml --from ${first} --to main`, format, MASK);
    },
    render: (format) => run('render -f shop.yaml --redact', format, MASK),
    health: (format) => run('health -f saved.yaml', format, MASK),
    check: (format) => run('check checkout --base HEAD', format, MASK),
    bootstrap: (format) => run('bootstrap checkout --path prod --no-install', format, shop.repository.url),
    async migrate(format) {
      if (format[1] !== 'text') await run('migrate -f argo.yaml', format, MASK);
      if (format[1] === 'yaml') return;
      await run('migrate . --out migrated', format, 'needs-edit');
      expect(record('the migrated tree', await outputOf('grep', ['-rh', '', 'migrated'], { cwd }))).toContain(MASK);
    },
    create: (format) => run(`create ${privateUrl} --service-account deployer`, format, 'contains credentials'),
    'stack install': (format) => run(`stack install ${privateUrl} --export`, format, 'contains credentials'),
    'stack uninstall': (format) => run('stack uninstall shop', format, 'stack'),
    async delete(format) {
      await run('delete shop --dry-run', format, /goes +Secret/);
      await run('delete shop --dry-run', format, 'unknown', viewer);
      await run('delete remote --dry-run', format, 'kubeconfig');
    },
    sync: (format) => run('sync chart', format, MASK),
    pause: (format) => run('pause echo-http', format, format.length > 0 ? MASK : 'paused'),
    resume: (format) => run('resume echo-git', format, format.length > 0 ? MASK : 'resumed'),
    async approve(format) {
      const refused = withMetadata(secret('gated', { key: C.data }), { labels: { [C.data]: `${format.join('')}!` } });
      await pendingOn(await gated.push([refused]), 'AwaitingApproval');
      await run('approve gated --dry-run', [], MASK);
      await run('approve gated', format, /Approved.*Invalid value/s);
    },
    async promote(format) {
      const { repository } = gated;
      const name = `promoted${format[1] ?? ''}`;
      const stage = { fetch: [{ git: { url: repository.url } }], promotion: { from: [{ name: 'gated' }] } };
      // The newest commit of that repository is the one that the API server refused above.
      await tenant.create(tenant.handle(name, repository, stage).manifest);
      await run(`promote ${name}`, format, /Invalid value.*\[redacted\]/s);
    },
    async rollback(format) {
      await run('rollback shop 1 --timeout 5s', format, /hold|rolled back|rollback/);
      await expectArrived(tenant, 'git', C.rotated);
    },
    run: (format) => run('run shop backup', format, MASK),
    __complete: (format) => run('__complete status s', format, /shop|^$/),
    async ui() {
      const { url, output } = await startUi(process.execPath, [MAIN, 'ui', '-n', tenant.namespace], {
        env: { KUBECONFIG },
      });
      const page = await openPage(`${url}#/apps/${tenant.namespace}/shop`);
      await pageShows(page.getByRole('main'), MASKED_CHATTER);
      await page.getByRole('region', { name: 'History' }).locator('summary', { hasText: '#1' }).last().press('Enter');
      await pageShows(page.getByRole('region', { name: 'History' }), `key: "${MASK}"`);
      record('the page', await page.content());
      const apps = await admin.list(APPS, { namespace: tenant.namespace });
      const queries = apps.map(({ metadata: { name } }) => `namespace=${tenant.namespace}&name=${name}`);
      for (const feed of ['apps', 'catalogue', ...queries.map((query) => `app?kind=App.towline.dev&${query}`)]) {
        expect(record(`live/${feed}`, await firstMessage(`${url}live/${feed}`))).toContain('"data"');
      }
      for (const changes of queries.flatMap((query) => [1, 2, 3, 4].map((number) => `${query}&number=${number}`))) {
        record(`changes?${changes}`, await (await fetch(`${url}changes?${changes}`)).text());
      }
      const { stdout } = await towline(['status', 'shop', '-o', 'json'], { env: { KUBECONFIG } });
      for (const { kind, name } of flatten((JSON.parse(stdout) as Detail).objects)) {
        const query = `kind=App.towline.dev&namespace=${tenant.namespace}&name=shop&object=${kind}/${name}`;
        expect(record('a manifest', await firstMessage(`${url}live/object?${query}&tab=manifest`))).toContain('"rows"');
        record('the logs of the page', await firstMessage(`${url}logs?${query}&previous&unmasked`));
      }
      record('towline ui', output);
    },
    agent: async () => expect(record('the log', sharedAgentLog())).toContain(MASKED_CHATTER),
  };
  /** These read no App and no Secret, but for `dev`, which prints the status and serves the page of `ui`. */
  const withoutSecrets = [
    'dev',
    'install',
    'completion',
    'stack init',
    'stack crd init',
    'stack build',
    'stack publish',
  ];
  const commands = new Map(commandsWithFormats());
  expect([...commands.keys()].sort()).toEqual([...Object.keys(runs), ...withoutSecrets].sort());
  for (const [name, runIn] of Object.entries(runs)) for (const format of commands.get(name) ?? []) await runIn(format);

  expect(
    record(
      'status',
      tenant.seen.map(({ status }) => status),
    ),
  ).toContain(MASKED_CHATTER);
  const live = await Promise.all([instance, definition].map((object) => away.live(object)));
  // The revisions of a definition are copies of its spec, and a rollout needs them whole.
  record(
    'the status of a definition and its instance',
    live.map(({ status }) => ({ ...(status as JsonMap), revisions: undefined })),
  );
  const kinds = [secret(''), configMap(''), deployment(''), job(''), manifest('v1', 'Pod', '')];
  for (const place of [tenant, away]) {
    const events = await admin.list(EVENTS, { namespace: place.namespace });
    record(
      'Events',
      events.filter(({ metadata }) => !metadata.name.startsWith('planted-')),
    );
    const objects = [...(await Promise.all(kinds.map((like) => place.list(like)))).flat(), ...place.seen, ...live];
    for (const { metadata } of objects) {
      const marks = Object.entries({ ...metadata.labels, ...metadata.annotations });
      record(
        'annotations',
        marks.filter(([name]) => name.startsWith('towline.dev/')),
      );
    }
  }
  expect(outputs.get('Events')).toContain(MASKED_CHATTER);
  expect(outputs.get('Events')).toContain('NotificationFailed');
  expect(outputs.get('annotations')).toContain(MASKED_CHATTER);
  expect(outputs.get('notifications')).toContain(`invalid variable ${MASK}`);
  expect(credentialsSent).toMatch(new RegExp(`/${C.address}/repos/.* Bearer ${C.notification}`));
  expect(record('metrics', await metrics())).toContain('towline_');

  const secrets = { ...C, generated, token, registry: REGISTRY_LOGIN.password };
  expect(leaksIn(outputs, secrets)).toEqual([]);

  // Whoever may read a stored render may read the Secrets beside it, so only those may be in it.
  const renders = new Map([['a stored render', await unpackedRenders(tenant)]]);
  expect(DEPLOYED.filter((name) => !shows(renders.get('a stored render') ?? '', C[name]))).toEqual([]);
  const credentials = Object.fromEntries(CREDENTIALS.map((name) => [name, C[name]]));
  expect(leaksIn(renders, { ...credentials, token, registry: REGISTRY_LOGIN.password })).toEqual([]);
  expect(leaksIn(renders, { otherNamespace: C.otherNamespace, otherCluster: C.otherCluster })).toEqual([]);
});
