import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, type Socket, createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { HostPolicy } from '../../../src/fetch/net/policy.ts';
import { PUBLISHERS, type Publisher } from '../../support/servers/publishers.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { LOGIN, answerWith, failureOf, startRig, textOf } from './rig.ts';

/** Accepts connections and never responds. */
async function silentHost(): Promise<{ host: string; sockets: Socket[] }> {
  const sockets: Socket[] = [];
  const server = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await new Promise<void>((ready) => server.listen(0, '127.0.0.1', ready));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, sockets };
}

/** A docker config is for one host. */
function secretAt({ secret, host }: Publisher, other: string): Record<string, string> {
  return Object.fromEntries(Object.entries(secret).map(([key, text]) => [key, text.replace(host, other)]));
}

const FORTY = Array.from({ length: 40 }, (_, index) => `app-${index}`);

describe.each<[string, () => Promise<Publisher>]>(Object.entries(PUBLISHERS))('%s', (kind, start) => {
  test('is polled and downloaded once for all Apps with its credentials, and for no others', async () => {
    const source = await start();
    const { secret, wrongSecret } = source;
    const first = await source.publish({ 'config/a.yaml': 'one', 'same/b.yaml': 'same' });
    const rig = await startRig();
    const spec = source.spec(LOGIN);
    const fetchAll = (): ReturnType<typeof rig.all> =>
      Promise.all(FORTY.map((subscriber) => rig.one(spec, { subscriber, secret })));
    const [before] = await fetchAll();
    if (!before) throw new Error('Nothing was fetched.');
    expect([before.revision, await textOf(before.tree, 'config/a.yaml')]).toEqual([first, 'one']);
    // Polling a URL downloads the file.
    const downloads = kind === 'http' ? 0 : 1;
    expect([rig.count('poll'), rig.count('download')]).toEqual([1, downloads]);

    await rig.fetcher.pollNow(FORTY);
    expect((await fetchAll())[0]?.tree).toBe(before.tree);
    expect([rig.count('poll'), rig.count('download'), rig.changes]).toEqual([2, downloads, []]);

    const second = await source.publish({ 'config/a.yaml': 'two', 'same/b.yaml': 'same' });
    await rig.fetcher.pollNow(FORTY);
    expect(rig.changes).toEqual(FORTY);
    expect(new Set((await fetchAll()).map(({ revision }) => revision))).toEqual(new Set([second]));
    expect(rig.count('download')).toBe(2 * downloads);
    const { tree } = await rig.one(spec, { subscriber: 'app-0', secret });
    expect(await tree.digest('same')).toBe(await before.tree.digest('same'));
    expect(await tree.digest('config')).not.toBe(await before.tree.digest('config'));

    const refused = await failureOf(rig.one(spec, { secret: wrongSecret }));
    expect(refused.reason).toBe('AuthenticationFailed');
    expect(refused.message).not.toContain('wrong-password');
    expect((await failureOf(rig.one(source.spec(undefined)))).reason).toMatch(/AuthenticationFailed|InvalidSecret/);

    for (const file of await rig.cachedFiles()) await writeFile(file, 'damaged');
    expect(await textOf(tree, 'config/a.yaml')).toBe('two');
  });

  test('obeys the limits, the host policy and the deadline', async () => {
    const source = await start();
    const failure = async (options: Parameters<typeof startRig>[0], host = source.host): Promise<string> => {
      const rig = await startRig(options);
      const secret = secretAt(source, host);
      const fetches = FORTY.map((subscriber) => failureOf(rig.one(source.spec(LOGIN, host), { subscriber, secret })));
      const failures = await Promise.all(fetches);
      expect(rig.count('poll') + rig.count('failed poll')).toBe(1);
      return [...new Set(failures.map(({ reason, cause }) => `${reason}: ${cause}`))].join('\n');
    };
    await source.publish({ 'noise.bin': randomBytes(50_000), 'zeros.bin': Buffer.alloc(500_000) });
    expect(await failure({ limits: { downloadBytes: 40_000 } })).toMatch(/^LimitExceeded: .* 40000 bytes$/);
    expect(await failure({ limits: { unpackedBytes: 400_000 } })).toMatch(/^LimitExceeded: .* once unpacked$/);

    const { host, sockets } = await silentHost();
    const hosts = new HostPolicy({ deny: ['127.0.0.0/8', '::1'] });
    expect(await failure({ hosts }, host)).toBe("AddressForbidden: 127.0.0.1 is refused by the agent's --deny-host");
    expect(await failure({ hosts }, host.replace('127.0.0.1', 'localhost'))).toMatch(/^AddressForbidden: localhost /);
    expect(sockets).toHaveLength(0);
    expect(await failure({ limits: { pollMs: 200, downloadMs: 200 } }, host)).toMatch(/^Timeout: .* limit of 0.2s$/);

    if (kind === 'git over SSH') return;
    let requests = 0;
    const busy = new URL(
      await answerWith((_, response) => response.writeHead(429, { 'retry-after': `${++requests + 60}` }).end()),
    );
    const rig = await startRig();
    for (const _ of FORTY) {
      const fetching = rig.one(source.spec(LOGIN, busy.host), { secret: secretAt(source, busy.host) });
      expect((await failureOf(fetching)).reason).toBe('RateLimited');
    }
    expect(requests).toBe(1);
  });
});
