import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Failure } from '../../../src/api/failure.ts';
import { newestMatch } from '../../../src/fetch/image/tag-pattern.ts';
import { SEEDED } from '../apply/objects.ts';

const DIGEST = 'f'.repeat(64);

/** The tag, or the reason why there is none. It must not depend on the order in which the registry lists the tags. */
async function choiceAmong(tags: string[], pattern: string): Promise<string> {
  const choices = [tags, tags.toReversed(), tags.toSorted()].map(async (listed) => {
    const choice = await newestMatch(listed, pattern, 'shop');
    return choice instanceof Failure ? choice.details.reason : choice;
  });
  return [...new Set(await Promise.all(choices))].join(' or ');
}

test.for<[pattern: string, newest: string, others: string]>([
  ['^build-', 'build-10', 'build-9 build-009 other-99 build-latest'],
  ['^main-\\d+$', 'main-1000000', 'main-999999 main-9 main-9999999-rc main'],
  ['main-*', 'main-10', 'main-9 main main-latest dev-11'],
  ['^v\\d+', 'v10', 'v9 v1.2.3 v9.1-rc1 11'],
  ['^\\d+$', '90071992547409931', '90071992547409930 9'],
  ['^main-', 'main-0a1b2c3-1700000002', 'main-fedcba9-1700000001 main-9999999-1700000000'],
  ['^main-[a-f0-9]+-(?P<ts>[0-9]+)', 'main-0a1b2c3-1700000002', 'main-fedcba9-1700000001'],
  ['^.+-[a-f0-9]+-(?<ts>[0-9]+)$', 'fix-9-0a1b2c3-12', 'main-fedcba9-11 feat-99-x-1234567-3'],
  ['^(main|master)-([a-f0-9]+)-(\\d+)$', 'main-0a1b2c3-12', 'master-fedcba9-11 main-9999999-10'],
  ['^(\\d+)\\.\\d+-b(?P<build>\\d+)$', '1.0-b12', '2.0-b11'],
  ['^\\d+\\.\\d+-b(\\d+)$', '1.0-b12', '2.0-b11'],
  ['^v(1|2)\\.\\d+$', 'v2.10', 'v2.9 v1.11'],
  ['^v?\\d+(\\.\\d+)*$', 'v1.10.0', '1.9.7 v1.10 1'],
  ['^\\d{8}-', '20240201-0a1b2c3d', '20240131-fedcba98 20240131-99999999'],
  ['^\\d{4}-', '2024-02-01.080000', '2024-01-31.235959 2023-12-31.090000'],
  ['^RELEASE\\.(?P<timestamp>.*)Z$', 'RELEASE.2024-10-02T17-50-41Z', 'RELEASE.2024-09-22T00-33-43Z'],
  ['^RELEASE', 'RELEASE.2024-10-02T17-50-41Z', 'RELEASE.2024-10-02T17-50-41Z-cpuv1 RELEASE.2024-10-02T08-27-28Z'],
  ['^v', 'v1.2.3-10-g0a1b2c3', 'v1.2.3-9-gfedcba9 v1.2.3'],
  ['^1\\.', '1.2.0', '1.2.0-rc2 1.2.0-rc10 1.1.9'],
  ['-rc', '1.2.0-rc10', '1.2.0-rc2 1.2.0'],
  ['-debian-12-r', '7.4.1-debian-12-r10', '7.4.1-debian-12-r9 7.4.0-debian-12-r11'],
  ['-alpine', '1.27.2-alpine3.20', '1.27.2-alpine3.19 1.27.2-alpine 1.27-alpine stable-alpine 1.9.15-alpine'],
  ['-ls\\d+$', '4.0.10.2544-ls259', '4.0.9.2332-ls258 4.0.10.2544-ls258'],
  ['.', '1.2', 'v1.2 1.1 latest'],
  ['^latest$', 'latest', 'latest-2'],
  ['^abc1234$', 'abc1234', 'abc1235'],
  ['.*', '7', `sha256-${DIGEST}.sig sha256-${DIGEST}.att sha256-${DIGEST}`],
])('%s chooses %s over %s', async ([pattern, newest, others]) => {
  expect(await choiceAmong([newest, ...others.split(' ')], pattern)).toBe(newest);
});

test.for<[pattern: string, tags: string, reason: string]>([
  ['^[a-f0-9]{7}$', '1a2b3c4 9f00aa1', 'UnorderedTags'],
  ['^[a-f0-9]{7}$', '1a2b3c4 9999999', 'UnorderedTags'],
  ['^sha-([a-f0-9]+)$', 'sha-1a2b3c4 sha-9f00aa1', 'UnorderedTags'],
  ['^main-', 'main-1a2b3c4 main-9f00aa1-arm64', 'UnorderedTags'],
  ['^main-', 'main-1a2b3c4 main-7-9f00aa1', 'UnorderedTags'],
  ['^(\\d{8})-', '20240131-1a2b3c4 20240131-9f00aa1', 'UnorderedTags'],
  ['.', '12345678-1a2b-4c3d-8e4f-0123456789ab 22345678-9a2b-4c3d-8e4f-0123456789ab', 'UnorderedTags'],
  ['\\d', 'main-5 pr-99', 'UnorderedTags'],
  ['^1', '1.0-amd64 1.0-arm64', 'UnorderedTags'],
  ['.', 'latest stable', 'UnorderedTags'],
  ['sig$', `sha256-${DIGEST}.sig`, 'VersionNotFound'],
  ['(', '1', 'InvalidPattern'],
  ['^(?!latest)', '1', 'InvalidPattern'],
  ['(.?){1000}', '1', 'InvalidPattern'],
  ['^(a+)+$', `${'a'.repeat(127)}b`, 'VersionNotFound'],
])('%s chooses none of %s', async ([pattern, tags, reason]) => {
  expect(await choiceAmong(tags.split(' '), pattern)).toBe(reason);
});

test('commit ids never decide, wherever in a tag they are', async () => {
  const builds = fc.uniqueArray(fc.nat(), { minLength: 3, maxLength: 30 });
  const check = async (numbers: number[], length: number): Promise<void> => {
    const idOf = (number: number): string => createHash('sha1').update(`${number}`).digest('hex').slice(0, length);
    for (const tagOf of [(n: number) => `main-${idOf(n)}-${n}`, (n: number) => `main-${n}.${idOf(n)}`]) {
      expect(await choiceAmong(numbers.map(tagOf), '^main-')).toBe(tagOf(Math.max(...numbers)));
    }
    expect(await choiceAmong(numbers.map(idOf), '.')).toBe('UnorderedTags');
  };
  await fc.assert(fc.asyncProperty(builds, fc.constantFrom(7, 8, 10, 12, 40), check), { ...SEEDED, numRuns: 50 });
});
