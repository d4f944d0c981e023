import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { packagePath } from '../../src/host/package.ts';
import { startControlPlane } from '../../src/sandbox/control-plane.ts';
import { startFakeKubelet } from '../../src/sandbox/fake-kubelet.ts';
import { kubectl, startAgent } from '../support/cluster.ts';
import { startGitServer } from '../support/git-server.ts';
import { watchInvariants } from '../support/invariants.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf } from '../support/run.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN, shellBlocksOf, toolEnvironment } from '../support/towline.ts';

test('the commands of the page take an empty cluster to a deployed App, and back', async () => {
  const on = await startControlPlane({ programs: inject('programs') });
  const kubelet = startFakeKubelet(on.client);
  onTestFinished(() => {
    kubelet.stop();
    return on.stop();
  });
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
