import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { withValueAt } from '../../src/apply/fields/path.ts';
import { eventually } from '../support/eventually.ts';
import {
  account,
  annotated,
  autoscaler,
  binding,
  claim,
  configMap,
  deployment,
  job,
  manifest,
  namespace,
  podSpec,
  role,
  secret,
  service,
  widget,
  widgetCrd,
  withMetadata,
} from '../support/manifests.ts';
import { descendantsOf, survivorsOf, temporaryFolder } from '../support/processes.ts';
import { start } from '../support/run.ts';
import { checkInSandbox, checkoutOf, expectFindings, policy, REPOSITORY, type Case } from '../support/sandbox-cases.ts';
import { listen } from '../support/servers/web.ts';
import { MAIN } from '../support/towline.ts';

const PASSWORD = 'correct-horse-battery';
const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };
const ALL_VERBS = ['get', 'list', 'create', 'patch', 'delete'];
const EXTERNAL_METRIC = {
  type: 'External',
  external: { metric: { name: 'queue' }, target: { type: 'Value', value: 1 } },
};
const SMALL = 'int(object.data.size) < 5';

const replaced = (object: KubeObject): KubeObject => annotated(object, { 'towline.dev/replace': 'true' });
const hook = (object: KubeObject): KubeObject => annotated(object, { 'towline.dev/hook': 'pre-install,pre-upgrade' });
const sized = (size: number): KubeObject => configMap('settings', { size: String(size) });
const quota = (hard: JsonMap): KubeObject => manifest('v1', 'ResourceQuota', 'limits', { spec: { hard } });
const grown = (size: string, storageClassName: string): KubeObject =>
  claim('data', { storageClassName, resources: { requests: { storage: size } } });
const onNodePort = (name: string, nodePort: number): KubeObject =>
  service(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] });
const rule = (resource: string, verbs = ALL_VERBS, group = ''): JsonMap => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});
const mayOnly = (...rules: JsonMap[]): Pick<Case, 'role' | 'platform'> => ({
  role: 'Role/narrow',
  platform: [role('narrow', rules)],
});

function withPod(spec: JsonMap, more: JsonMap = {}, app = 'web'): KubeObject {
  const template = { metadata: { labels: { app } }, spec: { ...podSpec(), ...spec } };
  return deployment('web', '1', { selector: { matchLabels: { app } }, template, ...more });
}

/** The CRD, and a role that aggregates into `edit`. */
function widgets(group: string, properties: JsonMap = { size: { type: 'integer' } }): KubeObject[] {
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } };
  const labels = { 'rbac.authorization.k8s.io/aggregate-to-edit': 'true' };
  return [
    widgetCrd(group, { schema }),
    withMetadata(role(group, [rule('widgets', ['*'], group)], 'ClusterRole'), { labels }),
  ];
}

