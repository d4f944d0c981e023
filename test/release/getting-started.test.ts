import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, inject, test } from 'vitest';
import { valueAt } from '../../src/api/json.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { packagePath } from '../../src/host/package.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { isolatedEnvironment } from '../../src/sandbox/git.ts';
import { kubectl, startAgent } from '../support/cluster.ts';
import { towline } from '../support/commands.ts';
import { startGitServer } from '../support/git-server.ts';
import { watchInvariants } from '../support/invariants.ts';
import { configMap } from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import type { RunResult } from '../support/run.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { onTestFinished } from '../support/test-end.ts';
import { git, shellBlocksOf, shellWithTowline } from '../support/towline.ts';

let on: ControlPlane;

// The first two tests leave this cluster without Towline.
beforeAll(async () => {
  on = await startEmptyCluster({ programs: inject('programs') });
  return () => on.stop();
});

const IMAGE = 'registry.example.com/towline:0.1.0';
const [UNBOOTSTRAP = '', ...BY_HAND] = shellBlocksOf('docs/install.md');

test('the commands of docs/getting-started.md take an empty cluster to one that is deployed from git, and back', async () => {
  const cwd = temporaryFolder();
  const server = await startGitServer({ root: temporaryFolder(), env: process.env });
  onTestFinished(() => server.stop());
  const repository = await server.createRepository('platform', { credentials: { token: 'a-token' } });
  await repository.commit({ 'README.md': 'Our platform' });
  const helper = '!f() { echo username=me; echo password=a-token; }; f';
  await git(cwd, 'clone', '--config', `credential.helper=${helper}`, repository.url, '.');
  const env = { ...isolatedEnvironment({}), IMAGE, GIT_TOKEN: 'a-token' };
  const shell = async (script: string): Promise<string> =>
    (await shellWithTowline(script, { kubeconfig: on.kubeconfig, cwd, env })).stdout;
  const [build, ...blocks] = shellBlocksOf('docs/getting-started.md');
  const next = (): Promise<string> => shell(blocks.shift() ?? 'false');
  const bootstrap = (...args: string[]): Promise<RunResult> =>
    towline(['bootstrap', '--kubeconfig', on.kubeconfig, '--path', 'clusters/prod', ...args], { cwd });
  const installed = (fields: string): Promise<string> =>
    shell(`kubectl get -f clusters/prod/towline-system -o 'jsonpath={range .items[*]}${fields} {end}'`);

  expect(build).toContain('docker build');
  expect(await next()).toContain('successfully rolled out');
  const identities = await installed('{.metadata.uid}');
  const fresh = await installed('{.metadata.resourceVersion}');
  expect((await bootstrap()).stdout).not.toContain('written');
  expect(await installed('{.metadata.resourceVersion}')).toBe(fresh);
  const pods = (): Promise<string> => kubectl(['-n', 'towline-system', 'get', 'pods', '-o', 'name'], { on });
  const firstPod = await pods();
  const agent = await startAgent({ access: on.access, args: ['--leader-elect'] });
  onTestFinished(watchInvariants(on.client));
  await next();
  expect(await installed('{.metadata.uid}')).toBe(identities);
  expect(await installed('{.metadata.labels.towline\\.dev/app}')).toMatch(/^(root )+$/);
  expect(await pods()).toBe(firstPod);

  cpSync(packagePath('examples/hello/config'), join(cwd, 'config'), { recursive: true });
  await next();
  expect(await next()).toContain('create Deployment shop/shop');
  expect(await next()).toContain('app.towline.dev/shop condition met');
  const seen = await next();
  expect(seen).toMatch(new RegExp(`^shop +shop +True +4/4 +${await git(cwd, 'rev-parse', 'HEAD')}`, 'm'));
  expect(seen).toContain('deployment.apps/shop');

  // The root App's status is the agent's to write, so only the generation tells whether bootstrap wrote that object.
  const versions = async (): Promise<string> =>
    (await installed('{.metadata.generation}:{.metadata.resourceVersion}')).replace(/:\d+ $/, '');
  const settled = await versions();
  expect(await bootstrap('--image', IMAGE, '--secret', 'git')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^.*left as it is\n$/),
  });
  expect([await versions(), await git(cwd, 'status', '--porcelain')]).toEqual([settled, '']);
  expect(await bootstrap('--path', 'clusters/staging')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Is this the right cluster?'),
  });
  expect(readdirSync(join(cwd, 'clusters'))).toEqual(['prod']);

  const container = (): Promise<string> =>
    kubectl(['-n', 'towline-system', 'get', 'deployment/towline', '-o', 'jsonpath={..image} {..limits}'], { on });
  await shell("sed -i '/limits:/,+1d' clusters/prod/towline-system/deployment.yaml");
  await bootstrap('--image', 'example.com/towline:2');
  expect(await container()).toBe(`${IMAGE} {"memory":"1Gi"}`);
  await shell('git commit -am Upgrade && git push && towline sync root -n towline-system');
  expect(await container()).toBe('example.com/towline:2 ');

  await bootstrap('--ref', 'misspelt');
  await shell('git commit -am Mistake && git push && { towline sync root -n towline-system || true; }');
  await shell(
    `kubectl -n towline-system wait app/root --for='jsonpath={.status.conditions[?(@.type=="Ready")].reason}=RefNotFound'`,
  );
  await shell('git revert --no-edit HEAD && git push');
  expect((await bootstrap()).stdout).toContain('could not fetch');
  await shell('towline sync root -n towline-system');

  expect(await next()).toContain('prune Deployment shop/shop');
  expect(blocks).toEqual([]);
  expect(await kubectl(['-n', 'shop', 'get', 'deployments,services,ingresses', '-o', 'name'], { on })).toBe('');
  await shell('git rm -r clusters/prod/towline-system && mkdir -p clusters/prod');
  writeFileSync(join(cwd, 'clusters/prod/other.yaml'), toYaml(configMap('other')));
  await shell('git add clusters && git commit -m Mistake && git push && towline sync root -n towline-system');
  await shell('git checkout HEAD~ clusters');
  expect(await installed('{.metadata.uid}')).toBe(identities);
  expect(await shell(UNBOOTSTRAP)).toContain('namespace "towline-system" deleted');
  await agent.kill();
}, 300_000);

