import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, inject, test } from 'vitest';
import { valueAt } from '../../src/api/json.ts';
import { packagePath } from '../../src/host/package.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubectl, startAgent } from '../support/cluster.ts';
import { towline } from '../support/commands.ts';
import { startGitServer } from '../support/git-server.ts';
import { watchInvariants } from '../support/invariants.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf } from '../support/run.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN, shellBlocksOf, toolEnvironment } from '../support/towline.ts';

let on: ControlPlane;

// The first test leaves this cluster as empty as it found it.
beforeAll(async () => {
  on = await startEmptyCluster({ programs: inject('programs') });
  return () => on.stop();
});

test('the commands of docs/getting-started.md take an empty cluster to a deployed App, and back', async () => {
  const cwd = temporaryFolder();
  const server = await startGitServer({ root: join(cwd, 'remote'), env: process.env });
  onTestFinished(() => server.stop());
  const repository = await server.createRepository('shop', { credentials: { token: 'a-token' } });
  const example = packagePath('examples/hello/config');
  const files = readdirSync(example).map((name) => [`config/${name}`, readFileSync(join(example, name))] as const);
  const commit = await repository.commit(Object.fromEntries(files));

  // The page writes a file, so it runs beside the checkout and not in it.
  symlinkSync(packagePath('deploy'), join(cwd, 'deploy'));
  const variables = { MAIN, IMAGE: 'registry.example.com/towline:0.1.0', GIT_TOKEN: 'a-token' };
  const env = { ...toolEnvironment(), ...variables, KUBECONFIG: on.kubeconfig, KUBECACHEDIR: join(cwd, 'cache') };
  const [build, ...blocks] = shellBlocksOf('docs/getting-started.md');
  const next = (): Promise<string> => {
    const block = (blocks.shift() ?? 'false').replace('https://git.example.com/shop.git', repository.url);
    return outputOf('/bin/sh', ['-ec', block.replaceAll('npx towline', 'node "$MAIN"')], { cwd, env });
  };

  expect(build).toContain('docker build');
  expect(await next()).toContain('successfully rolled out');
  const agent = await startAgent({ access: on.access, args: ['--leader-elect'] });
  onTestFinished(watchInvariants(on.client));
  expect(await next()).toBe('');
  expect(await next()).toContain('rolebinding.rbac.authorization.k8s.io/deployer created');
  expect(await next()).toContain('app.towline.dev/shop condition met');
  const seen = await next();
  expect(seen).toMatch(new RegExp(`^shop +True +4/4 +${commit}`, 'm'));
  expect(seen).toContain('deployment.apps/shop');
  await next();
  expect(await kubectl(['-n', 'shop', 'get', 'deployments,services,ingresses', '-o', 'name'], { on })).toBe('');
  expect(await kubectl(['get', 'apps,appdefinitions', '-A'], { on })).toBe('');
  await agent.stop();
  expect(await next()).toContain('namespace "towline-system" deleted');
  expect(blocks).toEqual([]);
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
