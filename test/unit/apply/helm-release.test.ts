import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { manages } from '../../../src/apply/helm-release/flux.ts';
import { helmReleaseOf } from '../../../src/apply/helm-release/marks.ts';
import { decodeRevision, MAX_REVISION_MIB } from '../../../src/apply/helm-release/revision.ts';
import { annotated, configMap, manifest, withMetadata } from '../../support/manifests.ts';

function stored(release: JsonMap): KubeObject {
  return configMap('sh.helm.release.v1.shop.v1', { release: gzipSync(JSON.stringify(release)).toString('base64') });
}

test("a revision's objects are those that an uninstall would delete", async () => {
  const documents = [
    '# Source: shop/templates/empty.yaml',
    'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, name: later}',
    'apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: listed, namespace: b}}]',
    'apiVersion: v1\nkind: Secret\nmetadata: {name: kept, annotations: {helm.sh/resource-policy: Keep}}',
  ];
  expect(await decodeRevision(stored({ namespace: 'a', config: null, manifest: documents.join('\n---\n') }))).toEqual({
    namespace: 'a',
    values: {},
    objects: [
      { group: 'apps', kind: 'Deployment', namespace: 'a', name: 'later' },
      { group: '', kind: 'Secret', namespace: 'b', name: 'listed' },
    ],
  });
});

test.for<[string, () => KubeObject]>([
  ['is empty', () => configMap('record', {})],
  ['is no base64 of JSON', () => configMap('record', { release: 'text' })],
  ['has a manifest that is no YAML', () => stored({ namespace: 'a', manifest: 'a: [' })],
  ['is too large', () => stored({ namespace: 'a', notes: ' '.repeat(MAX_REVISION_MIB * 2 ** 20) })],
])('a revision that %s is not decoded', async ([, record]) => {
  expect(await decodeRevision(record())).toBeUndefined();
});

test('a mark that is no name names no release', () => {
  const marked = (name: string): KubeObject =>
    annotated(configMap('map'), { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'a' });
  expect([helmReleaseOf(marked('shop')), helmReleaseOf(marked('shop,owner'))]).toEqual([
    { name: 'shop', namespace: 'a' },
    undefined,
  ]);
});

test.for<[string, JsonMap, string, boolean]>([
  ['its own name', {}, 'flux/store', true],
  ['the name of another namespace', {}, 'a/store', false],
  ['its target and name', { spec: { targetNamespace: 'a' } }, 'a/a-store', true],
  ['its releaseName', { spec: { targetNamespace: 'a', releaseName: 'shop' } }, 'a/shop', true],
  ['its last release', { status: { history: [{ name: 'shop', namespace: 'a' }] } }, 'a/shop', true],
  ['its name in another cluster', { spec: { kubeConfig: {} } }, 'flux/store', false],
  ['a shortened name', { spec: { releaseName: 'a'.repeat(54) } }, `flux/${'a'.repeat(40)}-a3f01b693925`, true],
])('whether a HelmRelease manages the release with %s', ([, content, key, expected]) => {
  const [namespace = '', name = ''] = key.split('/');
  const helmRelease = manifest('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'store', content);
  expect(manages(withMetadata(helmRelease, { namespace: 'flux' }), { name, namespace })).toBe(expected);
});
