import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { auditedRequests, startAgent } from '../../support/cluster.ts';
import {
  account,
  binding,
  configMap,
  deployment,
  manifest,
  namespace,
  RBAC,
  secret,
  service,
  withMetadata,
} from '../../support/manifests.ts';
import { EVERYTHING, test, type Tenant } from '../../support/tenant.ts';

async function livesAFullLife(tenant: Tenant, syncPeriod: string): Promise<void> {
  const app = await tenant.deployed([deployment('web'), service('web'), configMap('a'), secret('old')], { syncPeriod });
  await tenant.delete(configMap('a'));
  await tenant.live(configMap('a'));
  await app.push([deployment('web', 'missing'), configMap('a')]);
  await (await app.change({ syncPeriod: '1s', releaseName: 'next' })).describes(/ImagePullBackOff/);
  await Promise.all([tenant.gone(secret('old')), tenant.gone(service('web'))]);
  await app.remove();
  expect(await tenant.present(deployment('web'), configMap('a'))).toEqual([]);
}

test.concurrent('with an account limited to one namespace, everything works there', async ({ newTenant }) => {
  await livesAFullLife(await newTenant({ rules: EVERYTHING }), '1h');
});

test.concurrent('and nothing outside it', async ({ newTenant }) => {
  const [tenant, other] = [await newTenant({ rules: EVERYTHING }), await newTenant()];
  const theirs = await other.create(secret('theirs'));
  const outside = [
    withMetadata(configMap('planted'), { namespace: other.namespace }),
    withMetadata(secret('theirs', { key: 'overwritten' }), { namespace: other.namespace }),
    namespace(`${tenant.namespace}-more`),
    binding(`${tenant.namespace}-up`, 'ClusterRole/cluster-admin', tenant.deployer, 'ClusterRoleBinding'),
  ];
  const app = await tenant.app(outside);
  expect(await app.failed('Forbidden')).toContain('3 more failed too');
  expect(await tenant.present(...outside)).toEqual(['theirs']);

  // A record that its owner edits gives the App no reach that its account lacks.
  const record = JSON.stringify({
    ...JSON.parse((await app.get()).metadata.annotations?.['towline.dev/record'] ?? '{}'),
    scopes: [`Secret/${other.namespace}`],
  });
  await tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/record': record } } });
  await app.remove();
  expect(await other.get(theirs)).toEqual(theirs);
});

/** The Role that docs/security.md gives for a confined agent. */
async function documentedRole(): Promise<KubeObject> {
  const page = await readFile('docs/security.md', 'utf8');
  const [, text = ''] = /```yaml\n(apiVersion: rbac[^`]+)```/.exec(page) ?? [];
  return manifest(RBAC, 'Role', 'towline', {
    rules: valueAt(parseYamlDocuments(text, 'security.md')[0]?.value, 'rules'),
  });
}

test.for([
  ['the documented Role', '1h', Infinity],
  ['that Role without its watches, by checking each period', '1s', -1],
] as const)('a confined agent works with %s', async ([, syncPeriod, ruleCount], { newTenant }) => {
  const tenant = await newTenant({ rules: EVERYTHING, shard: true });
  const agent = { namespace: tenant.namespace, name: 'agent' };
  const role = await documentedRole();
  await tenant.create(account('agent'));
  await tenant.create({ ...role, rules: (role.rules as object[]).slice(0, ruleCount) });
  await tenant.create(binding('agent', `Role/${role.metadata.name}`, agent));
  await startAgent({ account: agent, args: ['--shard', tenant.namespace, '-n', tenant.namespace] });
  await livesAFullLife(tenant, syncPeriod);
  const promotion = { from: [{ name: 'staging', namespace: 'elsewhere' }] };
  const later = await tenant.app([configMap('later')], { name: 'later', promotion });
  await later.describes(/the agent is confined to other namespaces than elsewhere/);

  const requests = (await auditedRequests(tenant.namespace)).filter(({ user }) =>
    user.username.endsWith(`${tenant.namespace}:agent`),
  );
  const places = requests.flatMap(({ objectRef }) =>
    objectRef && !objectRef.resource?.startsWith('selfsubject') ? [objectRef.namespace] : [],
  );
  expect(new Set(places)).toEqual(new Set([tenant.namespace]));
});