const CHANGES: Record<string, Case> = {
  good: {
    base: { objects: [deployment('web'), service('web'), configMap('old')] },
    objects: [deployment('web', '2'), service('web'), secret('new')],
    finds: [],
  },
  misspelt: {
    base: { objects: [service('web'), deployment('web')] },
    objects: [service('web'), deployment('web', '1', { replica: 2 })],
    finds: [/^problem InvalidObject Deployment\/web: .*\.spec\.replica: field not declared/],
  },
  immutable: {
    base: { objects: [withPod({}), job('once'), service('web', { clusterIP: '172.20.0.10' })] },
    objects: [withPod({}, {}, 'other'), job('once', '2'), service('web', { clusterIP: '172.20.0.11' })],
    finds: [
      /^notChecked UnknownRange Service\/web: .* 172\.20\.0\.11/,
      /^problem ImmutableField Deployment\/web: .*spec\.selector.*towline\.dev\/replace/,
      /^problem ImmutableField Job\/once/,
      /^problem ImmutableField Service\/web: spec\.clusterIP/,
    ],
  },
  replaced: { base: { objects: [withPod({})] }, objects: [replaced(withPod({}, {}, 'other'))], finds: [] },
  'expired-job': {
    base: { objects: [job('once', '1', { ttlSecondsAfterFinished: 60 })] },
    objects: [job('once', '2', { ttlSecondsAfterFinished: 60 })],
    finds: [/^notChecked ImmutableField Job\/once: .*TTL/],
  },
  hooks: {
    base: { objects: [sized(1), hook(job('migrate'))] },
    objects: [sized(1), hook(job('migrate', '2')), hook(job('typo', '1', { backofLimit: 1 }))],
    finds: [/^problem InvalidObject Job\/typo: .*backofLimit/],
  },
  'no-create': {
    ...mayOnly(rule('configmaps')),
    base: { objects: [sized(1)] },
    objects: [sized(1), service('web')],
    finds: [/^problem Forbidden Service\/web: .*no-create\/deployer may not get, create or patch services.*Grant/],
  },
  'no-prune': {
    ...mayOnly(rule('configmaps', ['get', 'list', 'create', 'patch'])),
    base: { objects: [sized(1), configMap('old')] },
    objects: [sized(1)],
    finds: [/^problem Forbidden ConfigMap\/old: it left the source, but .* may not delete configmaps/],
  },
  'prune-off': {
    ...mayOnly(rule('configmaps', ['get', 'create', 'patch'])),
    spec: { deploy: [{ apply: { prune: false } }] },
    base: { objects: [sized(1), configMap('old')] },
    objects: [sized(1)],
    finds: [],
  },
  'no-teardown': {
    ...mayOnly(rule('configmaps', ['get', 'create', 'patch'])),
    base: { objects: [sized(1)] },
    finds: [/^problem Forbidden ConfigMap\/settings: its App is removed, but .* may not list or delete configmaps/],
  },
  'removed-whole': { base: { objects: [sized(1)], role: 'ClusterRole/edit' }, role: null, finds: [] },
  'right-lost': {
    ...mayOnly(rule('configmaps', ['get'])),
    base: mayOnly(rule('configmaps')),
    objects: [sized(1)],
    finds: [
      /^problem Forbidden ConfigMap\/settings: the account right-lost\/deployer may not create or patch configmaps/,
    ],
  },
  'right-gained': {
    ...mayOnly(rule('configmaps'), rule('services')),
    base: { ...mayOnly(rule('configmaps')), objects: [sized(1)] },
    objects: [sized(1), service('web')],
    finds: [],
  },
  'account-lost': {
    spec: { serviceAccountName: 'other' },
    base: {
      platform: [account('other'), binding('other', 'ClusterRole/edit', { namespace: 'account-lost', name: 'other' })],
    },
    objects: [sized(1)],
    finds: [/^problem AccountNotFound App: .*no ServiceAccount other/],
  },
  escalation: {
    role: 'ClusterRole/admin',
    base: { objects: [sized(1)] },
    objects: [sized(1), binding('more', 'ClusterRole/cluster-admin', { namespace: 'escalation', name: 'deployer' })],
    finds: [/^problem Forbidden RoleBinding\/more: .*attempting to grant RBAC permissions not currently held/],
  },
  'new-policy': {
    base: { platform: [], objects: [sized(9)] },
    platform: policy('new-policy', ['configmaps'], SMALL),
    objects: [sized(9), configMap('added', { size: '7' }), configMap('fine', { size: '1' })],
    finds: [
      /^problem Denied ConfigMap\/added: .*'new-policy'/,
      /^problem Denied ConfigMap\/settings: .*The object is unchanged/,
    ],
  },
  'policy-gone': {
    base: { platform: policy('policy-gone', ['configmaps'], SMALL), objects: [sized(1)] },
    objects: [sized(9)],
    finds: [],
  },
  'kept-by-policy': {
    platform: policy('kept-by-policy', ['configmaps'], 'false', { operations: ['DELETE'] }),
    base: { objects: [sized(1), configMap('old')] },
    objects: [sized(1)],
    finds: [/^problem Denied ConfigMap\/old: it left the source, but cannot be deleted/],
  },
  'pod-security': {
    base: { labels: {} },
    labels: RESTRICTED,
    objects: [deployment('web')],
    finds: [/^problem Forbidden Deployment\/web: its pods would be refused: violates PodSecurity "restricted:latest"/],
  },
  'old-faults': {
    labels: RESTRICTED,
    objects: [deployment('web'), service('web', { prots: [] }), manifest('networking.k8s.io/v1', 'Ingres', 'web')],
    finds: [
      /^notChecked Forbidden Deployment\/web: .*The base has this fault too/,
      /^notChecked InvalidObject Service\/web: .*The base has this fault too/,
      /^notChecked UnknownKind Ingres\/web: .*The base has this fault too/,
    ],
  },
  mended: { base: { objects: [service('web', { prots: [] }), configMap('..')] }, objects: [service('web')], finds: [] },
  'schema-shrinks': {
    base: { platform: widgets('shrinks.example.com') },
    platform: widgets('shrinks.example.com', { count: { type: 'integer' } }),
    objects: [widget('shrinks.example.com', 'one')],
    finds: [/^problem InvalidObject Widget\/one: .*\.spec\.size: field not declared/],
  },
  'schema-grows': {
    base: { platform: widgets('grows.example.com'), objects: [widget('grows.example.com', 'one')] },
    platform: widgets('grows.example.com', { count: { type: 'integer' } }),
    objects: [widget('grows.example.com', 'one', { count: 1 })],
    finds: [],
  },
  moved: {
    base: { objects: [sized(1), onNodePort('web', 30_100)], platform: [] },
    objects: [sized(1)],
    platform: [onNodePort('web', 30_100)],
    finds: [],
  },
  'port-freed': { base: { objects: [sized(1), onNodePort('web', 30_101)] }, objects: [sized(1)], finds: [] },
  'port-taken': { base: { objects: [sized(1)] }, objects: [onNodePort('web', 30_101)], finds: [] },
  'port-held': {
    base: { objects: [onNodePort('old', 30_102)] },
    objects: [onNodePort('new', 30_102)],
    finds: [/^problem InvalidObject Service\/new: .*already allocated/],
  },
  'claim-grows': {
    platform: [
      manifest('storage.k8s.io/v1', 'StorageClass', 'elastic', {
        provisioner: 'example.com/disk',
        allowVolumeExpansion: true,
      }),
    ],
    base: { objects: [grown('1Gi', 'elastic')] },
    objects: [grown('2Gi', 'elastic')],
    finds: [],
  },
  'claim-shrinks': {
    base: { objects: [grown('2Gi', 'elastic')] },
    objects: [grown('1Gi', 'elastic')],
    finds: [/^problem \w+ PersistentVolumeClaim\/data: .*less than/],
  },
  'claim-unknown': {
    base: { objects: [grown('1Gi', 'gp3')] },
    objects: [grown('2Gi', 'gp3')],
    finds: [
      /^notChecked Forbidden .*does not declare the claim's StorageClass/,
      /^notChecked UndeclaredObject .*StorageClass gp3/,
    ],
  },
  'scaled-out': {
    platform: [quota({ pods: '3' })],
    base: { objects: [deployment('web', '1', { replicas: 3 })] },
    objects: [deployment('web', '1', { replicas: 4 })],
    finds: [/^problem QuotaExceeded Deployment\/web: .*more pods than the 3/],
  },
};

