import fc from 'fast-check';
import { expect, test } from 'vitest';
import { linesOf, packet, readPackets } from '../../../src/fetch/git/packets.ts';
import { gitAccessTo, submoduleAccess } from '../../../src/fetch/git/remote.ts';
import { parseImageReference } from '../../../src/fetch/image/reference.ts';
import { accessAs, mayCarryCredentials, redirectTarget } from '../../../src/fetch/net/access.ts';
import { networkFailure, retryAfterMs } from '../../../src/fetch/net/failures.ts';
import { alignToTick, retryWaitMs } from '../../../src/fetch/shared/timing.ts';

// Nothing in this file opens a socket or asks a name server.
const access = accessAs(new URL('https://example.com/shop.git'), undefined, undefined);

test.each([
  ['http://example.com/shop.git', 'from https to http'],
  ['file:///shop.git', 'no HTTP URL'],
])('a redirect to %s is refused', (location, words) => {
  expect(() => redirectTarget(access.url, location)).toThrow(words);
});

test.each([
  ['https://example.com/a', 'https://example.com:443/b', true],
  ['http://example.com', 'https://example.com', true],
  ['https://example.com', 'http://example.com', false],
  ['https://example.com', 'https://example.com:8443', false],
  ['http://example.com:8080', 'https://example.com:8080', false],
  ['https://example.com', 'https://git.example.com', false],
])('credentials for %s go to %s: %s', (givenFor, to, expected) => {
  expect(mayCarryCredentials(new URL(givenFor), new URL(to))).toBe(expected);
});

test.each([
  ['30', 30_000],
  ['0', 1000],
  ['86400', 600_000],
  ['Thu, 01 Jan 1970 00:01:00 GMT', 60_000],
  ['soon', 5000],
  [undefined, 5000],
])('Retry-After: %s pauses for %i ms', (header, expected) => {
  expect(retryAfterMs(header, 0)).toBe(expected);
});

test.each(['ENOTFOUND', 'EAI_AGAIN'])('%s names the host', (code) => {
  const { details } = networkFailure(Object.assign(new Error(code), { code }), access.url, access, 1);
  expect(details).toMatchObject({ reason: 'HostNotFound', cause: 'the name example.com cannot be resolved' });
});

test('a poll is due within a twentieth of its period, and within what a timer can hold', () => {
  const property = fc.property(fc.nat(), fc.integer({ min: 1000, max: 86_400_000 }), (now, periodMs) => {
    expect(Math.abs(alignToTick(now, periodMs, periodMs) - periodMs)).toBeLessThanOrEqual(periodMs / 20 + 0.01);
  });
  fc.assert(property, { seed: 1 });
  expect(alignToTick(0, 2 ** 40, 2 ** 40)).toBe(86_400_000);
});

test('the wait before a retry doubles up to the period', () => {
  expect([1, 2, 3, 4, 5000].map((failures) => retryWaitMs(failures, 5000))).toEqual([800, 1600, 3200, 5000, 5000]);
  expect(retryWaitMs(9, 0)).toBe(800);
});

test('packets are read the same however they are split, and never from a truncated response', async () => {
  const lines = fc.array(fc.stringMatching(/^[a-zé0-9]{1,20}$/));
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 30 }), fc.nat(), async (sent, size, cut) => {
    const whole = Buffer.from(`${sent.map(packet).join('')}0000`);
    async function* chunks(bytes: Buffer): AsyncIterable<Buffer> {
      for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
    }
    expect(await linesOf(readPackets(chunks(whole), access))).toEqual(sent);
    const truncated = chunks(whole.subarray(0, cut % whole.length));
    await expect(linesOf(readPackets(truncated, access))).rejects.toThrow('broke off');
  });
  await fc.assert(property, { seed: 1 });
});

test.each<[string, (padding: string) => unknown]>([
  ['an HTTP URL', (padding) => gitAccessTo(`https://example.com/${padding}`, undefined)],
  ['an SSH URL', (padding) => gitAccessTo(`git@example.com:${padding}`, undefined)],
  ["a submodule's relative URL", (padding) => submoduleAccess(access, `../${padding}`)],
  ['the name of an image', (padding) => parseImageReference(`example.com/${padding}`, false)],
])('%s has a limit', (_, parse) => {
  expect(() => parse('a'.repeat(8192))).toThrow('longer than 8192 characters');
});
