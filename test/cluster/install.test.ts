import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { valueAt } from '../../src/api/json.ts';
import { parseYamlDocuments } from '../../src/api/yaml.ts';
import { installManifests } from '../../src/host/manifests.ts';
import { packagePath } from '../../src/host/package.ts';
import { AGENT_ACCOUNT, issueToken } from '../../src/sandbox/agent-process.ts';
import { startControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
import { startFakeKubelet } from '../../src/sandbox/fake-kubelet.ts';
import { admin, cluster, kubectl } from '../support/cluster.ts';
import { towline } from '../support/commands.ts';
import { temporaryFolder } from '../support/processes.ts';
import { run } from '../support/run.ts';
import { onTestFinished } from '../support/test-end.ts';

test('the kustomization and towline install hold the same objects', async () => {
  const built = parseYamlDocuments(await kubectl(['kustomize', packagePath('deploy')]), 'kustomize');
  expect(new Set(built.map(({ value }) => value))).toEqual(new Set(installManifests()));
});

test('kubectl apply -k installs a pod that the restricted policy admits, and an upgrade keeps the image', async () => {
  const on = await startControlPlane({ programs: inject('programs') });
  const kubelet = startFakeKubelet(on.client);
  onTestFinished(() => {
    kubelet.stop();
    return on.stop();
  });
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

test('a user without the rights is told which object was refused', async () => {
  const kubeconfig = join(temporaryFolder(), 'kubeconfig');
  writeFileSync(kubeconfig, kubeconfigOf({ ...cluster.access, token: await issueToken(admin, AGENT_ACCOUNT) }));
  expect(await towline(['install', '--kubeconfig', kubeconfig, '--image', 'example.com/towline:2'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/cannot apply CustomResourceDefinition apps.towline.dev: .*forbidden/),
  });
});

test.for([
  ['yes', 'impersonate serviceaccounts'],
  ['yes', 'update leases -n towline-system'],
  ['no', 'update leases -n kube-system'],
  ['no', 'impersonate users'],
  ['no', 'impersonate groups'],
  ['no', 'patch deployments'],
  ['no', 'update secrets'],
  ['no', 'create clusterrolebindings'],
  ['no', 'update clusterroles/towline'],
  ['yes', 'update clusterroles/towline-instances'],
] as const)("%s: the agent's account may %s", async ([answer, request]) => {
  const args = ['auth', 'can-i', ...request.split(' '), '--as=system:serviceaccount:towline-system:towline'];
  const env = { KUBECONFIG: cluster.kubeconfig, KUBECACHEDIR: temporaryFolder() };
  expect((await run(cluster.kubectl, args, { env })).stdout).toBe(`${answer}\n`);
});