test('the commands of docs/install.md install the agent by hand, and bootstrap then loses none of its settings', async () => {
  const cwd = temporaryFolder();
  symlinkSync(packagePath('deploy'), join(cwd, 'deploy'));
  const shell = async (script = 'false'): Promise<string> =>
    (await shellWithTowline(script, { kubeconfig: on.kubeconfig, cwd, env: { IMAGE } })).stdout;
  const [install, review, uninstall, ...others] = BY_HAND;
  expect(await shell(install)).toContain('successfully rolled out');
  expect(await shell(review)).toBe('');

  await kubectl(['-n', 'towline-system', 'set', 'env', 'deployment/towline', 'TZ=UTC'], { on });
  await git(cwd, 'init');
  const args = ['bootstrap', '--kubeconfig', on.kubeconfig, '--path', 'prod', '--repo', 'http://127.0.0.1:9/platform'];
  mkdirSync(join(cwd, 'prod'));
  writeFileSync(join(cwd, 'prod/namespaces.bootstrap'), '{apiVersion: v1, kind: Namespace, metadata: {name: early}}');
  const refused = await towline(args, { cwd });
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has other env than prod/towline-system/'),
  });
  expect(await kubectl(['get', 'apps', '-A', '-o', 'name'], { on })).toBe('');
  expect(await kubectl(['get', 'namespace', 'early', '--ignore-not-found'], { on })).toBe('');
  await shell(
    `sed -i '/image: ${IMAGE.replace('/', '.')}/a\\          env: [{name: TZ, value: UTC}]' prod/*/deployment.yaml`,
  );
  expect(await towline(args, { cwd })).toMatchObject({ code: 0, stdout: expect.stringContaining('are installed') });
  expect(await shell(uninstall)).toContain('namespace "towline-system" deleted');
  expect(others).toEqual([]);
}, 180_000);

test('kubectl apply -k installs a pod that the restricted policy admits, and an upgrade keeps the image', async () => {
  const inSystem = (...args: string[]): Promise<string> => kubectl(['-n', 'towline-system', ...args], { on });
  const image = (): Promise<string> => inSystem('get', 'deployment/towline', '-o', 'jsonpath={..image}');
  await kubectl(['apply', '--warnings-as-errors', '-k', packagePath('deploy')], { on });
  await inSystem('rollout', 'status', 'deployment/towline', '--timeout=30s');
  const service = JSON.parse(await inSystem('get', 'service/towline', '-o', 'json')) as unknown;
  const selector = Object.entries(valueAt(service, 'spec', 'selector') as object).map((pair) => pair.join('='));
  expect(await inSystem('get', 'pods', '-l', selector.join(','), '-o', 'jsonpath={..ports[0].name}')).toBe(
    valueAt(service, 'spec', 'ports', '0', 'targetPort'),
  );

  const first = await towline(['install', '--kubeconfig', on.kubeconfig, '--image', 'example.com/towline:2']);
  expect(first).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Deployment towline-system/towline applied'),
  });
  expect(await image()).toBe('example.com/towline:2');
  const second = await towline(['install'], { env: { KUBECONFIG: on.kubeconfig } });
  expect(second).toMatchObject({ code: 0, stderr: expect.stringContaining('The image is still') });
  expect(await image()).toBe('example.com/towline:2');

  await on.stopApiServer();
  const third = await towline(['install', '--kubeconfig', on.kubeconfig]);
  expect(third).toMatchObject({ code: 1, stderr: expect.stringMatching(/^towline: .*ECONNREFUSED/m) });
}, 120_000);
