import { randomBytes } from 'node:crypto';
import { mkdir, readFile, readdir, rm, truncate, writeFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { SOON, answerWith, failureOf, scratch, serveFiles, startRig, textOf } from './rig.ts';

const FORTY = Array.from({ length: 40 }, (_, index) => `app-${index}`);

test('a host that goes away is reported once, and so is its return', async () => {
  const { server, repository, url } = await serveFiles();
  const rig = await startRig();
  await rig.git({ url }, { subscriber: 'a' });
  await server.stop();
  await rig.fetcher.pollNow(['a']);
  await rig.fetcher.pollNow(['a']);
  expect(rig.changes).toEqual(['a']);
  const failure = await failureOf(rig.git({ url }, { subscriber: 'a' }));
  expect(failure).toMatchObject({ reason: 'ConnectionFailed', hint: expect.stringContaining('host is up') });
  expect(failure.terminal).toBeUndefined();

  const pushed = await repository.commit({ 'a.yaml': 'two' });
  await server.start();
  await rig.fetcher.pollNow(['a']);
  expect(rig.changes).toEqual(['a', 'a']);
  expect((await rig.git({ url }, { subscriber: 'a' })).revision).toBe(pushed);
});

test.each([
  ['poll', 'main'],
  ['download', '1'.repeat(40)],
])('however often Apps retry, a failed %s backs off', async (_kind, ref) => {
  const times: number[] = [];
  const url = await answerWith((_request, response) => {
    times.push(performance.now());
    response.writeHead(500).end();
  });
  const rig = await startRig();
  await vi.waitFor(async () => {
    await Promise.all(FORTY.map((subscriber) => failureOf(rig.git({ url, ref }, { subscriber }))));
    expect(times).toHaveLength(3);
  }, SOON);
  const [first = 0, second = 0, third = 0] = times;
  expect(second - first).toBeGreaterThan(790);
  expect(third - second).toBeGreaterThan(1590);
});

test('forty repositories that hang do not hold up another on their host', async () => {
  const held: ServerResponse[] = [];
  const { server, url, commit } = await serveFiles(undefined, {
    intercept: (request, response) => request.url?.startsWith('/app-') === true && held.push(response) > 0,
  });
  const rig = await startRig();
  const hanging = FORTY.map((subscriber) => failureOf(rig.git({ url: `${server.url}/${subscriber}` }, { subscriber })));
  expect((await rig.git({ url })).revision).toBe(commit);
  expect(rig.requests).toEqual(['poll', 'download']);
  await vi.waitFor(() => expect(held).toHaveLength(40), SOON);
  await rig.fetcher.close();
  await Promise.allSettled(hanging);
  await vi.waitFor(() => expect(held.filter(({ closed }) => !closed)).toEqual([]), SOON);
});

test('forty Apps on a silent host share one request, which times out', async () => {
  let requests = 0;
  const url = await answerWith(() => requests++);
  const rig = await startRig({ limits: { silenceMs: 500 } });
  const failures = await Promise.all(FORTY.map((subscriber) => failureOf(rig.git({ url }, { subscriber }))));
  expect(new Set(failures.map(({ reason, cause }) => `${reason}: ${cause}`))).toEqual(
    new Set([`Timeout: ${new URL(url).host} said nothing for 0.5s`]),
  );
  expect(requests).toBe(1);
});

test.each([
  ['stops in mid-answer', { silenceMs: 500 }, false, 'said nothing for 0.5s'],
  ['drips without end', { pollMs: 500 }, true, 'longer than the limit of 0.5s'],
])('a host that %s times out', async (_name, limits, drips, words) => {
  const url = await answerWith((_request, response) => {
    response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-advertisement' }).write('0005x');
    const timer = setInterval(() => drips && response.write('0005x'), 20);
    response.on('close', () => clearInterval(timer));
  });
  const failure = await failureOf((await startRig({ limits })).git({ url }));
  expect(failure).toMatchObject({ reason: 'Timeout', cause: expect.stringContaining(words) });
});

test('after a 429 the host gets no requests until Retry-After, and other repositories carry on', async () => {
  const { server, url, commit } = await serveFiles(undefined, {
    intercept: (request, response) =>
      request.url?.startsWith('/busy') === true && Boolean(response.writeHead(429, { 'retry-after': '300' }).end()),
  });
  const rig = await startRig();
  for (let round = 0; round < 2; round++) {
    const asked = FORTY.map((subscriber) => failureOf(rig.git({ url: `${server.url}/busy` }, { subscriber })));
    expect(new Set((await Promise.all(asked)).map(({ reason }) => reason))).toEqual(new Set(['RateLimited']));
    await rig.fetcher.pollNow(FORTY);
  }
  expect(server.requests).toHaveLength(1);
  expect((await rig.git({ url })).revision).toBe(commit);
});

test('polling resumes when the pause is over', async () => {
  let requests = 0;
  const { url } = await serveFiles(undefined, {
    intercept: (_request, response) =>
      ++requests === 1 && Boolean(response.writeHead(429, { 'retry-after': '1' }).end()),
  });
  const rig = await startRig();
  expect((await failureOf(rig.git({ url }, { subscriber: 'a', periodMs: 100 }))).reason).toBe('RateLimited');
  await vi.waitFor(() => expect(rig.changes).toEqual(['a']), SOON);
});

test.each([
  ['is cut', (response: ServerResponse) => response.destroy()],
  ['ends early as if it were whole', (response: ServerResponse) => response.end()],
])('a download that %s leaves nothing behind, and the next one works', async (_name, cut) => {
  let cutting = true;
  const content = randomBytes(400_000);
  const { url } = await serveFiles(
    { content },
    {
      intercept: (_request, response) => {
        const write = response.write.bind(response);
        let sent = 0;
        response.write = (chunk: Buffer): boolean => {
          if (!cutting || (sent += chunk.length) < 200_000) return write(chunk);
          cut(response);
          return true;
        };
        return false;
      },
    },
  );
  const rig = await startRig();
  expect((await failureOf(rig.git({ url }, { subscriber: 'a' }))).reason).toBe('ConnectionFailed');
  expect(await rig.cachedFiles()).toEqual([]);
  cutting = false;
  const { tree } = await vi.waitFor(() => rig.git({ url }, { subscriber: 'a' }), SOON);
  expect(content.equals(await tree.read('content'))).toBe(true);
});

async function flipByte(file: string): Promise<void> {
  const bytes = await readFile(file);
  const middle = bytes.length >> 1;
  bytes.writeUInt8(bytes.readUInt8(middle) ^ 1, middle);
  await writeFile(file, bytes);
}

describe.each<[string, (files: string[], cacheDir: string) => Promise<unknown>]>([
  ['deleted', (_files, cacheDir) => rm(cacheDir, { recursive: true })],
  ['cut short', (files) => Promise.all(files.map((file) => truncate(file, 9)))],
  ['altered', (files) => Promise.all(files.map(flipByte))],
])('a cache that was %s', (_name, damage) => {
  const text = randomBytes(5000).toString('hex');

  test('is rebuilt once for all who read it', async () => {
    const { url } = await serveFiles({ 'a/text': text, 'b/kept': 'kept' });
    const rig = await startRig();
    const { tree } = await rig.git({ url }, { subscriber: 'a' });
    await damage(await rig.cachedFiles(), rig.cacheDir);
    const read = await Promise.all(FORTY.flatMap(() => [textOf(tree, 'a/text'), textOf(tree, 'b/kept')]));
    expect(new Set(read)).toEqual(new Set([text, 'kept']));
    expect(rig.count('download')).toBe(2);
  });

  test('is rebuilt when the next commit comes as changes to it', async () => {
    const { repository, url } = await serveFiles({ 'a/text': text, 'b/kept': 'kept' });
    const rig = await startRig();
    await rig.git({ url });
    await damage(await rig.cachedFiles(), rig.cacheDir);
    await repository.commit({ 'a/text': `${text}!` });
    const { tree } = await rig.git({ url });
    expect([await textOf(tree, 'a/text'), await textOf(tree, 'b/kept')]).toEqual([`${text}!`, 'kept']);
  });
});

test('a cache that cannot be written is reported, until it can be', async () => {
  const { url, commit } = await serveFiles();
  const cacheDir = join(await scratch(), 'cache');
  await writeFile(cacheDir, '');
  const rig = await startRig({ cacheDir });
  expect((await failureOf(rig.git({ url }))).reason).toBe('CacheUnavailable');
  await rm(cacheDir);
  expect((await vi.waitFor(() => rig.git({ url }), SOON)).revision).toBe(commit);
});

test("what a killed agent left in the cache is removed, and a running one's is not", async () => {
  const { url } = await serveFiles();
  const cacheDir = await scratch();
  const [killed, running] = [process.pid, process.ppid].map((pid) => `sources-${pid}-0123456789ab`);
  for (const name of [killed, running, 'other']) await mkdir(`${cacheDir}/${name}`);
  const rig = await startRig({ cacheDir });
  await rig.git({ url });
  await rig.fetcher.close();
  expect((await readdir(cacheDir)).sort()).toEqual(['other', running]);
});
