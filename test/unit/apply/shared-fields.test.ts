import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { withoutCededFields } from '../../../src/apply/fields/ceded.ts';
import { CEDED_FIELDS, SHARED_FIELDS, type Controller } from '../../../src/apply/fields/controllers.ts';
import { formatPattern } from '../../../src/apply/fields/pattern.ts';
import { withSharedEntries, withSharedRecord } from '../../../src/apply/fields/shared.ts';
import { SCALERS } from '../../../src/apply/plan/scalers.ts';
import { packagePath } from '../../../src/host/package.ts';
import { manifest } from '../../support/manifests.ts';
import { entry, managed } from './managed.ts';
import { SEEDED } from './objects.ts';

const HASH = 'rollouts-pod-template-hash';
const ISTIO = 'networking.istio.io/v1';
const HOOK = 'webhooks>k:{"name":"w"}';

/** The object after `manager` wrote `field`, with the record of an apply of `applied`. */
function written(live: KubeObject, manager: string, field: string, applied?: KubeObject, kept?: string[]): KubeObject {
  const isNew = ['towline', 'helm', 'kubectl-create'].includes(manager);
  const entries = [entry(manager, [field]), ...(isNew ? [] : [entry('towline', ['metadata>labels>a'])])];
  return managed(applied ? withSharedRecord(live, applied, kept) : live, ...entries);
}

const withSpec =
  (apiVersion: string, kind: string) =>
  (spec: JsonMap): KubeObject =>
    manifest(apiVersion, kind, 'it', { spec });
const selecting = (selector: JsonMap): KubeObject => withSpec('v1', 'Service')({ selector });
const route = (weights: Record<string, number>, name?: string): JsonMap => ({
  name,
  route: Object.entries(weights).map(([host, weight]) => ({ destination: { host }, weight })),
});
const routes = (...http: JsonMap[]): KubeObject => withSpec(ISTIO, 'VirtualService')({ http });
const webhooks = (hook: JsonMap): KubeObject =>
  manifest('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'it', {
    webhooks: [{ name: 'w', ...hook }],
  });
const excluding = (...keys: string[]): KubeObject =>
  webhooks({ namespaceSelector: { matchExpressions: keys.map((key) => ({ key, operator: 'DoesNotExist' })) } });
const onNodes = (nodeSelector: JsonMap): KubeObject =>
  withSpec('apps/v1', 'DaemonSet')({ template: { spec: { nodeSelector } } });
const subsets = (...all: JsonMap[]): KubeObject => withSpec(ISTIO, 'DestinationRule')({ subsets: all });
const paths = (...ports: string[]): KubeObject =>
  withSpec(
    'networking.k8s.io/v1',
    'Ingress',
  )({ rules: [{ http: { paths: ports.map((name) => ({ backend: { service: { name: 'web', port: { name } } } })) } }] });
const traefik = (weight: number): KubeObject =>
  withSpec('traefik.io/v1alpha1', 'TraefikService')({ weighted: { services: [{ name: 'a', weight }] } });
const apisix = (weight: number): KubeObject =>
  withSpec('apisix.apache.org/v2', 'ApisixRoute')({ http: [{ name: 'r', backends: [{ serviceName: 'a', weight }] }] });
const appMesh = (weight: number): KubeObject =>
  withSpec(
    'appmesh.k8s.aws/v1beta2',
    'VirtualRouter',
  )({
    routes: [{ name: 'r', grpcRoute: { action: { weightedTargets: [{ virtualNodeRef: { name: 'a' }, weight }] } } }],
  });

