import { expect } from 'vitest';
import { listAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { startApiProxy, type Exchange } from '../../support/api-proxy.ts';
import { cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap, job, withMetadata } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { WebhookBackend } from '../../support/webhook.ts';
import { writesOf } from '../../support/writes.ts';

type Fault = (name: string, exchange: Exchange) => Promise<unknown>;

const expiring = (name: string, tag = '1'): KubeObject => job(name, tag, { ttlSecondsAfterFinished: 0 });
const byPolicy = (name: string, tag = '1'): KubeObject => withMetadata(job(name, tag), { labels: { checked: 'yes' } });
const hook = (object: KubeObject): KubeObject => annotated(object, { 'towline.dev/hook': 'pre-install' });

const KINDS: Record<string, (name: string) => KubeObject> = {
  deployed: expiring,
  policy: byPolicy,
  sync: (name) => annotated(expiring(name), { 'argocd.argoproj.io/hook': 'Sync' }),
  hook: (name) => hook(byPolicy(name)),
  step: (name) => annotated(byPolicy(name), { 'towline.dev/plan': 'backup' }),
};

/** Gives a TTL of 0 to each Job from `byPolicy`. */
async function addTtlPolicy(tenant: Tenant): Promise<void> {
  const backend = await new WebhookBackend().start();
  onTestFinished(backend.stop);
  const patch = [{ op: 'add', path: '/spec/ttlSecondsAfterFinished', value: 0 }];
  backend.review = () => ({ allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) });
  const configuration = backend.configuration(tenant.namespace, 'Mutating');
  const rules = [{ apiGroups: ['batch'], apiVersions: ['v1'], resources: ['jobs'], operations: ['CREATE'] }];
  const webhooks = listAt(configuration, 'webhooks').map((webhook) => ({ ...(webhook as JsonMap), rules }));
  await tenant.create({ ...configuration, webhooks });
  const jobs = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
  const probe = withMetadata(byPolicy('probe'), { namespace: tenant.namespace });
  await eventually(async () =>
    expect((await tenant.client.create(jobs, probe, { dryRun: 'All' })).spec).toHaveProperty('ttlSecondsAfterFinished'),
  );
}

test('a Job with a TTL runs once, whatever becomes of the request that creates it', async ({ newTenant }) => {
  const tenant = await newTenant({ shard: true });
  await addTtlPolicy(tenant);
  const proxy = await startApiProxy(cluster.access);
  const start = (): ReturnType<typeof startAgent> =>
    startAgent({ access: proxy.access, args: ['--shard', tenant.namespace, '--concurrency', '64'] });
  const agent = await start();

  /** What happens to the next write of each Job. A request that gets no answer is still open at the kill. */
  const faults = new Map<string, Fault>();
  const met = new Set<string>();
  proxy.handle = async (exchange) => {
    const { method, url = '' } = exchange.request;
    const name = /\/jobs\/([^?]+)/.exec(url)?.[1] ?? '';
    const fault = method === 'PATCH' && !url.includes('dryRun') && faults.get(name);
    if (!fault) return exchange.relay();
    faults.delete(name);
    await fault(name, exchange);
    return met.add(name);
  };
  const lands: Fault = (name, { send }) => send().then(() => tenant.gone(job(name)));
  const isLost: Fault = () => Promise.resolve();
  const isUnanswered: Fault = (name, exchange) => lands(name, exchange).then(() => exchange.response.destroy());
  const fails: Fault = async (_name, { response }) => response.writeHead(500).end();

  const apps = new Map<string, TestApp>();
  const deploy = async (name: string, object: KubeObject, fault?: Fault): Promise<TestApp> => {
    if (fault) faults.set(name, fault);
    const app = await tenant.app([object, configMap(`${name}-map`)], { name });
    apps.set(name, app);
    if (name.startsWith('step'))
      await tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/run': 'backup/1' } } });
    return app;
  };
  const deployEachKind = (kinds: string[], ways: Record<string, Fault>): Promise<unknown> =>
    Promise.all(
      kinds.flatMap((kind) =>
        Object.entries(ways).map(([way, fault]) => {
          const name = `${kind}-${way}`;
          return deploy(name, KINDS[kind]?.(name) as KubeObject, fault);
        }),
      ),
    );
  const expectRanOnce = async (): Promise<void> => {
    for (const [name, app] of apps) {
      await app.ready();
      if (name.startsWith('step')) await app.until(({ plan }) => expect(plan?.state).toBe('Succeeded'));
    }
    const writes = await writesOf(tenant);
    const runs = [...apps.keys()].map((name) => [
      name,
      met.has(name),
      writes.filter((write) => write === `+${name}`).length,
    ]);
    expect(runs).toEqual([...apps.keys()].map((name) => [name, true, 1]));
    apps.clear();
  };

  await deployEachKind(['deployed', 'hook'], { unanswered: isUnanswered, failed: fails });
  await expectRanOnce();

  // A commit gives a TTL to a Job that has finished.
  const updated = await deploy('updated', job('updated'));
  await updated.ready();
  faults.set('updated', lands);
  await updated.push([expiring('updated')]);
  await deployEachKind(Object.keys(KINDS), { landed: lands, lost: isLost });

  // For these two, the API server's history will not reach back to the creation.
  await deploy('old-landed', expiring('old-landed', 'hang'), (_name, { send }) => send());
  const unknown = await deploy('old-lost', expiring('old-lost'), isLost);
  await eventually(() => [...apps.keys()].every((name) => met.has(name)));
  await agent.kill();
  const tooOld = JSON.stringify({ type: 'ERROR', object: { kind: 'Status', reason: 'Expired', code: 410 } });
  proxy.handle = async ({ request, response, relay }) =>
    /watch=true.*%3Dold-/.test(request.url ?? '') ? response.end(`${tooOld}\n`) : relay();
  // An Event's time is cut to seconds, and must be later than the creation.
  const createdAt = Date.parse((await tenant.live(job('old-landed'))).metadata.creationTimestamp ?? '');
  await eventually(() => Date.now() > createdAt + 1000);
  await tenant.finishJob('old-landed');
  await tenant.gone(job('old-landed'));
  await start();

  apps.delete('old-lost');
  await expectRanOnce();
  expect(await unknown.failed('Unhealthy')).toMatch(/whether it ran can no longer be known.*change its manifest/s);
  expect(await writesOf(tenant)).not.toContain('+old-lost');
  await unknown.deploy([annotated(expiring('old-lost'), { again: 'yes' })]);
  expect(await writesOf(tenant)).toContain('+old-lost');
});

test('a hook that fails, and that the TTL of a policy removes, is not tried again', async ({ tenant }) => {
  await addTtlPolicy(tenant);
  const app = await tenant.app([hook(byPolicy('migrate', 'hang')), configMap('map')]);
  await app.describes(/the hook has not finished/);
  await eventually(async () => {
    const [pod] = await tenant.list({ apiVersion: 'v1', kind: 'Pod', metadata: { name: '' } });
    return pod !== undefined && tenant.patch(pod, { metadata: { annotations: { 'towline.dev/stand-in': 'crash' } } });
  });
  await tenant.gone(job('migrate'));
  expect(await app.failed('HookFailed')).toContain('To run it again, change the source');
  await (await app.push({ 'NOTES.txt': '' })).failed('HookFailed');
  expect(await writesOf(tenant)).toEqual(['+migrate']);
});
