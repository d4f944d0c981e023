import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import http from 'node:http';
import { type Socket, connect } from 'node:net';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { HostPolicy, type HostRules } from '../../../src/fetch/net/policy.ts';
import { type Rig, answerWith, failureOf, listen, scratch, serveFiles, startRig } from './rig.ts';

async function selfSigned(name = 'IP:127.0.0.1'): Promise<{ key: string; cert: string }> {
  const cwd = await scratch();
  const command = `req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=${name}`;
  await promisify(execFile)('openssl', command.split(' '), { cwd });
  return { key: await readFile(`${cwd}/key`, 'utf8'), cert: await readFile(`${cwd}/cert`, 'utf8') };
}

/** A forward proxy that wants the login `agent:hunter2`, and leads to `target` alone. */
async function proxyTo(target: string): Promise<{ address: string; seen: string[] }> {
  const seen: string[] = [];
  const port = Number(new URL(target).port);
  const admits = ({ method = '', headers }: http.IncomingMessage): boolean => {
    seen.push(method);
    return headers['proxy-authorization'] === `Basic ${btoa('agent:hunter2')}`;
  };
  const proxy = http.createServer((request, response) => {
    if (!admits(request)) return void response.writeHead(407).end();
    const { method, headers, url: path } = request;
    const onward = http.request({ host: '127.0.0.1', port, method, headers, path }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    request.pipe(onward.on('error', () => response.destroy()));
  });
  proxy.on('connect', (request: http.IncomingMessage, client: Socket) => {
    client.on('error', () => {});
    if (!admits(request)) return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    const onward = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client.pipe(onward.on('error', () => client.destroy())).pipe(client);
  });
  return { address: new URL(await listen(proxy)).host, seen };
}

test('a private CA is trusted only for the Apps that name it', async () => {
  const [tls, other] = await Promise.all([selfSigned(), selfSigned()]);
  const { url, commit } = await serveFiles(undefined, { tls });
  const rig = await startRig();
  const bundle = `\uFEFF${other.cert}# Ours\n${tls.cert}`.replaceAll('\n', '\r\n');
  for (const ca of [tls.cert, bundle]) {
    expect((await rig.git({ url }, { secret: { 'ca.crt': ca } })).revision).toBe(commit);
  }
  for (const ask of [{}, { secret: { 'ca.crt': other.cert } }]) {
    expect(await failureOf(rig.git({ url }, ask))).toMatchObject({
      reason: 'CertificateRejected',
      hint: expect.stringContaining('ca.crt'),
    });
  }
});

test('a certificate for another name is refused', async () => {
  const tls = await selfSigned('DNS:other.invalid');
  const { url } = await serveFiles(undefined, { tls });
  const { hint } = await failureOf((await startRig()).git({ url }, { secret: { 'ca.crt': tls.cert } }));
  expect(hint).toContain('a name that the certificate covers');
});

test('https to a plain port is explained', async () => {
  const { url } = await serveFiles();
  const { hint } = await failureOf((await startRig()).git({ url: url.replace('http', 'https') }));
  expect(hint).toBe('Check that this port speaks https.');
});

describe.each(['http', 'https'])('%s behind a proxy', (scheme) => {
  test('goes through it, unless the host is exempt', async () => {
    const tls = await selfSigned();
    const { url, commit } = await serveFiles(undefined, scheme === 'https' ? { tls } : {});
    const { address, seen } = await proxyTo(url);
    const fetch = async (setting: string, noProxy?: string): Promise<string> => {
      const rig = await startRig({ proxy: { [`${scheme}Proxy`]: setting, noProxy } });
      return (await rig.git({ url }, { secret: { 'ca.crt': tls.cert } })).revision;
    };
    expect(await fetch(address, 'example.com, 127.0.0.1')).toBe(commit);
    expect(seen).toEqual([]);
    expect(await fetch(`agent:hunter2@${address}`, 'example.com')).toBe(commit);
    expect(new Set(seen)).toEqual(new Set(scheme === 'https' ? ['CONNECT'] : ['GET', 'POST']));

    for (const [setting, reason] of [
      [`http://agent:hunter3@${address}`, 'ProxyRefused'],
      [`http://agent:hunter3/@${address}`, 'InvalidProxy'],
      [`http://agent:hunter3%@${address}`, 'InvalidProxy'],
    ] as const) {
      const failure = await failureOf(fetch(setting));
      expect(failure).toMatchObject({ reason });
      expect(failure.message).not.toContain('hunter');
    }
  });

  test('times out if the proxy is silent', async () => {
    const url = (await answerWith(() => {})).replace('http', scheme);
    const silent = http.createServer(() => {}).on('connect', (_request, client: Socket) => client.unref());
    const rig = await startRig({ proxy: { [`${scheme}Proxy`]: await listen(silent) }, limits: { silenceMs: 500 } });
    expect((await failureOf(rig.git({ url }))).cause).toContain('said nothing for 0.5s');
  });
});

test("the agent's own proxy may be on a denied address, and a name behind it is still checked", async () => {
  const { url, commit } = await serveFiles();
  const { address, seen } = await proxyTo(url);
  const proxy = { httpProxy: `agent:hunter2@${address.replace('127.0.0.1', 'localhost')}` };
  const named = { url: url.replace('127.0.0.1', 'localhost') };
  const fetchUnder = async (rules: HostRules): ReturnType<Rig['git']> =>
    (await startRig({ proxy, hosts: new HostPolicy(rules) })).git(named);
  for (const rules of [{ deny: ['loopback'] }, { allow: ['192.0.2.0/24'] }]) {
    expect((await failureOf(fetchUnder(rules))).reason).toBe('AddressForbidden');
  }
  expect(seen).toEqual([]);
  expect((await fetchUnder({ deny: ['127.0.0.0/8', '::1'] })).revision).toBe(commit);
});

test('a redirect to a denied host is not followed', async () => {
  const { server } = await serveFiles();
  const front = await answerWith(({ url }, response) => {
    response.writeHead(302, { location: `${server.url.replace('127.0.0.1', 'localhost')}${url}` }).end();
  });
  const rig = await startRig({ hosts: new HostPolicy({ deny: ['localhost'] }) });
  expect((await failureOf(rig.git({ url: `${front}/shop.git` }))).cause).toBe(
    "localhost is refused by the agent's --deny-host",
  );
  expect(server.requests).toEqual([]);
});