test.each<[string, string, KubeObject, KubeObject]>([
  ['kruise-rollout', 'spec>selector', selecting({ a: 'b' }), selecting({ a: 'b', 'pod-template-hash': '1' })],
  [
    'rollouts-controller',
    'spec>http',
    routes(route({ a: 100, b: 0 })),
    routes(route({ b: 100 }, 'header'), route({ a: 80, b: 10, experiment: 10 })),
  ],
  ['rollouts-controller', 'spec>subsets', subsets({ name: 'a' }), subsets({ name: 'a', labels: { [HASH]: '1' } })],
  ['kruise-rollout', 'spec>subsets', subsets({ name: 'a' }), subsets({ name: 'a' }, { name: 'canary' })],
  ['rollouts-controller', 'spec>rules', paths('http'), paths('use-annotation', 'http')],
  ['rollouts-controller', 'spec>weighted>services', traefik(0), traefik(5)],
  ['rollouts-controller', 'spec>http', apisix(0), apisix(5)],
  ['rollouts-controller', 'spec>routes', appMesh(0), appMesh(5)],
  [
    'flagger',
    'spec>template>spec>nodeSelector',
    onNodes({ a: 'b' }),
    onNodes({ a: 'b', 'flagger.app/scale-to-zero': 'true' }),
  ],
  [
    'admissionsenforcer',
    `${HOOK}>namespaceSelector`,
    excluding('own'),
    excluding('webhooks.knative.dev/exclude', 'own', 'kubernetes.azure.com/managedby'),
  ],
])('what %s writes into %s stays, and the same from another manager does not', (manager, field, wanted, live) => {
  const mergedAfter = (by: string): KubeObject =>
    withSharedEntries(wanted, written(live, by, field), { isUnchanged: true }).manifest;
  expect([mergedAfter(manager), mergedAfter('dashboard')]).toEqual([live, wanted]);
});

test.each<[string, KubeObject, KubeObject, KubeObject]>([
  [
    'a hash that git pinned goes',
    written(selecting({ a: 'b', [HASH]: '1' }), 'rollouts-controller', 'spec>selector', selecting({ [HASH]: '1' })),
    selecting({ a: 'c' }),
    selecting({ a: 'c' }),
  ],
  [
    'a hash stays at an adoption',
    written(selecting({ a: 'b', [HASH]: '1' }), 'helm', 'spec>selector'),
    selecting({ a: 'b' }),
    selecting({ a: 'b', [HASH]: '1' }),
  ],
  [
    'a hash stays after a restore',
    written(selecting({ a: 'b', [HASH]: '1' }), 'kubectl-create', 'spec>selector'),
    selecting({ a: 'b' }),
    selecting({ a: 'b', [HASH]: '1' }),
  ],
  [
    'a hash stays without a record',
    written(selecting({ a: 'b', [HASH]: '1' }), 'rollouts-controller', 'spec>selector'),
    selecting({ a: 'c' }),
    selecting({ a: 'c', [HASH]: '1' }),
  ],
  [
    'a dropped route goes without a record',
    written(routes(route({ a: 1 }), route({ b: 1 })), 'rollouts-controller', 'spec>http'),
    routes(route({ a: 1 })),
    routes(route({ a: 1 })),
  ],
  [
    'a field that git never set is left out',
    written(excluding('control-plane', 'other'), 'admissionsenforcer', `${HOOK}>namespaceSelector`),
    webhooks({}),
    webhooks({}),
  ],
])('at a commit, %s', (_, live, wanted, merged) => {
  expect(withSharedEntries(wanted, live, { isUnchanged: false }).manifest).toEqual(merged);
});

