import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { startApiProxy, type Exchange } from '../support/api-proxy.ts';
import { cluster, startAgent } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { account, claim, configMap, deployment, role, secret, service, withMetadata } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';

const SEED = 20_261_226;
/** Above the number of requests in any phase, which a test below checks. */
const MAX_REQUESTS = 36;
/** Every phase has at least this many, so each case of the sample meets its fault three times. */
const MIN_REQUESTS = 12;

type Fault = (exchange: Exchange, kill: () => Promise<unknown>) => Promise<unknown>;

const FAULTS: Record<string, Fault> = {
  fails: async ({ response }) => response.writeHead(500).end(),
  'is delayed': ({ relay }) => delay(2500).then(() => relay()),
  'lands, and its answer is cut': ({ send, response }) => send().then(() => response.destroy()),
  'is lost with the agent': (_, kill) => kill(),
  'lands, and the agent is killed': ({ send }, kill) => send().then(kill),
};

const names = Object.keys(FAULTS);
const cases =
  process.env.TOWLINE_FAULTS === 'all'
    ? names.flatMap((fault) => Array.from({ length: MAX_REQUESTS }, (_, index) => [index + 1, fault] as const))
    : fc
        .sample(fc.noBias(fc.integer({ min: 1, max: MIN_REQUESTS })), { seed: SEED, numRuns: names.length })
        .map((nth, index) => [nth, names[index] ?? ''] as const);

test.for([[MAX_REQUESTS + 1, 'fails'] as const, ...cases])(
  'when request %i of an install, an upgrade and a teardown %s, nothing is lost or left over',
  async ([nth, fault], { newTenant }) => {
    const [tenant, other] = [await newTenant({ shard: true }), await newTenant()];
    const proxy = await startApiProxy(cluster.access);
    const start = (): ReturnType<typeof startAgent> =>
      startAgent({ access: proxy.access, args: ['--shard', tenant.namespace] });
    let agent = await start();
    let [seen, killed] = [Infinity, false];
    const kill = async (): Promise<void> => {
      await agent.kill();
      killed = true;
    };
    proxy.handle = (exchange) => (++seen === nth ? (FAULTS[fault] as Fault)(exchange, kill) : exchange.relay());

    /** `meanwhile` comes when the fault has killed the agent, or else when it has reached `isDone`. */
    const phase = async (
      begin: () => Promise<unknown>,
      isDone: () => Promise<boolean>,
      meanwhile?: () => Promise<unknown>,
    ): Promise<void> => {
      seen = 0;
      await begin();
      await eventually(async () => killed || isDone());
      const count = seen;
      seen = Infinity;
      if (count >= nth && fault.includes('agent')) await eventually(() => killed);
      else expect(count).toBeGreaterThanOrEqual(MIN_REQUESTS);
      if (nth > MAX_REQUESTS) expect(count).toBeLessThanOrEqual(MAX_REQUESTS);
      await meanwhile?.();
      if (killed) [agent, killed] = [await start(), false];
      await eventually(isDone);
    };

    const elsewhere = withMetadata(configMap('elsewhere'), { namespace: other.namespace });
    const first = [
      configMap('stays'),
      deployment('web'),
      configMap('dropped'),
      secret('last'),
      elsewhere,
      claim('data'),
    ];
    const second = [configMap('stays', { key: 'new' }), deployment('web', '2'), service('web')];
    // Each is the only one of its kind, and leaves the source while the agent may be down.
    const [fleeting, alsoFleeting] = [account('fleeting'), role('fleeting', [])];
    const bystander = await tenant.create(
      withMetadata(configMap('bystander'), {
        labels: { 'towline.dev/app': 'app', 'towline.dev/app-namespace': tenant.namespace },
      }),
    );
    const expectOnly = async (...objects: KubeObject[]): Promise<void> => {
      const everything = [...first, service('web'), fleeting, alsoFleeting];
      const named = ({ kind, metadata }: KubeObject): string => `${kind} ${metadata.name}`;
      const live = await Promise.all(everything.map((object) => tenant.get(object)));
      expect(live.flatMap((object) => (object ? named(object) : [])).sort()).toEqual(objects.map(named).sort());
      expect(await tenant.get(bystander)).toEqual(bystander);
    };
    const lasting = (): Promise<unknown[]> =>
      Promise.all([configMap('stays'), deployment('web'), claim('data')].map((object) => tenant.uid(object)));

    const repository = await tenant.repository('app');
    const app = tenant.handle('app', repository, {
      fetch: [{ git: { url: repository.url } }],
      deploy: [{ apply: { wait: false } }],
    });
    const isDeployed = async (): Promise<boolean> => (await app.get()).status?.appliedRevision === app.revision;
    await app.push([...first, fleeting]);
    await phase(
      () => tenant.create(app.manifest),
      isDeployed,
      () => app.push(first),
    );
    await expectOnly(...first);
    const uids = await lasting();

    await phase(
      () => app.push([...second, alsoFleeting]),
      isDeployed,
      () => app.push(second),
    );
    await expectOnly(...second, claim('data'));
    expect(await lasting()).toEqual(uids);
    expect(await tenant.get(configMap('stays'))).toMatchObject({ data: { key: 'new' } });

    await app.deploy([...second, secret('last'), elsewhere, fleeting]);
    await phase(
      () => tenant.delete(app.manifest),
      async () => (await tenant.get(app.manifest)) === undefined,
    );
    await expectOnly(claim('data'));
  },
);
