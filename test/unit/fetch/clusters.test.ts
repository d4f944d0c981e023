import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import type { ObjectMeta } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { clusterOf, withoutCopies } from '../../../src/fetch/generators/cluster-metadata.ts';
import { openClusters } from '../../../src/fetch/generators/clusters.ts';
import { problem } from '../../../src/fetch/problem.ts';
import { secret } from '../../support/manifests.ts';

const labels = { 'towline.dev/cluster': '' };
const small = secret('a', { token: 'Zq81xPw' });
const json = JSON.stringify(small);

test.for(
  Object.entries({
    JSON: json,
    YAML: toYaml(small),
    'a map of Go': 'map[token:Zq81xPw]',
    base64: Buffer.from(toYaml(small)).toString('base64'),
    'base64 after a prefix': `v1:${Buffer.from(json).toString('base64url')}`,
    'gzip in base64': gzipSync(json).toString('base64'),
    'zip in base64url': gzipSync(json).toString('base64url'),
    'hex of a kubeconfig': Buffer.from(json.repeat(2)).toString('hex'),
    'a URL with a login': 'https://admin:Zq81xPw@example.com',
    'a URL with a token': `https://${'Zq81xPw'.repeat(5)}@example.com`,
    'base64 in lines': Buffer.from(toYaml(small)).toString('base64').replace(/.{64}/g, '$&\n'),
    'lines of variables': 'user=admin\ntoken=Zq81xPw',
  }),
)("an unknown tool's copy of the data as %s is left out", ([, copy]) => {
  expect(clusterOf({ name: 'a', annotations: { 'example.com/state': copy, state: copy } }).annotations).toEqual({});
});

test("the known tools' copies and stamps are left out", () => {
  const stamps = {
    'towline.dev/app': 'fleet',
    'kapp.k14s.io/app': '1700000000000000000',
    'objectset.rio.cattle.io/hash': 'da39a3ee5e6b4b0d3255bfef95601890afd80709',
    'kubernetes.io/legacy-token-last-used': '2026-01-01',
  };
  const annotations = {
    'kubectl.kubernetes.io/last-applied-configuration': 'x',
    'kapp.k14s.io/original': 'x',
    'kapp.k14s.io/original-diff-md5': 'x',
    'objectset.rio.cattle.io/applied': 'x',
    'banzaicloud.com/last-applied': 'x',
    'towline.dev/digest': 'x',
    'reconcile.external-secrets.io/data-hash': 'x',
    'replicator.v1.mittwald.de/replicated-from-version': '12',
    'example.com/synced': '2026-01-01T10:00:00Z',
    'example.com/data-checksum': 'x',
  };
  expect(clusterOf({ name: 'a', labels: { ...labels, ...stamps }, annotations })).toEqual({
    name: 'a',
    labels,
    annotations: {},
  });
});

test('what people note about a cluster is kept', () => {
  const annotations = {
    role: 'arn:aws:iam::123456789012:role/AmazonEKSLoadBalancerControllerRole-20230815123456789000000001',
    endpoint: 'https://ABCDEF0123456789ABCDEF0123456789.gr7.eu-west-1.eks.example.com',
    gke: 'projects/shop-production-123456/locations/europe-west1/clusters/Production',
    subnet: '/subscriptions/12345678-1234-1234-1234-123456789abc/resourceGroups/Shop/providers/Microsoft.Network',
    zone: '023e105f4ecef8ad9ca31a8372d0c353',
    'example.com/owner': 'Platform team <platform@example.com>',
    'example.com/kubernetes-version': '1.34',
    'towline.dev/ring': '2',
    cidrs: '["10.0.0.0/16", "10.1.0.0/16"]',
    'example.com/retires': '2030-01-01T00:00:00Z',
    'example.com/generation': '2',
    'example.com/last-owner': 'shop',
    addons_repo_url: 'ssh://git@example.com/team/addons.git',
    workload_repo_url: 'https://team@example.com/team/shop/_git/shop',
    karpenter_node_instance_profile_name: 'KarpenterNodeInstanceProfile-shop',
    role_name: 'AmazonEKSLoadBalancerControllerRole',
    subnets: Array.from({ length: 12 }, (_, index) => `subnet-0123456789abcde${index}`).join(),
    hosts: '{app}.example.com',
    note: 'Ask the platform team first.\nIt serves the shop: be careful.\n',
    word: 'Production',
  };
  expect(clusterOf({ name: 'a', annotations }).annotations).toEqual(annotations);
});

test('an annotation that repeats a credential is left out, and one that repeats a name or an address is not', () => {
  const server = 'https://east.example.com';
  const data = {
    name: 'production-east',
    server,
    token: 'short-token\n',
    password: '',
    config: '{"bearerToken":"from-argo-cd","tlsClientConfig":{"insecure":false}}',
    value: `clusters:\n- cluster: {server: ${server}}\nusers:\n- user:\n    token: from-kubeconfig\n`,
  };
  const kept = { cluster_name: data.name, server };
  const copies = { a: 'It is short-token', b: btoa(data.token), c: 'from-argo-cd', d: 'from-kubeconfig' };
  const bytes = new Map(Object.entries(data).map(([key, text]) => [key, Buffer.from(text)]));
  expect(withoutCopies({ name: 'a', annotations: { ...kept, ...copies } }, bytes).annotations).toEqual(kept);
});

test('the list is sorted, and lacks other Secrets and those that are being deleted', async () => {
  const clusterSecrets: ObjectMeta[] = [
    { name: 'b', labels },
    { name: 'going', labels, deletionTimestamp: '2026-01-01T00:00:00Z' },
    { name: 'other' },
    { name: 'a', labels, uid: 'not shown' },
  ];
  const generator = openClusters({ targetPath: 'clusters' });
  const inputs = { repository: undefined, clusterSecrets, signal: new AbortController().signal };
  const answer = await generator.answer(inputs);
  expect(answer).toEqual({
    value: ['a', 'b'].map((name) => ({ name, labels, annotations: {} })),
    query: 'towline.dev/cluster',
    items: ['a', 'b'],
  });
  expect(await generator.answer(inputs)).toBe(answer);
  const failure = problem('ClustersNotListed', 'it is forbidden', 'Grant it.');
  await expect(generator.answer({ ...inputs, clusterSecrets: failure })).rejects.toBe(failure);
});