test('over any commits and shifts of traffic, each weight is the last that git or the controller changed it to', () => {
  const host = fc.constantFrom('a', 'b', 'c');
  const step = fc.record({
    by: fc.constantFrom('git', 'controller'),
    host,
    weight: fc.option(fc.nat(3), { nil: undefined }),
  });
  const objectOf = (weights: Record<string, number | undefined>): KubeObject =>
    routes(
      ...Object.entries(weights)
        .sort(([a], [b]) => a.localeCompare(b))
        .flatMap(([name, weight]) => (weight === undefined ? [] : [route({ [name]: weight })])),
    );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 20 }), (steps) => {
      const [git, expected]: [Record<string, number | undefined>, Record<string, number | undefined>] = [{}, {}];
      let live = written(objectOf({}), 'towline', 'spec>http', objectOf({}));
      for (const { by, host: name, weight } of steps) {
        if (by === 'controller') {
          if (weight === undefined || git[name] === undefined) continue;
          expected[name] = weight;
          live = written({ ...live, spec: objectOf(expected).spec }, 'rollouts-controller', 'spec>http');
          continue;
        }
        if (git[name] !== weight) git[name] = expected[name] = weight;
        const merged = withSharedEntries(objectOf(git), live, { isUnchanged: false });
        live = written(merged.manifest, 'towline', 'spec>http', objectOf(git), merged.kept);
        expect(live.spec).toEqual(objectOf(expected).spec);
      }
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

const marked = (object: KubeObject, name: string): KubeObject => ({
  ...object,
  metadata: { name: 'it', annotations: { [name]: 'set' } },
});
const workload = withSpec('apps/v1', 'Deployment');
const running = (container: JsonMap): KubeObject =>
  workload({ template: { spec: { containers: [{ name: 'c', ...container }] } } });
const trusting = (caBundle: string): KubeObject => webhooks({ clientConfig: { caBundle } });
const IMAGE = 'spec>template>spec>containers>k:{"name":"c"}>image';
const CA = `${HOOK}>clientConfig>caBundle`;

test.each<[string, string, boolean, KubeObject, KubeObject]>([
  ['flagger', 'spec>replicas', true, workload({ replicas: 2 }), workload({ replicas: 0 })],
  ['flagger', 'spec>replicas', false, workload({ replicas: 2 }), workload({ replicas: 1 })],
  ['rollouts-controller', 'spec>replicas', false, workload({ replicas: 2 }), workload({ replicas: 0 })],
  ['dashboard', 'spec>replicas', false, workload({ replicas: 2 }), workload({ replicas: 0 })],
  ['flagger', 'spec>selector', true, selecting({ app: 'a' }), selecting({ app: 'a-primary' })],
  [
    'pilot-discovery',
    `${HOOK}>failurePolicy`,
    true,
    webhooks({ failurePolicy: 'Ignore' }),
    webhooks({ failurePolicy: 'Fail' }),
  ],
  [
    'pilot-discovery',
    `${HOOK}>failurePolicy`,
    false,
    webhooks({ failurePolicy: 'Fail' }),
    webhooks({ failurePolicy: 'Ignore' }),
  ],
  ['cainjector', CA, true, marked(trusting('old'), 'cert-manager.io/inject-ca-from'), trusting('new')],
  ['cainjector', CA, false, trusting('own'), marked(trusting('new'), 'cert-manager.io/inject-ca-from')],
  ['towline', CA, false, trusting(''), trusting('old')],
  [
    'openshift-controller-manager',
    IMAGE,
    true,
    marked(running({ image: ' ' }), 'image.openshift.io/triggers'),
    running({ image: 'a' }),
  ],
  ['openshift-controller-manager', IMAGE, false, running({ image: 'b' }), running({ image: 'a' })],
  ['operator', IMAGE, false, running({ image: '' }), running({ image: 'a' })],
  ['operator', 'spec>host', true, workload({ host: '' }), workload({ host: 'a' })],
  ['helm', 'spec>host', false, workload({ host: '' }), workload({ host: 'a' })],
  [
    'operator',
    'spec>list',
    false,
    workload({ list: [{ name: 'a', host: '' }] }),
    workload({ list: [{ name: 'a', host: 'a' }] }),
  ],
])('what %s sets in %s is left to it: %s', (manager, field, isCeded, wanted, live) => {
  const { manifest: rest, ceded } = withoutCededFields(wanted, written(live, manager, field), ['Canary.flagger.app']);
  expect(ceded.map((path) => valueAt(rest, ...path))).toEqual(isCeded ? [undefined] : []);
  if (!isCeded) expect(rest).toEqual(wanted);
});

test('docs/drift.md lists the tables', () => {
  const code = (texts: readonly string[]): string => texts.map((text) => `\`${text}\``).join(', ');
  const kindsIn = (kinds: readonly string[]): string =>
    [...new Set(kinds.map((kind) => kind.split('.')[0]))].join(', ');
  const namesOf = (all: readonly Controller[]): string => all.map(({ name }) => name).join(', ');
  const controllers = new Set([...SHARED_FIELDS, ...CEDED_FIELDS].flatMap((row) => row.controllers));
  const tables = [
    SHARED_FIELDS.map((row) => [
      kindsIn(row.kinds),
      code([formatPattern(row.field)]),
      code(row.entries.map(formatPattern)),
      namesOf(row.controllers),
    ]),
    CEDED_FIELDS.map((row) => [
      kindsIn(row.kinds),
      code([formatPattern(row.field)]),
      row.condition.text,
      namesOf(row.controllers),
    ]),
    [...controllers].map(({ name, managers }) => [name, code(managers)]),
    Object.entries(SCALERS).map(([kind, { managers }]) => [code([kind]), code(managers)]),
  ];
  const page = readFileSync(packagePath('docs/drift.md'), 'utf8');
  for (const rows of tables)
    expect(page).toContain(`---|\n${rows.map((row) => `| ${row.join(' | ')} |\n`).join('')}\n`);
});
