import { describe, expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { stateOf } from '../../../src/client/view/summary.ts';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { configMap, deployment, secret } from '../../support/manifests.ts';
import { ask, CLOSED, expectMendedTo, liveVersion, pendingOn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

describe.concurrent('gates', () => {
  test('a closed window says when the next opens, mends drift, and is forced for one change only', async ({
    tenant,
  }) => {
    const app = await tenant.deployed([version('1')]);
    const opening = new Date(Date.now() + 3 * 86_400_000);
    opening.setUTCHours(3, 30, 0, 0);
    const cron = `0-29 9 ${opening.getUTCDate()} * *`;
    await (await app.change({ windows: [{ kind: 'allow', cron, timeZone: 'Asia/Kolkata' }] })).ready();
    const { pending, friendlyDescription } = await pendingOn(await app.push([version('2')]), 'OutsideWindow');
    expect(Date.parse(pending?.nextWindow ?? '')).toBe(opening.getTime());
    expect(friendlyDescription).toContain(`the next opens at ${pending?.nextWindow}`);
    await app.condition({ type: 'Ready', status: 'True' });
    await expectMendedTo(tenant, '1');
    expect((await ask(tenant, app, 'sync', 'a')).pending).toEqual(pending);

    await ask(tenant, app, 'sync', 'force/a');
    expect((await app.succeeded()).pending).toBeUndefined();
    await pendingOn(await app.push([version('3')]), 'OutsideWindow');
    await app.change({ windows: [{ ...CLOSED[0], timeZone: 'Mars/Olympus' }] });
    expect(await app.failed('InvalidWindow', 'any')).toMatch(
      'spec.windows[0].timeZone: there is no time zone Mars/Olympus',
    );
    expect(await liveVersion(tenant)).toBe('2');
    await (await app.change({ windows: [{ kind: 'allow', cron: '* * * * *' }] })).succeeded();
  });

  test('a parent does not time out while its children wait for an approval or a window', async ({ tenant }) => {
    const within = (timeout: string): JsonMap => ({ deploy: [{ apply: { timeout } }] });
    const family = await Family.of(tenant);
    const [asks, closed] = [
      family.app('asks', 'a', { approval: 'manual' }),
      family.app('closed', 'b', { windows: CLOSED }),
    ];
    await family.push({ root: [asks.manifest, closed.manifest], a: [configMap('a')], b: [configMap('b')] });
    await tenant.create(family.parent.manifest);
    const { pending } = await pendingOn(asks, 'AwaitingApproval');
    await pendingOn(closed, 'OutsideWindow');
    await family.parent.describes(/AwaitingApproval/);
    await family.parent.change(within('1s'));
    // A longer timeout that begins later and passes shows that the parent's would have passed.
    await (await tenant.app([deployment('clock', 'hang')], within('2s'))).failed('Timeout');
    await eventually(async () => expect(stateOf(await family.parent.get())).toBe('Waiting'));

    await family.parent.change(within('5m'));
    await ask(tenant, asks, 'approve', pending?.id ?? '');
    await ask(tenant, closed, 'sync', 'force/a');
    await family.parent.succeeded();
  });

  test('an approval releases that change and no later one, and the summary shows no value', async ({ tenant }) => {
    const app = await tenant.app([version('1'), secret('s', { key: 'first-password' }), configMap('old')], {
      approval: 'manual',
    });
    const first = await pendingOn(app, 'AwaitingApproval');
    expect([first.pending?.summary, await liveVersion(tenant)]).toEqual(['3 to add', undefined]);
    await ask(tenant, app, 'approve', first.pending?.id ?? '');
    await app.ready();

    await app.push([version('2'), secret('s', { key: 'second-password' }), configMap('new')]);
    const { pending } = await pendingOn(app, 'AwaitingApproval');
    expect(pending?.summary).toBe('1 to add, 2 to change, 1 to remove');
    expect(pending?.changes).toContainEqual(
      expect.objectContaining({ name: 'map', action: 'Change', message: 'data.key' }),
    );
    expect(JSON.stringify(tenant.seen)).not.toContain('-password');

    const later = await pendingOn(await app.push([version('3')]), 'AwaitingApproval');
    expect((await ask(tenant, app, 'approve', pending?.id ?? '')).pending).toEqual(later.pending);
    expect((await ask(tenant, app, 'sync', 'force/a')).pending).toEqual(later.pending);
    await expectMendedTo(tenant, '1');
    await ask(tenant, app, 'approve', later.pending?.id ?? '');
    await app.succeeded();
    expect(await liveVersion(tenant)).toBe('3');
    // A commit that changes no object has nothing to approve.
    expect((await app.barrier()).history).toHaveLength(2);
  });

  test('a changed Secret or spec waits too', async ({ tenant }) => {
    const values = await tenant.create(secret('values', { 'values.yaml': 'key: from-secret-1' }));
    const files = { 'map.yaml.njk': JSON.stringify(version('{{ values.key }}')) };
    const app = await tenant.deployed(files, { valuesFrom: [{ secretRef: { name: 'values' } }] });
    await (await app.change({ approval: 'manual' })).ready();
    await tenant.patch(values, { stringData: { 'values.yaml': 'key: from-secret-2' } });
    await pendingOn(app, 'AwaitingApproval');
    await (
      await app.change({ values: { key: 'from-spec' } })
    ).condition({ type: 'Reconciling', reason: 'AwaitingApproval' });
    await expectMendedTo(tenant, 'from-secret-1');
  });
});