test('a change is tried on top of its base', async () => {
  const dir = await checkoutOf(CHANGES);
  const { report, code } = await checkInSandbox(dir, '--base', 'HEAD');

  expectFindings(report, CHANGES);
  expect(code).toBe(1);
  const { file = '', line = 0, ...finding } = report.findings.find(({ app }) => app === 'misspelt/misspelt') ?? {};
  expect(finding).toMatchObject({
    object: { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'misspelt', name: 'web' },
  });
  expect(readFileSync(join(dir, file), 'utf8').split('\n')[line - 1]).toContain('replica:');
});

function casesCalling(port: number): Record<string, Case> {
  const clientConfig = { url: `https://127.0.0.1:${port}/` };
  const webhook = (kind: string, name: string, resource: string): KubeObject =>
    manifest('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, name, {
      webhooks: [
        {
          name: 'hook.example.com',
          clientConfig,
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
          rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: [resource] }],
        },
      ],
    });
  const [crd, rights] = widgets('converted.example.com') as [
    KubeObject & { spec: { versions: JsonMap[] } },
    KubeObject,
  ];
  const versions = [...crd.spec.versions, { ...crd.spec.versions[0], name: 'v2', storage: false }];
  const conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
  const backend = { service: { namespace: 'aggregated', name: 'api', port }, insecureSkipTLSVerify: true };
  return {
    validated: {
      platform: [webhook('Validating', 'validated', 'configmaps')],
      objects: [sized(1), configMap('more'), service('web')],
      finds: [
        /^notChecked WebhookNotCalled ConfigMap\/settings: the ValidatingWebhookConfiguration validated .* ConfigMap more\./,
      ],
    },
    mutated: {
      labels: RESTRICTED,
      platform: [webhook('Mutating', 'mutated', 'pods')],
      objects: [deployment('web')],
      finds: [
        /^notChecked Forbidden Deployment\/web: .*PodSecurity.*may mend that/,
        /^notChecked WebhookNotCalled Deployment\/web/,
      ],
    },
    converted: {
      platform: [{ ...crd, spec: { ...crd.spec, versions, conversion } }, rights],
      objects: [{ ...widget('converted.example.com', 'one'), apiVersion: 'converted.example.com/v2' }],
      finds: [/^notChecked WebhookNotCalled Widget\/one: the conversion webhook/],
    },
    aggregated: {
      platform: [
        service('api', { type: 'ExternalName', externalName: 'localhost', selector: undefined }),
        manifest('apiregistration.k8s.io/v1', 'APIService', 'v1.aggregated.example.com', {
          spec: {
            group: 'aggregated.example.com',
            version: 'v1',
            groupPriorityMinimum: 100,
            versionPriority: 100,
            ...backend,
          },
        }),
      ],
      objects: [widget('aggregated.example.com', 'one')],
      finds: [/^notChecked UnknownKind Widget\/one/],
    },
  };
}

