import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { EVENTS } from '../../../src/kube/resources.ts';
import { startApiProxy, type Exchange } from '../../support/api-proxy.ts';
import { admin, cluster, startAgent } from '../../support/cluster.ts';
import { towlineOutput } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap, job, secret, widget, widgetCrd, widgetRule } from '../../support/manifests.ts';
import { EVERYTHING, test, type Tenant } from '../../support/tenant.ts';
import { writesOf } from '../../support/writes.ts';

const BY_MOOD = {
  failed: "self.status.mood == 'bad'",
  ready: "self.status.mood == 'good'",
  message: 'self.status.why',
};

function statusOf({ namespace }: Tenant): Promise<string> {
  return towlineOutput(['status', 'app', '--kubeconfig', cluster.kubeconfig, '-n', namespace]);
}

function hasEvent({ metadata }: KubeObject, pattern: RegExp): Promise<void> {
  const fieldSelector = `involvedObject.kind=HealthRule,involvedObject.name=${metadata.name}`;
  return eventually(async () => {
    const events = await admin.list(EVENTS, { namespace: 'default', fieldSelector });
    expect(events.map(({ message }) => message)).toContainEqual(expect.stringMatching(pattern));
  });
}

test.concurrent(
  'a rule that comes, changes or goes judges a deployed App again, and deploys nothing',
  async ({ tenant }) => {
    const [custom, rule] = [
      widget(tenant.group, 'w', { secretRef: { name: 'db' } }),
      widgetRule(tenant.group, BY_MOOD),
    ];
    const hook = annotated(job('migrate'), { 'helm.sh/hook': 'pre-upgrade' });
    await Promise.all([tenant.create(widgetCrd(tenant.group)), tenant.create(secret('db'))]);
    const app = await tenant.deployed([configMap('a')], { apply: { rollbackOnFailure: true } });
    await app.deploy([custom, hook]);
    const { history } = await (await app.change({ syncPeriod: '1h' })).ready();
    const writes = await writesOf(tenant);
    await tenant.patch(custom, { status: { mood: 'bad', why: 'not-for-show was refused' } }, 'operator');

    await tenant.create(rule);
    const message = `[redacted] was refused (judged by HealthRule ${tenant.group})`;
    await app.until(({ components }) => expect(components?.[0]).toMatchObject({ health: 'Failed', message }));
    await app.condition({ type: 'Ready', status: 'False', reason: 'Unhealthy' });
    expect((await statusOf(tenant)).replace(/ +/g, ' ')).toContain(`Widget/w Failed ${message}`);
    await tenant.patch(rule, { spec: { failed: null } });
    await app.until(({ components }) => expect(components?.[0]).toMatchObject({ health: 'Progressing', message }));
    await tenant.delete(rule);
    expect((await app.ready()).history).toEqual(history);
    expect(await writesOf(tenant)).toEqual(writes);
  },
);

test.concurrent('a broken rule has an Event, and holds a deploy without failing it', async ({ tenant }) => {
  const rule = widgetRule(tenant.group, { ready: 'self.spec ==' });
  await Promise.all([tenant.create(widgetCrd(tenant.group)), tenant.create(rule)]);
  await hasEvent(rule, /^ready does not parse/);
  const app = await tenant.app([widget(tenant.group, 'w')], { apply: { timeout: '1s' } });
  await app.describes(/^Reconciling.*the rule is broken: ready does not parse/);
  await tenant.patch(rule, { spec: { ready: 'self.spec.size' } });
  await app.describes(/^Reconciling.*neither true nor false/);
  await hasEvent(rule, new RegExp(`cannot judge a Widget of the App ${tenant.namespace}/app`));
  await tenant.patch(rule, { spec: { ready: 'self.spec.size == 1' } });
  expect((await app.ready()).history).toMatchObject([{ result: 'Succeeded' }]);
});

test.concurrent('a rule judges the objects and hooks that it is deployed with', async ({ tenant }) => {
  const [custom, hook] = [widget(tenant.group, 'w'), widget(tenant.group, 'hook')];
  const postHook = annotated(hook, { 'argocd.argoproj.io/hook': 'PostSync' });
  const app = await tenant.app([widgetCrd(tenant.group), custom, postHook, widgetRule(tenant.group, BY_MOOD)]);
  for (const object of [custom, hook]) {
    await app.describes(new RegExp(`^Reconciling: waiting for Widget \\S+/${object.metadata.name}: .*HealthRule`));
    expect(await statusOf(tenant)).toMatch(new RegExp(`Widget/${object.metadata.name}.* Progressing .*HealthRule`));
    await tenant.patch(object, { status: { mood: 'good' } }, 'operator');
  }
  await app.ready();
});

test.concurrent(
  'a rule that its App may not create fails the deploy, and judges no other App',
  async ({ newTenant }) => {
    const tenant = await newTenant({ rules: EVERYTHING });
    const custom = widget(tenant.group, 'w');
    await tenant.create(widgetCrd(tenant.group));
    const app = await tenant.app([widget(tenant.group, 'own'), widgetRule(tenant.group, { ready: 'true' })]);
    expect(await app.failed('Forbidden')).toContain('HealthRule');
    const other = await tenant.app([custom], { name: 'other' });
    await other.ready();
    await tenant.patch(custom, { status: { phase: 'Failed' } }, 'operator');
    await other.describes(/^Deployed, but unhealthy.*judged by the generic rule/);
  },
);

test('an agent judges nothing before it has listed the rules, and notices their CRD arriving', async ({
  newTenant,
}) => {
  const tenant = await newTenant({ shard: true });
  const custom = widget(tenant.group, 'w');
  await Promise.all([tenant.create(widgetCrd(tenant.group)), tenant.create(widgetRule(tenant.group, BY_MOOD))]);
  const proxy = await startApiProxy(cluster.access);
  const held: Exchange[] = [];
  const answerRules = (answer: (exchange: Exchange) => unknown): void => {
    proxy.handle = async (exchange) => (exchange.request.url?.includes('/healthrules') ? answer : relay)(exchange);
  };
  const relay = (exchange: Exchange): unknown => exchange.relay();
  const notFound = ({ response }: Exchange): unknown => response.writeHead(404).end();
  const fail = ({ response }: Exchange): unknown => response.writeHead(500).end();
  answerRules((exchange) => held.push(exchange));
  const agent = await startAgent({ access: proxy.access, args: ['--shard', tenant.namespace, '-n', tenant.namespace] });
  const app = await tenant.app([custom], { syncPeriod: '1h' });
  await app.condition({ type: 'Reconciling', reason: 'Fetching' });
  await eventually(() => held.length > 0);
  const readiness = async (): Promise<number> => (await fetch(`http://${agent.address}/readyz`)).status;
  await eventually(async () => expect(await readiness()).toBe(200));
  answerRules(fail);
  held.forEach(fail);
  await eventually(async () => expect(await readiness()).toBe(503));
  expect(agent.log()).toContain('all Apps wait, since HealthRules cannot be listed');
  expect(await tenant.get(custom)).toBeUndefined();

  answerRules(notFound);
  await app.ready();
  expect(await readiness()).toBe(200);
  answerRules(relay);
  await app.describes(/^Deployed, but unhealthy.*judged by HealthRule/);
});
