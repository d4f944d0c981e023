import { expect, test } from 'vitest';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { ChartRepository, pushChart } from '../../support/servers/charts.ts';
import { archiveOf } from '../../support/servers/files.ts';
import { startRegistry } from '../../support/servers/registry.ts';
import { basic, startWebServer } from '../../support/servers/web.ts';
import { LOGIN, failureOf, startRig, textsOf } from './rig.ts';

function chart(url: string, version?: string, name = 'shop'): SourceSpec {
  return { helmChart: { name, version, repository: { url } } };
}

test.each(['classic', 'OCI'])('a version or a range chooses a chart (%s)', async (kind) => {
  const host = kind === 'OCI' ? await startRegistry() : await ChartRepository.start();
  const url = host instanceof ChartRepository ? `${host.url}/` : `oci://${host.host}/charts/`;
  const revisions = new Map<string, string>();
  for (const version of ['1.9.0', '1.10.0+build.7', '2.0.0-rc.1']) {
    const files = { 'templates/a.yaml': version };
    const publishing =
      host instanceof ChartRepository ? host.publish('shop', version, files) : pushChart(host, 'shop', version, files);
    revisions.set(version, await publishing);
  }
  const rig = await startRig();
  for (const [asked, version] of [
    [undefined, '1.10.0+build.7'],
    ['1.9.0', '1.9.0'],
    ['1.10.0+build.7', '1.10.0+build.7'],
    ['>= 1.0, < 1.10', '1.9.0'],
    ['>=1.0.0-0', '2.0.0-rc.1'],
  ] as const) {
    const source = await rig.one(chart(url, asked));
    expect(source.revision).toBe(revisions.get(version));
    expect(await textsOf(source)).toEqual({
      'Chart.yaml': expect.stringContaining(version),
      'templates/a.yaml': version,
    });
  }
  expect(await failureOf(rig.one(chart(url, '^3')))).toMatchObject({
    reason: 'VersionNotFound',
    hint: expect.stringContaining('The highest that it has: 2.0.0-rc.1, '),
  });
  expect(await failureOf(rig.one(chart(url, 'newest')))).toMatchObject({ reason: 'InvalidConstraint', terminal: true });
});

test('all charts of a repository share one index, and an archive on another host gets no credentials', async () => {
  const secret = { username: 'ci', password: 'hunter2' };
  const charts = await ChartRepository.start(basic('ci', 'hunter2'));
  const storage = await startWebServer();
  const names = ['shop', 'cache'];
  for (const name of names) await charts.publish(name, '1.0.0', {}, storage);
  const rig = await startRig();
  const repository = { url: charts.url, secretRef: LOGIN };
  await rig.all(
    names.map((name) => ({ helmChart: { name, repository } })),
    { subscriber: 'a', secret },
  );
  await rig.fetcher.pollNow(['a']);
  expect(charts.web.answers.slice(0, 2)).toEqual(['200 charts/index.yaml', '304 charts/index.yaml']);
  expect([storage.answers.length, storage.authorizations]).toEqual([2, new Set([undefined])]);
  const { message } = await failureOf(rig.one({ helmChart: { name: 'shoq', repository } }, { secret }));
  expect(message).toContain('has no chart "shoq". The nearest that it has: shop, cache.');
});

test('a broken Helm repository gives a specific error', async () => {
  const charts = await ChartRepository.start();
  const { files } = charts.web;
  await charts.publish('shop', '1.0.0');
  const rig = await startRig();
  const reason = async (version: string): Promise<string> =>
    (await failureOf(rig.one(chart(charts.url, version)))).reason;
  files.set('charts/shop-1.0.0.tgz', await archiveOf({ 'shop/README.md': '' }));
  expect(await reason('1.0.0')).toBe('ChecksumMismatch');
  const releases = ['{version: 1.10, urls: [shop-1.0.0.tgz]}', '{version: 3.0.0, urls: ["file:///shop.tgz"]}'];
  files.set('charts/index.yaml', `entries: {shop: [${releases.join()}]}`);
  expect([await reason('1.10'), await reason('3.0.0')]).toEqual(['InvalidDownload', 'RedirectRefused']);
  files.set('charts/index.yaml', '<html>: : </html>');
  expect(await reason('1.0.0')).toBe('NotHelmRepository');
  const small = await startRig({ limits: { indexBytes: 10 } });
  expect((await failureOf(small.one(chart(charts.url)))).reason).toBe('LimitExceeded');
});