const WITHOUT_BASE: Record<string, Case> = {
  custom: {
    platform: widgets('custom.example.com'),
    objects: [
      widget('custom.example.com', 'good'),
      widget('custom.example.com', 'typo', { sise: 1 }),
      widget('custom.example.com', 'text', { size: 'one' }),
    ],
    finds: [/^problem InvalidObject Widget\/text: .*size/, /^problem InvalidObject Widget\/typo: .*\.spec\.sise/],
  },
  'old-version': {
    objects: [manifest('extensions/v1beta1', 'Ingress', 'a'), manifest('policy/v1beta1', 'PodDisruptionBudget', 'b')],
    finds: [/^problem UnknownKind Ingress\/a/, /^problem UnknownKind PodDisruptionBudget\/b: .*Use policy\/v1\./],
  },
  gated: {
    objects: [
      withValueAt(withValueAt(autoscaler('web'), ['spec', 'metrics'], [EXTERNAL_METRIC]), ['spec', 'minReplicas'], 0),
      manifest('admissionregistration.k8s.io/v1', 'MutatingAdmissionPolicy', 'newer'),
    ],
    finds: [
      /^notChecked InvalidObject HorizontalPodAutoscaler\/web: .*feature gate/,
      /^notChecked UnknownKind MutatingAdmissionPolicy\/newer: .*newer Kubernetes/,
    ],
  },
  malformed: {
    role: 'ClusterRole/admin',
    platform: [
      manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'malformed', {
        webhooks: [{ objectSelector: { matchExpressions: 'all' } }],
      }),
      { ...quota({}), spec: { hard: 'none' } },
    ],
    objects: [
      configMap('Upper_Case'),
      service('web/proxy'),
      deployment('web', '1', { template: { metadata: 'none', spec: { volumes: 1 } } }),
    ],
    finds: [
      /^problem InvalidObject ConfigMap\/Upper_Case/,
      /^problem InvalidObject Deployment\/web/,
      /^problem InvalidObject ResourceQuota\/limits/,
      /^problem InvalidObject Service\/web\/proxy: .*is not a valid name/,
      /^problem InvalidObject ValidatingWebhookConfiguration\/malformed/,
    ],
  },
  'stand-in': {
    objects: [
      { ...secret('pull', { '.dockerconfigjson': 'x0standin0' }), type: 'kubernetes.io/dockerconfigjson' },
      service('web', { externalName: 'x0standin0', prots: [] }),
    ],
    finds: [/^notChecked InvalidObject Secret\/pull: .*stand-in/, /^problem InvalidObject Service\/web/],
  },
  'built-in-role': {
    platform: [
      withMetadata(
        binding('reader', 'Role/extension-apiserver-authentication-reader', {
          namespace: 'built-in-role',
          name: 'deployer',
        }),
        { namespace: 'kube-system' },
      ),
    ],
    objects: [sized(1)],
    finds: [],
  },
  adopts: {
    role: null,
    platform: [
      role('labeller', [{ ...rule('namespaces', ['get', 'patch']), resourceNames: ['gitops'] }], 'ClusterRole'),
      binding('labeller', 'ClusterRole/labeller', { namespace: 'adopts', name: 'deployer' }, 'ClusterRoleBinding'),
    ],
    objects: [withMetadata(namespace('gitops'), { labels: { team: 'platform' } })],
    finds: [],
  },
  'hook-stays': {
    ...mayOnly(rule('jobs', ['get', 'create', 'patch'], 'batch')),
    objects: [hook(job('migrate')), job('once')],
    finds: [/^problem Forbidden Job\/migrate: .*may not delete jobs\.batch/],
  },
  'no-binding': { role: null, objects: [sized(1)], finds: [/^problem Forbidden ConfigMap\/settings/] },
  'not-in-edit': { objects: [role('reader', [rule('pods', ['get'])])], finds: [/^problem Forbidden Role\/reader/] },
  'in-admin': {
    role: 'ClusterRole/admin',
    objects: [
      hook(role('reader', [rule('pods', ['get'])])),
      hook(binding('reader', 'Role/reader', { namespace: 'in-admin', name: 'default' })),
      hook(job('migrate')),
      sized(1),
    ],
    finds: [],
  },
  'outside-role': {
    role: 'ClusterRole/from-the-cloud',
    objects: [sized(1)],
    finds: [
      /^notChecked UndeclaredObject RoleBinding\/deployer/,
      /^notChecked UnknownRights App: .*ClusterRole from-the-cloud/,
    ],
  },
  undeclared: {
    spec: { serviceAccountName: 'by-terraform' },
    objects: [
      withPod({ serviceAccountName: 'web', priorityClassName: 'high' }),
      service('web', {
        type: 'NodePort',
        clusterIP: '172.20.0.10',
        ipFamilyPolicy: 'RequireDualStack',
        ports: [{ port: 80, nodePort: 443 }],
      }),
      withMetadata(configMap('elsewhere', { size: 1 }), { namespace: 'by-terraform' }),
      widget('undeclared.example.com', 'one'),
    ],
    finds: [
      /^notChecked UndeclaredNamespace ConfigMap\/elsewhere/,
      /^notChecked UndeclaredObject Deployment\/web: .*PriorityClass high/,
      /^notChecked UndeclaredObject Deployment\/web: .*ServiceAccount undeclared\/web/,
      /^notChecked UnknownKind Widget\/one/,
      /^notChecked UnknownRange Service\/web: .*IPv6/,
      /^notChecked UnknownRange Service\/web: .*172\.20\.0\.10/,
      /^notChecked UnknownRange Service\/web: .*443/,
      /^notChecked UnknownRights App: .*ServiceAccount undeclared\/by-terraform/,
      /^notChecked WebhookNotCalled ConfigMap\/elsewhere/,
      /^problem InvalidObject ConfigMap\/elsewhere/,
    ],
  },
  // The root binds its child in a namespace that this child creates.
  'each-other': {
    platform: [
      role('namespaces', [rule('namespaces')], 'ClusterRole'),
      binding(
        'namespaces',
        'ClusterRole/namespaces',
        { namespace: 'each-other', name: 'deployer' },
        'ClusterRoleBinding',
      ),
      withMetadata(binding('deployer', 'ClusterRole/edit', { namespace: 'each-other', name: 'deployer' }), {
        namespace: 'made-by-child',
      }),
    ],
    objects: [namespace('made-by-child'), withMetadata(sized(1), { namespace: 'made-by-child' })],
    finds: [],
  },
  parameters: {
    platform: [
      ...widgets('parameters.example.com'),
      widget('parameters.example.com', 'most', { size: 5 }),
      ...policy('parameters', ['configmaps'], 'int(object.data.size) < params.spec.size', {
        spec: { paramKind: { apiVersion: 'parameters.example.com/v1', kind: 'Widget' } },
        bound: { paramRef: { name: 'most', parameterNotFoundAction: 'Deny' } },
      }),
    ],
    objects: [sized(9), configMap('fine', { size: '1' })],
    finds: [/^problem Denied ConfigMap\/settings: .*failed expression/],
  },
  'no-parameters': {
    platform: policy('no-parameters', ['configmaps'], 'params.data.open == "yes"', {
      spec: { paramKind: { apiVersion: 'v1', kind: 'Secret' } },
      bound: { paramRef: { name: 'by-terraform', parameterNotFoundAction: 'Deny' } },
    }),
    objects: [sized(9)],
    finds: [/^notChecked PolicyNotApplied ValidatingAdmissionPolicyBinding\/no-parameters/],
  },
  'policy-on-pods': {
    platform: policy('policy-on-pods', ['pods'], '!object.spec.containers[0].image.endsWith(":latest")'),
    objects: [deployment('web', 'latest'), deployment('fine')],
    finds: [/^problem Denied Deployment\/web: its pods would be refused: .*'policy-on-pods'/],
  },
  'policy-on-rules': {
    platform: policy('policy-on-rules', ['namespaces'], 'has(object.metadata.labels.team)'),
    finds: [/^problem Denied Namespace\/policy-on-rules/],
  },
  counted: {
    platform: [quota({ services: '0', 'requests.cpu': '1' })],
    objects: [service('web'), deployment('web')],
    finds: [
      /^problem Forbidden Deployment\/web: .*must specify requests\.cpu/,
      /^problem Forbidden Service\/web: .*exceeded quota/,
    ],
  },
  defaulted: {
    platform: [
      quota({ 'requests.cpu': '1' }),
      manifest('v1', 'LimitRange', 'defaults', {
        spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '100m' } }] },
      }),
    ],
    objects: [deployment('web', '1', { replicas: 10 })],
    finds: [],
  },
  secrets: {
    platform: policy('secrets', ['secrets'], 'false', {
      spec: { validations: [{ expression: 'false', messageExpression: '"it is " + string(object.data.key)' }] },
    }),
    objects: [
      secret('quoted', { key: PASSWORD }),
      manifest('v1', 'Secret', 'not-base64', { data: { key: [PASSWORD] } }),
      withMetadata(sized(1), { labels: { key: `${PASSWORD}!` } }),
    ],
    finds: [
      /^problem Denied Secret\/quoted: .*it is /,
      /^problem InvalidObject ConfigMap\/settings/,
      /^problem InvalidObject Secret\/not-base64/,
    ],
  },
  defined: {
    platform: [
      manifest('towline.dev/v1alpha1', 'AppDefinition', 'defined', {
        spec: {
          crd: { apiGroup: 'defined.example.com', version: 'v1', name: 'Widget' },
          template: {
            spec: {
              serviceAccountName: 'deployer',
              fetch: [{ inline: { paths: { 'a.yaml.njk': JSON.stringify(sized(1)) } } }],
            },
          },
        },
      }),
      widget('defined.example.com', 'one'),
    ],
    finds: [],
  },
};

