// What widely used controllers write into fields that a manifest also sets. docs/drift.md lists both tables.
import { listAt, textAt } from '../../api/json.ts';
import { annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Items, Pattern } from './pattern.ts';

export interface Controller {
  name: string;
  /** Its field managers, past ones included. Most are the name of its program, which is what client-go sends. */
  managers: readonly string[];
}

interface Row {
  controllers: readonly Controller[];
  kinds: readonly string[];
  field: Pattern;
}

/** `field` is a list or map that the API server treats as one value, and the controllers write `entries` in it. */
export interface SharedField extends Row {
  entries: readonly Pattern[];
  /** The entries' names show whose they are, also after another manager has written the field. */
  distinctive?: true;
}

/** `field` is left to the controllers while one of them holds it, and the condition is met. */
export interface CededField extends Row {
  condition: Condition;
}

interface Condition {
  text: string;
  /** `targetedBy` has the kinds of the App's objects that name this one as their target. */
  isMet: (facts: { manifest: KubeObject; live: KubeObject; targetedBy: readonly string[]; value: unknown }) => boolean;
}

export const CANARY_KIND = 'Canary.flagger.app';
export const ROLLOUT_KIND = 'Rollout.argoproj.io';

const controller = (name: string, ...managers: string[]): Controller => ({ name, managers });

const ROLLOUTS = controller('Argo Rollouts', 'rollouts-controller', 'argo-rollouts');
const GATEWAY_PLUGIN = controller("Argo Rollouts' Gateway API plugin", 'gatewayAPI');
const KRUISE = controller('Kruise Rollouts', 'kruise-rollout');
const FLAGGER = controller('Flagger', 'flagger');
const DOWNSCALER = controller('kube-downscaler', 'gokubedownscaler', 'new-pykube', 'pykube-ng');
const KUBE_GREEN = controller('kube-green', 'kube-green');
const OPENSHIFT = controller(
  'OpenShift',
  'openshift-controller-manager',
  'openshift.io/image-registry-pull-secrets_service-account-controller',
);
const SERVICE_CA = controller("OpenShift's service CA", 'service-ca-operator');
const CERT_MANAGER = controller('cert-manager', 'cert-manager-cainjector', 'cainjector');
const CERTGEN = controller('kube-webhook-certgen', 'kube-webhook-certgen');
const ISTIO = controller('Istio', 'pilot-discovery');
const KNATIVE = controller('Knative', 'webhook');
const AKS = controller('AKS', 'admissionsenforcer');

const each = (...by: string[]): Items => ({ by });
const NAMED = each('name');
const HASH = 'rollouts-pod-template-hash';
const WORKLOADS = ['Deployment.apps', 'StatefulSet.apps'];
const WEBHOOKS = ['Mutating', 'Validating'].map((type) => `${type}WebhookConfiguration.admissionregistration.k8s.io`);
const POD_SPEC: Pattern = ['spec', 'template', 'spec'];

/** A rollout shifts the weights, adds destinations for its canary and experiments, and adds routes that match headers. */
const routing = (route: Items, ...destinations: Pattern): Pattern[] => [
  [route, ...destinations, 'weight'],
  [route, ...destinations],
  [route],
];
const ISTIO_ROUTE = each('name', 'route.0.destination.host', 'route.0.destination.subset');

