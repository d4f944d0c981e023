import { describe, expect } from 'vitest';
import type { Instance } from '../../../src/api/definition.ts';
import { textAt, type JsonMap } from '../../../src/api/json.ts';
import { Key } from '../../../src/api/key.ts';
import { ANNOTATION } from '../../../src/api/marks.ts';
import type { Notification } from '../../../src/api/spec/notifications.ts';
import { ROLLBACK_WAIT_MS } from '../../../src/controllers/notifications/channel.ts';
import { OutboxStorage } from '../../../src/controllers/notifications/storage.ts';
import { appBehind, conditionOn, READY, schemaOf, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { Inbox } from '../../support/inbox.ts';
import { annotated, configMap, job } from '../../support/manifests.ts';
import { messageIn, situation } from '../../support/messages.ts';
import { ask, heldAt, pendingOn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

const BROKEN = { 'app.yaml': 'a: [' };

describe.concurrent('notifications', () => {
  test('announce each rollback with both commits, and the undone commit stays failed', async ({ tenant }) => {
    const inbox = await Inbox.of(tenant);
    const notifications = [
      await inbox.entry('webhook', 'hook'),
      await inbox.entry('slack', 'slack'),
      await inbox.entry('slack', 'pager', { events: ['failure'] }),
      await inbox.entry('github', 'github'),
      await inbox.entry('alertmanager', 'alerts'),
    ];
    const app = await tenant.deployed([version('1')], { apply: { rollbackOnFailure: true }, notifications });
    const good = app.revision ?? '';
    const bad = (await app.push([version('2'), job('check', 'crash')])).revision ?? '';
    await app.failed('RolledBack', 'any');
    await eventually(() => expect(inbox.firing('alerts')).toEqual(['app']));
    const held = (await app.push({ 'NOTES.txt': 'changes no object' })).revision;
    await app.until(({ hold }) => expect(hold?.heldBack).toBe(held));
    const fixed = (await app.deploy([version('3')])).appliedRevision ?? '';
    const alike = [(await app.barrier()).appliedRevision, (await app.barrier()).appliedRevision];
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, good);
    for (const commit of [fixed, ...alike]) {
      await eventually(() => expect(inbox.statuses('github', commit)).toEqual(['success', 'failure']));
    }
    await (await app.change({ approval: 'manual' })).until(() => undefined);
    await pendingOn(await app.push([version('4')]), 'AwaitingApproval');

    const events = ['revision', 'failure', 'rollback', 'recovery', 'revision', 'revision', 'rollback', 'pending'];
    await eventually(() => expect(inbox.events('hook')).toEqual(events.map((event) => `${event} app`)));
    const rolledBack = (from: string): object => ({
      text: expect.stringContaining(`rolled back from ${from.slice(0, 7)} to ${good.slice(0, 7)}`),
    });
    // A failure waits only so long for its rollback, and is a message of its own if a busy agent takes longer.
    const timeOf = (index: number): number =>
      Date.parse(textAt(inbox.accepted('hook')[index]?.body, 'timestamp') ?? '');
    const isLate = timeOf(2) - timeOf(1) >= ROLLBACK_WAIT_MS;
    const texts = (name: string): unknown[] => {
      const bodies = inbox.accepted(name).map(({ body }) => body);
      const alone = bodies.find((body) => /^.* failed: /.test(textAt(body, 'text') ?? ''));
      return bodies.filter((body) => !isLate || body !== alone);
    };
    await eventually(() =>
      expect(texts('slack')).toMatchObject([{}, rolledBack(bad), {}, {}, {}, rolledBack(fixed), {}]),
    );
    await eventually(() => expect(texts('pager')).toMatchObject([rolledBack(bad)]));
    await eventually(() => expect(inbox.statuses('github', app.revision)).toEqual(['pending']));
    expect([good, bad, held].map((commit) => [...new Set(inbox.statuses('github', commit))])).toEqual([
      ['success'],
      ['failure'],
      [],
    ]);
    expect(inbox.firing('alerts')).toEqual([]);

    const overtaken = app.revision;
    await pendingOn(await app.push([version('5')]), 'AwaitingApproval');
    await eventually(() => expect(inbox.statuses('github', overtaken)).toEqual(['pending', 'error']));
    await app.remove();
    await eventually(async () => expect(await inbox.outboxes()).toEqual([]));
    expect(inbox.statuses('github', app.revision)).toEqual(['pending', 'error']);
  });

  test("of a parent cover its instances, but not those whose App is in the platform's namespace", async ({
    newTenant,
  }) => {
    const [tenant, other] = [await newTenant(), await newTenant()];
    const open = await TestDefinition.served(tenant, SHOWS_VALUES);
    const hidden = await TestDefinition.served(other, SHOWS_VALUES, {
      appNamespace: other.namespace,
      schema: schemaOf({}),
    });
    const inbox = await Inbox.of(tenant);
    const entry = await inbox.entry('webhook', 'hook', { children: true, events: ['failure', 'recovery'] });
    const sites = [open.site('open', { host: 'a' }), hidden.site('hidden', { host: 'a' }, tenant.namespace)];
    const parent = await tenant.deployed(sites, { notifications: [entry] });
    const { name } = appBehind(await conditionOn<Instance>(tenant, open.site('open', {}), READY)).metadata;

    await open.repository.commit(BROKEN);
    await parent.condition({ type: 'Ready', status: 'False' });
    await eventually(() => expect(inbox.events('hook')).toEqual([`failure ${name}`]));
    await open.repository.commit({ 'app.yaml': null });
    await parent.ready();
    await hidden.repository.commit(BROKEN);
    const events = [`failure ${name}`, `recovery ${name}`, 'failure app'];
    await eventually(() => expect(inbox.events('hook')).toEqual(events));
    expect(JSON.stringify(inbox.requests)).not.toContain(new URL(hidden.repository.url).pathname);
  });

  test('come from no outbox that the agent has not signed', async ({ tenant }) => {
    const inbox = await Inbox.of(tenant);
    const receiver = (await inbox.entry('webhook', 'hook')) as Notification;
    const address = { namespace: tenant.namespace, name: 'app' };
    const waiting = [{ ...messageIn(situation('failure')), app: address }];
    const channel = { receiver, entries: [receiver], groups: [], deferred: {}, firing: {}, commits: [], waiting };
    const forger = new OutboxStorage(tenant.client, address, Key.temporary(), undefined);
    await forger.save({ version: 1, apps: {}, channels: [channel] });
    await tenant.deployed([version('1')], { notifications: [receiver as JsonMap] });
    await eventually(() => expect(inbox.events('hook')).toEqual(['revision app']));
  });

  test('of a parent cover its descendants in any namespace, and no App that only bears its mark', async ({
    newTenant,
  }) => {
    const [tenant, other] = [await newTenant(), await newTenant()];
    const inbox = await Inbox.of(tenant);
    const events = { children: true, events: ['failure', 'recovery'] };
    const notifications = [
      await inbox.entry('webhook', 'hook', events),
      await inbox.entry('github', 'github', { children: true }),
      await inbox.entry('alertmanager', 'alerts', events),
    ];
    const family = await Family.of(tenant, { notifications });
    const [middle, near] = [family.app('middle'), family.app('near')];
    const far = other.handle('far', family.repository, {
      fetch: [{ git: { url: family.repository.url, subPath: 'far' } }],
    }).manifest;
    const farAway = { ...far, metadata: { ...far.metadata, namespace: other.namespace } };
    await family.install({
      root: [middle.manifest, near.manifest],
      middle: [farAway],
      near: [configMap('near')],
      far: [configMap('far')],
    });
    const { namespace } = tenant;
    const forged = family.app('forged', 'missing');
    const mark = `v1;${namespace}/root;App.towline.dev/${namespace}/forged`;
    await tenant.create(annotated(forged.manifest, { [ANNOTATION.identity]: mark }));
    await forged.failed('PathNotFound', 'any');

    await family.push({ near: BROKEN, far: BROKEN });
    const bad = near.revision;
    await eventually(() => expect(inbox.events('hook')).toEqual(['failure 2 Apps']));
    expect(inbox.firing('alerts')).toEqual(['far', 'near']);
    await family.push({ near: [configMap('near')], far: [configMap('far')] });
    await eventually(() => expect(inbox.events('hook')).toEqual(['failure 2 Apps', 'recovery 2 Apps']));
    await eventually(() => expect(inbox.statuses('github', near.revision)).toEqual(['success']));
    expect([inbox.statuses('github', bad), inbox.firing('alerts')]).toEqual([['failure'], []]);
    expect(inbox.accepted('github').map(({ body }) => body)).not.toContainEqual(
      expect.not.objectContaining({ context: `towline/${namespace}/root` }),
    );
    expect(JSON.stringify(inbox.requests)).not.toContain('forged');
  });
});