test('without a base all goes onto an empty cluster, which calls no other host and tells no secret', async () => {
  let connections = 0;
  const url = await listen(createServer().on('connection', () => connections++));
  const cases = { ...WITHOUT_BASE, ...casesCalling(Number(new URL(url).port)) };
  const { report, stdout, stderr } = await checkInSandbox(await checkoutOf(cases));

  expectFindings(report, cases);
  expect(connections).toBe(0);
  for (const spelling of [PASSWORD, btoa(PASSWORD)]) expect(stdout + stderr).not.toContain(spelling);
});

test('Ctrl-C stops and removes the control plane', async () => {
  const [dir, TMPDIR] = [await checkoutOf({ one: { objects: [sized(1)], finds: [] } }), temporaryFolder()];
  const { child, done } = start(process.execPath, [MAIN, 'check', dir, '--repo', REPOSITORY, '--sandbox'], {
    env: { TMPDIR },
  });
  await eventually(
    async () => (await descendantsOf(child.pid)).some(({ command }) => command.includes('kube-apiserver')),
    { timeoutMs: 120_000 },
  );
  const processes = await descendantsOf(child.pid);
  child.kill('SIGINT');

  expect(await done).toMatchObject({ stdout: '' });
  await eventually(async () => (await survivorsOf(processes)).length === 0 && readdirSync(TMPDIR).length === 0);
});
