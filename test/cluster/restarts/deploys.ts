import { expect } from 'vitest';
import { auditedRequests } from '../../support/cluster.ts';
import {
  account,
  annotated,
  configMap,
  deployment,
  job,
  secret,
  service,
  withMetadata,
} from '../../support/manifests.ts';
import { ask, CLOSED, expectMendedTo, heldAt, liveVersion, pendingOn, version } from '../../support/steering.ts';
import { agent, editRecord, test } from './rig.ts';

test.concurrent('a restart writes nothing and runs no Job again', async ({ own: tenant }) => {
  const expiring = job('once', '1', { ttlSecondsAfterFinished: 1 });
  const app = await tenant.deployed([deployment('web'), service('web'), secret('s'), expiring]);
  const paused = await tenant.deployed([configMap('paused')], { name: 'paused' });
  await (await paused.change({ paused: true })).describes(/^Paused/);
  await tenant.gone(expiring);

  const writes = async (): Promise<string[]> =>
    (await auditedRequests(tenant.namespace))
      .filter(
        ({ verb, impersonatedUser }) =>
          !['get', 'list'].includes(verb) && impersonatedUser?.username.includes(tenant.namespace),
      )
      .map(({ requestURI }) => requestURI);
  const before = await writes();
  await agent.restart();
  await app.barrier();
  await tenant.delete(configMap('paused'));
  await paused.describes(/^Paused.*it was deleted/);
  expect(await writes()).toEqual(before);
  expect(before).toHaveLength(5);
});

test.concurrent(
  'a paused App whose spec changed still follows health after a restart, or says that it cannot',
  async ({ own: tenant }) => {
    const app = await tenant.deployed([configMap('a'), configMap('b')]);
    await (await app.change({ paused: true, deploy: [{ apply: { timeout: '9m' } }] })).describes(/^Paused/);
    await agent.restart();
    await tenant.delete(configMap('a'));
    await app.describes(/^Paused.*unhealthy.*a: it was deleted/);
    await tenant.delete(account('deployer'));
    expect((await app.describes(/^Paused.*health cannot be followed.*no ServiceAccount/)).componentsReady).toBe('0/2');
    await tenant.create(account('deployer'));
    await (await app.change({ paused: false })).ready();
  },
);

test.concurrent(
  'what left the source while the agent was down is pruned, the last of its kind or namespace too',
  async ({ own: tenant, tenant: other }) => {
    const elsewhere = withMetadata(configMap('elsewhere'), { namespace: other.namespace });
    const app = await tenant.deployed([configMap('a'), configMap('b'), secret('last'), elsewhere]);
    await agent.restart(async () => {
      await app.push([configMap('a')]);
    });
    await app.succeeded();
    expect(await tenant.present(configMap('a'), configMap('b'), secret('last'), elsewhere)).toEqual(['a']);
  },
);

test.concurrent(
  'an agent that was down past the deadline finishes a release that became healthy',
  async ({ own: tenant }) => {
    const app = await tenant.deployed([version('1')], { apply: { rollbackOnFailure: true } });
    await app.push([job('first-wave', 'hang'), annotated(version('2'), { 'towline.dev/wave': '1' })]);
    await app.describes(/has not finished/);
    await agent.restart(async () => {
      await tenant.finishJob('first-wave');
      await editRecord(tenant, app, /"timeoutFrom":\d+/, '"timeoutFrom":0');
    });
    const { hold, history = [] } = await app.succeeded();
    expect([hold, history.map(({ result }) => result)]).toEqual([undefined, ['Succeeded', 'Succeeded']]);
    expect(await liveVersion(tenant)).toBe('2');
  },
);

test.concurrent('holds and gates outlast a restart, and a render costs one request', async ({ own: tenant }) => {
  const deployed = (name: string, spec = {}): ReturnType<typeof tenant.deployed> =>
    tenant.deployed([version('1', name)], { name, ...spec });
  const [plain, held, undone, closed] = await Promise.all([
    deployed('plain'),
    deployed('held'),
    deployed('undone', { apply: { rollbackOnFailure: true } }),
    deployed('closed'),
  ]);
  const requests = async (): Promise<string[]> =>
    (await auditedRequests(tenant.namespace))
      .filter(
        ({ user, objectRef }) =>
          objectRef?.namespace === tenant.namespace &&
          objectRef.resource === 'secrets' &&
          user.username.endsWith(':towline'),
      )
      .map(({ verb }) => verb);
  expect(await requests()).toEqual(['create', 'create', 'create', 'create']);

  const first = held.revision;
  await Promise.all([
    held
      .deploy([version('2', 'held')])
      .then(() => ask(tenant, held, 'rollback', '1/a'))
      .then(() => heldAt(held, first)),
    undone.push([configMap('undone', { 'no key': '' })]).then(() => undone.failed('RolledBack', 'any')),
    closed
      .change({ windows: CLOSED })
      .then(() => closed.succeeded())
      .then(() => closed.push([version('2', 'closed')]))
      .then(() => pendingOn(closed, 'OutsideWindow')),
  ]);
  const apps = [plain, held, undone, closed];
  const histories = (): Promise<unknown[]> => Promise.all(apps.map(async (app) => (await app.get()).status?.history));

  const [before, earlier] = await agent.restart(() => Promise.all([requests(), histories()]));
  await Promise.all(apps.map(({ manifest: { metadata } }) => expectMendedTo(tenant, '1', metadata.name)));
  await Promise.all([
    plain.barrier(),
    heldAt(held, first),
    undone.failed('RolledBack', 'any'),
    pendingOn(closed, 'OutsideWindow'),
  ]);
  expect(await histories()).toEqual(earlier);
  // Each App reads its stored render once.
  expect((await requests()).slice(before.length)).toEqual(['get', 'get', 'get', 'get']);

  await ask(tenant, held, 'resume', 'a');
  await held.succeeded();
  expect(await liveVersion(tenant, 'held')).toBe('2');
});
