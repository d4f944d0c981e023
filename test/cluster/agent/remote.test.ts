import { expect } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { configMap, secret } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

const viaKubeconfig = { serviceAccountName: undefined, cluster: { kubeconfigSecretRef: { name: 'kubeconfig' } } };

test.concurrent.for([
  ['exec', { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'true' } }],
  ['tokenFile', { tokenFile: 'token' }],
  ['client-key', { 'client-key': 'key.pem' }],
] as const)('a kubeconfig that uses %s is refused', async ([field, user], { tenant }) => {
  const kubeconfig = {
    clusters: [{ name: 'c', cluster: { server: cluster.access.server } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  };
  await tenant.create(secret('kubeconfig', { value: JSON.stringify(kubeconfig) }));
  const app = await tenant.app([configMap('a')], viaKubeconfig);
  expect(await app.failed('InvalidKubeconfig', 'any')).toContain(`it uses ${field}, but only inline credentials`);
  await app.remove();
});
