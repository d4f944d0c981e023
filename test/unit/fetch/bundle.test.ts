import { writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { relocationMappingOf } from '../../../src/fetch/image/bundle.ts';
import { parseImageReference } from '../../../src/fetch/image/reference.ts';
import { bundleJson, digestFor, pushBundle } from '../../support/bundles.ts';
import { startRegistry } from '../../support/servers/registry.ts';
import { failureOf, startRig, textsOf } from './rig.ts';

test('a CNAB bundle in a registry gives its bundle.json, and a mapping to the copies of its images', async () => {
  const [rig, registry] = [await startRig(), await startRegistry()];
  const repository = `${registry.host}/shop`;
  const [installer, web] = [await registry.push('shop:a', { a: 'a' }), await registry.push('shop:b', { b: 'b' })];
  const images = { web: { image: 'example.com/web:1', contentDigest: web }, db: { image: 'postgres:17' } };
  const text = bundleJson({ images });
  const publish = async (tag: string, ...bundle: [string, Parameters<typeof pushBundle>[3]?]): Promise<SourceSpec> => {
    await pushBundle(repository, tag, ...bundle);
    return { image: { url: `${repository}:${tag}` } };
  };

  const files = await textsOf(
    await rig.one(await publish('1', text, [{ digest: installer }, { digest: web, component: 'web' }])),
  );
  expect(files['bundle.json']).toBe(text);
  expect(JSON.parse(files['relocation-mapping.json'] ?? '')).toEqual({
    'example.com/installer:1': `${repository}@${installer}`,
    'example.com/web:1': `${repository}@${web}`,
    'postgres:17': 'postgres:17',
  });
  expect(registry.requests().filter((request) => request.includes('/blobs/'))).toHaveLength(1);
  expect(await textsOf(await rig.one(await publish('thin', text)))).toEqual({ 'bundle.json': text });

  const causeOf = async (source: SourceSpec): Promise<string> => (await failureOf(rig.one(source))).cause;
  expect(await causeOf(await publish('swapped', text, [{ digest: installer, component: 'web' }]))).toContain(
    'another contentDigest',
  );
  expect(await causeOf(await publish('stray', text, [{ digest: web, component: 'cache' }]))).toContain('does not name');
  expect(await causeOf(await publish('text', 'name: shop'))).toContain('is not JSON');
  expect(await causeOf(await publish('large', bundleJson({ description: 'a'.repeat(2 ** 22) })))).toContain('4 MiB');

  const [original, damaged] = [bundleJson({ version: '2.0.0' }), bundleJson({ version: '2.0.1' })];
  const source = await publish('damaged', original);
  const hex = digestFor(original).slice('sha256:'.length);
  await writeFile(`${registry.dir}/data/docker/registry/v2/blobs/sha256/${hex.slice(0, 2)}/${hex}/data`, damaged);
  expect(await failureOf(rig.one(source))).toMatchObject({ reason: 'ChecksumMismatch' });
});

test('a copy on Docker Hub has the name that a pod uses', () => {
  const index = { manifests: [{ digest: digestFor(''), annotations: { 'io.cnab.manifest.type': 'invocation' } }] };
  expect(relocationMappingOf(index, JSON.parse(bundleJson()), parseImageReference('team/shop', false).url)).toEqual({
    'example.com/installer:1': `docker.io/team/shop@${digestFor('')}`,
  });
});
