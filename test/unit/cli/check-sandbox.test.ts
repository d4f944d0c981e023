import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { idOf, objectKey, type KubeObject } from '../../../src/api/object.ts';
import { parseAppSpec } from '../../../src/api/spec/app.ts';
import type { CheckedApp } from '../../../src/cli/commands/check/apps.ts';
import { changedClusters } from '../../../src/cli/commands/check/sandbox/clusters.ts';
import { podOf } from '../../../src/cli/commands/check/sandbox/pods.ts';
import { amountOf } from '../../../src/api/quantity.ts';
import { usageOf } from '../../../src/cli/commands/check/sandbox/quota.ts';
import { maySee } from '../../../src/cli/commands/check/sandbox/webhooks.ts';
import { appOf, configMap, manifest, podSpec, withMetadata } from '../../support/manifests.ts';

test.for([
  ['100m', 0.1],
  [2, 2],
  ['.5', 0.5],
  ['1k', 1000],
  ['1Ki', 1024],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['1E', 1e18],
  ['1E3', 1000],
  ['1 GB', NaN],
  [undefined, NaN],
] as const)('the quantity %s is %d', ([quantity, amount]) => {
  expect(amountOf(quantity)).toBe(amount);
});

test.for([
  ['pods', 1],
  ['cpu', 7],
  ['requests.cpu', 7],
  ['requests.memory', 9],
  ['limits.cpu', 5],
  ['services', 0],
] as const)('of the quota %s a pod with a sidecar and an init container uses %d', ([resource, amount]) => {
  const containers = [
    { resources: { requests: { cpu: 1, memory: 1 }, limits: { cpu: 5 } } },
    { resources: { requests: { cpu: 2 } } },
  ];
  const initContainers = [
    { resources: { requests: { cpu: 3, memory: 9 } } },
    { restartPolicy: 'Always', resources: { requests: { cpu: 4 } } },
  ];
  expect(usageOf(manifest('v1', 'Pod', 'web', { spec: { containers, initContainers } }), resource)).toBe(amount);
});

test("a StatefulSet's pod has a volume for each claim, in place of any of that name", () => {
  const template = {
    spec: {
      ...podSpec(),
      volumes: [
        { name: 'data', emptyDir: {} },
        { name: 'tmp', emptyDir: {} },
      ],
    },
  };
  const spec = { template, volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
  expect(podOf(manifest('apps/v1', 'StatefulSet', 'db', { spec }))?.spec).toMatchObject({
    volumes: [{ name: 'data', persistentVolumeClaim: {} }, { name: 'tmp' }],
  });
});

test.for<[string, JsonMap, JsonMap, boolean]>([
  ['its resource', {}, {}, true],
  ['every resource', { resources: ['*/*'], apiGroups: ['*'], operations: ['*'] }, {}, true],
  ['a subresource', { resources: ['configmaps/status'] }, {}, false],
  ['another group', { apiGroups: ['apps'] }, {}, false],
  ['deletes', { operations: ['DELETE'] }, {}, false],
  ['the other scope', { scope: 'Cluster' }, {}, false],
  ['another label', {}, { objectSelector: { matchLabels: { team: 'b' } } }, false],
  ["its namespace's label", {}, { namespaceSelector: { matchLabels: { team: 'a' } } }, true],
  ['another namespace', {}, { namespaceSelector: { matchLabels: { team: 'b' } } }, false],
])('whether a ConfigMap is seen by a webhook for %s', ([, rule, selectors, isSeen]) => {
  const rules = [{ apiGroups: [''], operations: ['CREATE'], resources: ['configmaps'], ...rule }];
  const object = withMetadata(configMap('one'), { namespace: 'shop' });
  expect(maySee({ rules, ...selectors }, { object, plural: 'configmaps', namespaceLabels: { team: 'a' } })).toBe(
    isSeen,
  );
});

function checked(name: string, content: KubeObject, more: Partial<CheckedApp> = {}, options: JsonMap = {}): CheckedApp {
  const app = withMetadata(appOf(name, { fetch: [{ inline: { paths: { a: '' } } }], deploy: [{ apply: options }] }), {
    namespace: 'shop',
  });
  const objects = [
    { manifest: content, origin: '', id: idOf(content), key: objectKey(idOf(content)), role: 'deployed' as const },
  ];
  return {
    label: name,
    manifest: app as App,
    spec: parseAppSpec(app.spec),
    scope: '',
    home: '',
    target: '',
    outcome: 'rendered',
    objects,
    ...more,
  };
}

function clustersOf(base: CheckedApp[], head: CheckedApp[]): Record<string, string[] | undefined>[] {
  const before = new Map(
    head.flatMap((app) => base.filter(({ label }) => label === app.label).map((old) => [app, old] as const)),
  );
  const labelsOf = (apps?: CheckedApp[]): string[] | undefined => apps?.map(({ label }) => label);
  return changedClusters({ head: { apps: head, findings: [] }, base: { apps: base, findings: [] }, before }).map(
    (cluster) => ({
      head: labelsOf(cluster.head),
      base: labelsOf(cluster.base),
      untouched: labelsOf(cluster.untouched),
    }),
  );
}

const [OLD, NEW] = [configMap('one'), configMap('two')];

test('only the clusters that change are tried, even if a folder was renamed', () => {
  const base = [
    checked('a', OLD, { scope: 'old' }),
    checked('b', OLD, { scope: 'prod' }),
    checked('c', OLD, { scope: 'prod', target: 'edge' }),
  ];
  const head = [
    checked('a', OLD, { scope: 'new' }),
    checked('b', OLD, { scope: 'prod' }),
    checked('c', NEW, { scope: 'prod', target: 'edge' }),
  ];
  expect(clustersOf(base, head)).toEqual([{ head: ['c'], base: ['c'], untouched: [] }]);
});

test.for<[string, Partial<CheckedApp>, JsonMap, string[]]>([
  ['prunes it', {}, {}, []],
  ['does not prune', {}, { prune: false }, ['child']],
  ['does not render', { outcome: 'failed', objects: [] }, {}, ['parent', 'child']],
])('what stays of a child that is gone, if its parent %s', ([, more, options, untouched]) => {
  const parent = checked('parent', OLD);
  const [cluster] = clustersOf([parent, checked('child', OLD, { parent })], [checked('parent', NEW, more, options)]);
  expect(cluster?.untouched).toEqual(untouched);
});
