import { describe, expect } from 'vitest';
import { LABEL } from '../../src/api/marks.ts';
import { test } from '../cluster/ops/replica.ts';
import { startAgent } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { Family } from '../support/family.ts';
import { Inbox } from '../support/inbox.ts';
import { configMap, manifest, namespace, withMetadata } from '../support/manifests.ts';
import { version } from '../support/steering.ts';

const BROKEN = { 'app.yaml': 'a: [' };
/** A hundred Apps share the agent with those of other test files. */
const SLOW = { timeoutMs: 180_000 };

describe.concurrent('the outbox', { timeout: 600_000 }, () => {
  test('makes one message of a hundred children in another shard, also across a kill', async ({ newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const options = { args: ['--shard', tenant.namespace] };
    const agent = await startAgent(options);
    const inbox = await Inbox.of(tenant);
    const notifications = [
      await inbox.entry('webhook', 'hook', { children: true }),
      await inbox.entry('github', 'github', { children: true }),
    ];
    const family = await Family.of(tenant, { notifications });
    // The shared agent serves these.
    const unsharded = (name: string, folder: string, spec = {}): ReturnType<typeof withMetadata> =>
      withMetadata(family.app(name, folder, spec).manifest, { labels: undefined });
    const children = Array.from({ length: 100 }, (_, index) => unsharded(`child-${index}`, 'child'));
    const working = { 'app.yaml': null, 'map.yaml.njk': JSON.stringify(configMap('{{ app.name }}')) };
    await family.push({ root: [unsharded('middle', 'middle')], middle: children, child: working });
    await tenant.create(family.parent.manifest);
    await eventually(() => expect(inbox.events('hook')).toEqual(['revision 102 Apps']), SLOW);

    await family.push({ child: BROKEN });
    const bad = family.parent.revision;
    await eventually(() => expect(inbox.statuses('github', bad)).toContain('failure'));
    await agent.kill();
    await startAgent(options);
    // The first message is repeated with its id if the kill came before the outbox had stored that it was sent.
    const later = (): string[] => {
      const ids = inbox.accepted('hook').map(({ id }) => id);
      return inbox.events('hook').filter((_, index) => ids[index] !== ids[0]);
    };
    await eventually(() => expect(later()).toEqual(['failure 100 Apps']), SLOW);
    await family.push({ child: working });
    await eventually(() => expect(inbox.statuses('github', family.parent.revision)).toEqual(['success']), SLOW);
    await eventually(() => expect(later()).toEqual(['failure 100 Apps', 'recovery 100 Apps']));
    expect(inbox.statuses('github', bad)).not.toContain('success');
  });

  test('outlasts a killed leader, a stopped one and its App, while the receivers are down', async ({
    newTenant,
    startReplica,
  }) => {
    const tenant = await newTenant({ shard: true });
    const leader = await (await startReplica(tenant.namespace)).leading();
    const standby = await startReplica(tenant.namespace);
    const inbox = await Inbox.of(tenant);
    const notifications = [await inbox.entry('webhook', 'hook'), await inbox.entry('alertmanager', 'alerts')];
    const app = await tenant.deployed([version('1')], { notifications });
    await (await app.push(BROKEN)).failed('InvalidYaml');
    await eventually(() => expect([inbox.firing('alerts'), inbox.events('hook').length]).toEqual([['app'], 2]));

    inbox.isDown = true;
    await app.deploy([version('2')]);
    await (await app.push({ 'app.yaml': 'b: [' })).failed('InvalidYaml');
    await leader.process.kill();
    await tenant.delete(app.manifest);
    await standby.leading();
    await tenant.gone(app.manifest);
    await eventually(async () => expect((await standby.metrics()).towline_notifications_waiting).toBe(5));
    await standby.process.stop();

    inbox.isDown = false;
    const last = await (await startReplica(tenant.namespace)).leading();
    await eventually(async () => expect(await inbox.outboxes()).toEqual([]));
    expect(inbox.events('hook')).toEqual(['revision app', 'failure app', 'recovery app', 'failure app']);
    const ids = inbox.requests.flatMap(({ id }) => id ?? []);
    expect([new Set(ids).size, inbox.firing('alerts')]).toEqual([4, []]);
    expect(await last.metrics()).toHaveProperty(['towline_notifications_total{type="webhook",result="sent"}'], 2);
  });

  test('ignores commits that change nothing, works for a confined agent, and is not needed to send', async ({
    newTenant,
  }) => {
    const tenant = await newTenant({ shard: true });
    const options = { args: ['--shard', tenant.namespace, '-n', tenant.namespace] };
    const agent = await startAgent(options);
    const inbox = await Inbox.of(tenant);
    inbox.isDown = true;
    const repository = await tenant.repository('app');
    const fetch = [{ git: { url: repository.url, subPath: 'own' } }];
    const app = tenant.handle('app', repository, { fetch, notifications: [await inbox.entry('webhook', 'hook')] });
    const own = (text: string): Record<string, string> => ({ 'own/app.yaml': text });
    await tenant.create((await app.push(own(JSON.stringify(version('1'))))).manifest);
    await app.succeeded();
    const stored = async (): Promise<string[]> => (await inbox.outboxes()).map(({ metadata }) => metadata.name);
    // A webhook is first tried once its message is stored.
    await eventually(() => inbox.requests.length > 0);
    await app.barrier();
    const before = await eventually(async () => {
      const names = await stored();
      expect(names).toHaveLength(1);
      return names;
    });
    await app.barrier();
    await app.barrier();
    expect(await stored()).toEqual(before);
    await (await app.push(own('a: ['))).failed('InvalidYaml');
    await agent.kill();
    inbox.isDown = false;
    await startAgent(options);
    await eventually(() => expect(inbox.events('hook')).toEqual(['revision app', 'failure app']));

    const expression = `!has(object.metadata.labels) || !('${LABEL.outbox}' in object.metadata.labels)`;
    await tenant.refuse('', 'secrets', { expression });
    const probe = (name: string): Promise<unknown> =>
      tenant.create(withMetadata(manifest('v1', 'Secret', name), { labels: { [LABEL.outbox]: 'true' } }));
    await eventually(() => expect(probe(`probe-${Date.now()}`)).rejects.toThrow('denied'));
    await app.deploy(own(JSON.stringify(version('2'))));
    await eventually(() => expect(inbox.events('hook').slice(2)).toEqual(['recovery app']));
    await app.event(/^OutboxNotStored: notifications are sent, but/);
  });

  test('blocks neither a deploy nor the deletion of its namespace, with a dead receiver and a full quota', async ({
    tenant,
  }) => {
    const inbox = await Inbox.of(tenant);
    inbox.isDown = true;
    const app = await tenant.deployed([version('1')], { notifications: [await inbox.entry('webhook', 'hook')] });
    const quota = await tenant.create(manifest('v1', 'ResourceQuota', 'none', { spec: { hard: { secrets: '0' } } }));
    await eventually(async () => expect((await tenant.live(quota)).status).toHaveProperty('used'));
    await app.deploy([version('2')]);
    await app.event(/^OutboxNotStored: .*exceeded quota/);
    expect(await inbox.outboxes()).toEqual([]);
    await tenant.delete(quota);
    await eventually(async () => expect(await inbox.outboxes()).toHaveLength(1));
    await tenant.delete(namespace(tenant.namespace));
    await tenant.gone(namespace(tenant.namespace));
  });
});
