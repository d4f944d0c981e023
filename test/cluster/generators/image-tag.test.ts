import { expect } from 'vitest';
import type { AppStatus } from '../../../src/api/status.ts';
import { showingTag, startImages } from '../../support/images.ts';
import { appOf, secret, withMetadata } from '../../support/manifests.ts';
import { ask, liveVersion } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

function runs(app: TestApp, image: string): Promise<AppStatus> {
  return app.until(({ history, hold }) => {
    expect(history?.[0]).toMatchObject({ images: [image], result: 'Succeeded' });
    expect(hold).toBeUndefined();
  });
}

test.concurrent('a new image ends the hold on an image, but not the hold on a commit', async ({ tenant }) => {
  const images = await startImages();
  const first = images.push('1.0.0');
  const overlay = { 'app/kustomization.yaml': 'resources: [../base]' };
  const base = { 'base/kustomization.yaml': 'resources: [a.yaml]' };
  const object = (name: string): string => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}`;
  const repository = await tenant.repository('app');
  const app = tenant.handle('app', repository, {
    fetch: [{ git: { url: repository.url, subPath: 'app' } }],
    template: [{ nunjucks: { paths: ['map.yaml.njk'] } }, { kustomize: {} }],
    valuesFrom: [images.entry],
  });
  await app.push({
    ...overlay,
    ...base,
    'base/a.yaml': object('a'),
    'app/map.yaml.njk': Object.values(showingTag()).join(),
  });
  await tenant.create(app.manifest);
  await runs(app, first);

  await app.push({ 'src/main.c': 'the commit that the image is built from' });
  const second = images.push('1.1.0');
  await ask(tenant, app, 'sync', 'second');
  await runs(app, second);
  await ask(tenant, app, 'rollback', '1/image');
  await app.push({ 'src/main.c': 'the fix', 'app/NOTES.txt': 'unrelated' });
  expect((await ask(tenant, app, 'sync', 'held')).hold).toMatchObject({ rollbackTo: 1 });
  expect(await liveVersion(tenant)).toBe('1.0.0');
  const { history } = await runs(app, images.push('1.2.0'));
  expect(history?.map((entry) => entry.images?.[0]).slice(1)).toEqual([first, second, first]);
  expect(history?.[0]?.causes).toContainEqual({ kind: 'Image', name: history?.[0]?.images?.[0] });

  await app.deploy({ 'base/a.yaml': object('b') });
  await ask(tenant, app, 'rollback', '4/commit');
  for (const tag of ['1.3.0', '1.4.0']) {
    images.push(tag);
    expect((await ask(tenant, app, 'sync', tag)).hold).toMatchObject({ rollbackTo: 4 });
  }
  expect(await liveVersion(tenant)).toBe('1.2.0');
  await app.deploy({ 'base/a.yaml': object('c') });
  expect(await liveVersion(tenant)).toBe('1.4.0');
});

test.concurrent('after a failed image, only a newer one is tried', async ({ tenant }) => {
  const images = await startImages();
  images.push('1.0.0');
  await tenant.create(secret('login', { username: 'robot', password: 'the-first-password' }));
  const valuesFrom = [
    { imageTag: { ...images.entry.imageTag, secretRef: { name: 'login' } } },
    { clusters: { targetPath: 'clusters' } },
  ];
  // The API server refuses the name that version 1.1.0 gives.
  const name = 'of-{{ values.clusters | length }}{{ "_" if values.image.tag == "1.1.0" else "" }}';
  const files = {
    ...showingTag(),
    'other.yaml.njk': `{apiVersion: v1, kind: ConfigMap, metadata: {name: "${name}"} }`,
  };
  const app = await tenant.deployed(files, { valuesFrom, apply: { rollbackOnFailure: true } });
  images.push('1.1.0');
  expect(await app.failed('RolledBack')).toContain('1.1.0');

  await tenant.patch(secret('login'), { stringData: { password: 'the-second-password' } });
  await tenant.create(withMetadata(secret('cluster'), { labels: { 'towline.dev/cluster': '' } }));
  await app.until(({ generated }) => expect(generated?.[1]).toMatchObject({ items: ['cluster'] }));
  expect((await ask(tenant, app, 'sync', 'held')).history).toHaveLength(3);
  expect(await liveVersion(tenant)).toBe('1.0.0');
  await runs(app, images.push('1.2.0'));
});

test.concurrent(
  'a new image waits for approval, and a later stage for the image that was approved',
  async ({ newTenant }) => {
    const [tenant, elsewhere] = await Promise.all([newTenant(), newTenant()]);
    const images = await startImages();
    images.push('1.0.0');
    const app = await tenant.deployed(showingTag(), { valuesFrom: [images.entry] });
    const fetch = [{ git: { url: app.repository.url } }];
    const later = tenant.handle('later', app.repository, {
      fetch,
      valuesFrom: [images.entry],
      defaultNamespace: elsewhere.namespace,
      promotion: { from: [{ name: 'app' }] },
    });
    await tenant.create(later.manifest);
    await app.change({ approval: 'manual' });
    const next = images.push('1.1.0');
    const { pending } = await app.until((status) => expect(status.pending).toMatchObject({ images: [next] }));
    await later.succeeded();
    await ask(tenant, later, 'sync', 'before');
    expect([await liveVersion(tenant), await liveVersion(elsewhere)]).toEqual(['1.0.0', '1.0.0']);
    await ask(tenant, app, 'approve', pending?.id ?? '');
    await Promise.all([runs(app, next), runs(later, next)]);
  },
);

test.concurrent(
  'the API server takes semver as text or as an object, and the agent checks the rest',
  async ({ tenant }) => {
    const images = await startImages();
    images.push('1.0.0');
    const valuesFrom = (fields: object): object[] => [{ imageTag: { ...images.entry.imageTag, ...fields } }];
    const app = await tenant.deployed(showingTag(), { valuesFrom: valuesFrom({ semver: { constraints: '1.x' } }) });
    for (const semver of [1.1, { constraint: '1.x' }]) {
      await app.change({ valuesFrom: valuesFrom({ semver }) });
      expect(await app.failed('InvalidSpec', 'any')).toMatch(/valuesFrom\[0\]\.imageTag\.semver: .*constraint/);
    }
    for (const fields of [{ pattern: '.' }, { semver: undefined }]) {
      const refused = tenant.create(appOf('refused', { fetch: [{ inline: {} }], valuesFrom: valuesFrom(fields) }));
      await expect(refused).rejects.toThrow(/imageTag.*one and only one/);
    }
  },
);
