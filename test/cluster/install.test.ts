import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseYamlDocuments } from '../../src/api/yaml.ts';
import { accountUsername } from '../../src/apply/rights.ts';
import { installManifests } from '../../src/host/manifests.ts';
import { packagePath } from '../../src/host/package.ts';
import { isAllowed } from '../../src/kube/access-review.ts';
import { AGENT_ACCOUNT, issueToken } from '../../src/sandbox/agent-process.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
import { admin, cluster, kubectl } from '../support/cluster.ts';
import { towline } from '../support/commands.ts';
import { temporaryFolder } from '../support/processes.ts';

test('the kustomization and towline install hold the same objects', async () => {
  const built = parseYamlDocuments(await kubectl(['kustomize', packagePath('deploy')]), 'kustomize');
  expect(new Set(built.map(({ value }) => value))).toEqual(new Set(installManifests()));
});

test('a user without the rights is told which object was refused', async () => {
  const kubeconfig = join(temporaryFolder(), 'kubeconfig');
  writeFileSync(kubeconfig, kubeconfigOf({ ...cluster.access, token: await issueToken(admin, AGENT_ACCOUNT) }));
  expect(await towline(['install', '--kubeconfig', kubeconfig, '--image', 'example.com/towline:2'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/cannot apply CustomResourceDefinition apps.towline.dev: .*forbidden/),
  });
});

test.for<[allowed: boolean, verb: string, resource: string, more?: { namespace?: string; name?: string }]>([
  [true, 'impersonate', 'serviceaccounts'],
  [true, 'update', 'leases.coordination.k8s.io', { namespace: 'towline-system' }],
  [false, 'update', 'leases.coordination.k8s.io', { namespace: 'kube-system' }],
  [false, 'impersonate', 'users'],
  [false, 'impersonate', 'groups'],
  [false, 'patch', 'deployments.apps'],
  [false, 'update', 'secrets'],
  [false, 'create', 'clusterrolebindings.rbac.authorization.k8s.io'],
  [false, 'update', 'clusterroles.rbac.authorization.k8s.io', { name: 'towline' }],
  [true, 'update', 'clusterroles.rbac.authorization.k8s.io', { name: 'towline-instances' }],
])("%s: the agent's account may %s %s", async ([allowed, verb, qualified, more]) => {
  const [resource = '', ...group] = qualified.split('.');
  const request = { verb, resource, group: group.join('.'), namespace: 'default', ...more };
  expect(await isAllowed(admin.with({ user: accountUsername(AGENT_ACCOUNT) }), request)).toBe(allowed);
});