export const SHARED_FIELDS: readonly SharedField[] = [
  { controllers: [ROLLOUTS], kinds: ['Service'], field: ['spec', 'selector'], entries: [[HASH]], distinctive: true },
  {
    controllers: [KRUISE],
    kinds: ['Service'],
    field: ['spec', 'selector'],
    entries: [['pod-template-hash'], ['controller-revision-hash']],
  },
  ...['http', 'tls', 'tcp'].map((protocol) => ({
    controllers: [ROLLOUTS, KRUISE],
    kinds: ['VirtualService.networking.istio.io'],
    field: ['spec', protocol],
    entries: routing(ISTIO_ROUTE, 'route', each('destination.host', 'destination.subset')),
  })),
  {
    controllers: [ROLLOUTS],
    kinds: ['DestinationRule.networking.istio.io'],
    field: ['spec', 'subsets'],
    entries: [[NAMED, 'labels', HASH]],
    distinctive: true,
  },
  {
    controllers: [ROLLOUTS, KRUISE],
    kinds: ['DestinationRule.networking.istio.io'],
    field: ['spec', 'subsets'],
    entries: [[NAMED]],
  },
  {
    controllers: [GATEWAY_PLUGIN, KRUISE],
    kinds: ['HTTP', 'GRPC', 'TCP', 'TLS'].map((protocol) => `${protocol}Route.gateway.networking.k8s.io`),
    field: ['spec', 'rules'],
    entries: routing(each('name', 'backendRefs.0.name'), 'backendRefs', NAMED),
  },
  {
    controllers: [ROLLOUTS],
    kinds: ['Ingress.networking.k8s.io'],
    field: ['spec', 'rules'],
    entries: [
      [
        each('host'),
        'http',
        'paths',
        { by: ['backend.service.port.name', 'backend.service.name'], matching: /^use-annotation$/ },
      ],
    ],
  },
  {
    controllers: [ROLLOUTS],
    kinds: ['TraefikService.traefik.io', 'TraefikService.traefik.containo.us'],
    field: ['spec', 'weighted', 'services'],
    entries: [[NAMED, 'weight']],
  },
  {
    controllers: [ROLLOUTS],
    kinds: ['ApisixRoute.apisix.apache.org'],
    field: ['spec', 'http'],
    entries: [[NAMED, 'backends', each('serviceName'), 'weight']],
  },
  {
    controllers: [ROLLOUTS],
    kinds: ['VirtualRouter.appmesh.k8s.aws'],
    field: ['spec', 'routes'],
    entries: ['httpRoute', 'http2Route', 'grpcRoute', 'tcpRoute'].map((type) => [
      NAMED,
      type,
      'action',
      'weightedTargets',
      each('virtualNodeRef.name'),
      'weight',
    ]),
  },
  {
    controllers: [ROLLOUTS],
    kinds: ['VirtualNode.appmesh.k8s.aws'],
    field: ['spec', 'podSelector'],
    entries: [['matchLabels', HASH]],
    distinctive: true,
  },
  {
    controllers: [FLAGGER, DOWNSCALER],
    kinds: ['DaemonSet.apps'],
    field: [...POD_SPEC, 'nodeSelector'],
    entries: [['flagger.app/scale-to-zero'], ['downscaler/match-none'], ['kube-downscaler-non-existent']],
    distinctive: true,
  },
  {
    controllers: [OPENSHIFT],
    kinds: ['ServiceAccount'],
    field: ['imagePullSecrets'],
    entries: [[{ by: ['name'], matching: /-dockercfg-/ }]],
    distinctive: true,
  },
  ...[
    { by: AKS, keys: [/^kubernetes\.azure\.com\//, /^control-plane$/] },
    { by: KNATIVE, keys: [/\.knative\.dev\//] },
  ].map(({ by, keys }): SharedField => ({
    controllers: [by],
    kinds: WEBHOOKS,
    field: ['webhooks', NAMED, 'namespaceSelector'],
    entries: keys.map((matching) => ['matchExpressions', { by: ['key', 'operator'], matching }]),
    distinctive: true,
  })),
];

const valueIs = (wanted: unknown): Condition => ({
  text: `it is \`${String(wanted)}\``,
  isMet: ({ value }) => value === wanted,
});
const annotatedIn = (side: 'manifest' | 'live', ...names: string[]): Condition => ({
  text: `the ${side === 'live' ? 'object' : side} has ${names.map((name) => `\`${name}\``).join(' or ')}`,
  isMet: (object) => names.some((name) => annotationOf(object[side], name) !== undefined),
});
const IMAGE_CHANGE: Condition = {
  text: 'the manifest has an `ImageChange` trigger',
  isMet: ({ manifest }) => listAt(manifest, 'spec', 'triggers').some((it) => textAt(it, 'type') === 'ImageChange'),
};
// Flagger and Argo Rollouts leave their changes behind when their own object is deleted, and then these must be undone.
const IN_CANARY: Condition = {
  text: "one of the App's Canaries targets it",
  isMet: ({ targetedBy }) => targetedBy.includes(CANARY_KIND),
};
const IDLE_IN_CANARY: Condition = {
  text: `it is \`0\`, and ${IN_CANARY.text}`,
  isMet: (facts) => facts.value === 0 && IN_CANARY.isMet(facts),
};
const IN_ROLLOUT: Condition = {
  text: "one of the App's Rollouts scales it down",
  isMet: ({ targetedBy }) => targetedBy.includes(ROLLOUT_KIND),
};
const IMAGE_TRIGGERS = annotatedIn('manifest', 'image.openshift.io/triggers');
const DOWNSCALED = annotatedIn('live', 'downscaler/original-replicas');

const imagesOf = (kinds: string[], podSpec: Pattern, condition: Condition): CededField[] =>
  ['containers', 'initContainers'].map((list) => ({
    controllers: [OPENSHIFT],
    kinds,
    field: [...podSpec, list, NAMED, 'image'],
    condition,
  }));

const caBundlesOf = (injector: Controller, ...annotations: string[]): CededField[] =>
  [
    { kinds: WEBHOOKS, field: ['webhooks', NAMED, 'clientConfig', 'caBundle'] },
    {
      kinds: ['CustomResourceDefinition.apiextensions.k8s.io'],
      field: ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'],
    },
    { kinds: ['APIService.apiregistration.k8s.io'], field: ['spec', 'caBundle'] },
  ].map((row) => ({ ...row, controllers: [injector], condition: annotatedIn('manifest', ...annotations) }));

export const CEDED_FIELDS: readonly CededField[] = [
  { controllers: [FLAGGER], kinds: ['Service'], field: ['spec', 'selector'], condition: IN_CANARY },
  { controllers: [FLAGGER], kinds: ['Deployment.apps'], field: ['spec', 'replicas'], condition: IDLE_IN_CANARY },
  { controllers: [KUBE_GREEN], kinds: WORKLOADS, field: ['spec', 'replicas'], condition: valueIs(0) },
  {
    controllers: [ROLLOUTS],
    kinds: ['Deployment.apps'],
    field: ['spec', 'replicas'],
    condition: IN_ROLLOUT,
  },
  { controllers: [DOWNSCALER], kinds: WORKLOADS, field: ['spec', 'replicas'], condition: DOWNSCALED },
  {
    controllers: [DOWNSCALER, KUBE_GREEN],
    kinds: ['CronJob.batch'],
    field: ['spec', 'suspend'],
    condition: valueIs(true),
  },
  ...['paused', 'strategy'].map((field) => ({
    controllers: [KRUISE],
    kinds: ['Deployment.apps'],
    field: ['spec', field],
    condition: annotatedIn('live', 'batchrelease.rollouts.kruise.io/control-info'),
  })),
  {
    controllers: [ISTIO, CERTGEN],
    kinds: WEBHOOKS,
    field: ['webhooks', NAMED, 'failurePolicy'],
    condition: valueIs('Fail'),
  },
  ...caBundlesOf(
    CERT_MANAGER,
    ...['ca-from', 'ca-from-secret', 'apiserver-ca'].map((source) => `cert-manager.io/inject-${source}`),
  ),
  ...caBundlesOf(SERVICE_CA, ...['beta', 'alpha'].map((stage) => `service.${stage}.openshift.io/inject-cabundle`)),
  ...imagesOf([...WORKLOADS, 'DaemonSet.apps'], POD_SPEC, IMAGE_TRIGGERS),
  ...imagesOf(['CronJob.batch'], ['spec', 'jobTemplate', ...POD_SPEC], IMAGE_TRIGGERS),
  ...imagesOf(['DeploymentConfig.apps.openshift.io'], POD_SPEC, IMAGE_CHANGE),
];

export function managersOf(rows: readonly Row[]): string[] {
  return rows.flatMap(({ controllers }) => controllers.flatMap(({ managers }) => managers));
}
