import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { loopbackCertificate } from '../../support/certificate.ts';
import * as make from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { diff } from '../preview/rig.ts';
import { driftEventsOf, expectAt, expectNoDrift, linesOfDiff, serveKind } from './rig.ts';

const { account, annotated, configMap, deployment, manifest, secret, service } = make;
const HASH = 'rollouts-pod-template-hash';
const ROLLOUTS = 'rollouts-controller';
const targeting = (name: string): JsonMap => ({ apiVersion: 'apps/v1', kind: 'Deployment', name });

test.concurrent("Argo Rollouts' hash stays in a selector until Argo Rollouts removes it", async ({ tenant }) => {
  const web = (labels: JsonMap): KubeObject => service('web', { selector: { app: 'web', ...labels } });
  const select = (selector: JsonMap, by: string): Promise<unknown> => tenant.patch(web({}), { spec: { selector } }, by);
  const selects = (labels: JsonMap): Promise<void> =>
    expectAt(tenant, web({}), 'spec.selector', { app: 'web', ...labels });
  const app = await tenant.deployed([web({ tier: 'a' })]);
  await select({ [HASH]: 'one' }, ROLLOUTS);
  await expectNoDrift(tenant, app, web({}));
  await diff(tenant, ['app'], 0);

  await select({ app: 'other', extra: 'x' }, 'kubectl-edit');
  await selects({ tier: 'a', [HASH]: 'one' });
  expect(await linesOfDiff(tenant, [web({ tier: 'b' })])).toEqual({ web: ['-tier: a', '+tier: b'] });
  await app.deploy([web({ tier: 'b' })]);
  await selects({ tier: 'b', [HASH]: 'one' });
  await select({ [HASH]: 'two' }, ROLLOUTS);
  await app.deploy([web({})]);
  await selects({ [HASH]: 'two' });

  await select({ [HASH]: null }, ROLLOUTS);
  await app.deploy([web({ tier: 'c' })]);
  await selects({ tier: 'c' });
  expect(await driftEventsOf(app)).toEqual([expect.stringMatching(/spec.selector changed by kubectl-edit$/)]);

  // The same key is drift from anyone else, as any other key is from Argo Rollouts.
  await select({ [HASH]: 'pinned' }, 'dashboard');
  await selects({ tier: 'c' });
  await select({ extra: 'x' }, ROLLOUTS);
  await selects({ tier: 'c' });
});

test.concurrent("a canary's weights and routes stay, and git changes and removes its own", async ({ tenant }) => {
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const backend = { ...open, properties: { kind: { type: 'string', default: 'Service' } } };
  const rules = { type: 'array', items: { ...open, properties: { backendRefs: { type: 'array', items: backend } } } };
  await serveKind(tenant, 'gateway.networking.k8s.io', 'HTTPRoute', { type: 'object', properties: { rules } });
  const rule = (weights: Record<string, number>, more?: JsonMap): JsonMap => ({
    backendRefs: Object.entries(weights).map(([name, weight]) => ({ name, weight })),
    ...more,
  });
  const route = (...all: JsonMap[]): KubeObject =>
    manifest('gateway.networking.k8s.io/v1', 'HTTPRoute', 'web', { spec: { rules: all } });
  const has = async (...all: JsonMap[]): Promise<void> =>
    expectAt(
      tenant,
      route(),
      'spec.rules',
      JSON.parse(JSON.stringify(all).replaceAll('"weight"', '"kind":"Service","weight"')),
    );
  const [idle, shifted] = [rule({ stable: 100, canary: 0 }), rule({ stable: 70, canary: 30 })];
  const [split, old, header] = [rule({ a: 80, b: 20 }), rule({ old: 1 }), rule({ canary: 1 }, { name: 'header' })];
  const app = await tenant.deployed([route(idle, split, old)]);
  await tenant.patch(route(), route(shifted, split, old, header), 'gatewayAPI');
  await expectNoDrift(tenant, app, route());

  await tenant.patch(route(), route(shifted, rule({ a: 1, b: 99 }), old, header, rule({ rogue: 1 })), 'dashboard');
  await has(shifted, split, old, header);
  const even = rule({ a: 50, b: 50 });
  expect((await linesOfDiff(tenant, [route(idle, even, old)])).web).toEqual([
    '-weight: 80',
    '+weight: 50',
    '-weight: 20',
    '+weight: 50',
  ]);
  await tenant.patch(route(), route(rule({ stable: 10, canary: 90 }), split, old, header), 'gatewayAPI');
  await app.deploy([route(even, idle)]);
  await has(even, rule({ stable: 10, canary: 90 }), header);
});

test.concurrent("OpenShift's pull Secret stays, also when git drops its whole list", async ({ tenant }) => {
  const names = (...all: string[]): JsonMap[] => all.map((name) => ({ name }));
  const puller = (...all: string[]): KubeObject => ({ ...account('puller'), imagePullSecrets: names(...all) });
  const app = await tenant.deployed([puller('a', 'b')]);
  await tenant.patch(puller(), puller('a', 'b', 'puller-dockercfg-1'), 'openshift-controller-manager');
  await app.deploy([puller('a', 'c')]);
  await expectAt(tenant, puller(), 'imagePullSecrets', names('a', 'c', 'puller-dockercfg-1'));
  const current = 'openshift.io/image-registry-pull-secrets_service-account-controller';
  await tenant.patch(puller(), puller('a', 'c', 'puller-dockercfg-2'), current);
  await app.deploy([account('puller')]);
  await expectAt(tenant, puller(), 'imagePullSecrets', names('puller-dockercfg-2'));
  expect(await driftEventsOf(app)).toEqual([]);
});

test.concurrent(
  "an injected CA stays where the manifest has a placeholder, as AKS's selectors do",
  async ({ tenant }) => {
    const ca = btoa((await loopbackCertificate()).cert);
    const clientConfig = (caBundle: string | null): JsonMap => ({
      caBundle,
      service: { namespace: tenant.namespace, name: 'none' },
    });
    const hook = (name: string, caBundle: string | null, ...keys: string[]): JsonMap => ({
      name: `${name}.example.com`,
      clientConfig: clientConfig(caBundle),
      namespaceSelector: { matchExpressions: keys.map((key) => ({ key, operator: 'Exists' })) },
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    });
    const hooks = (...webhooks: JsonMap[]): KubeObject =>
      manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', tenant.namespace, { webhooks });
    const plainCrd = make.widgetCrd(tenant.group);
    const conversion = (caBundle: string): JsonMap => ({
      conversion: {
        strategy: 'Webhook',
        webhook: { conversionReviewVersions: ['v1'], clientConfig: clientConfig(caBundle) },
      },
    });
    const crd = { ...plainCrd, spec: { ...(plainCrd.spec as JsonMap), ...conversion('') } };
    const others = [crd, secret('tls', { 'tls.key': '' }), configMap('trust', { bundle: '', flag: '' })];
    const set = (path: string, value: unknown, by: string): Promise<unknown> =>
      tenant.patch(hooks(), [{ op: 'add', path: `/webhooks/${path}`, value }], by);

    const app = await tenant.deployed([hooks(hook('a', '', 'mine'), hook('b', 'Cg=='), hook('c', null)), ...others]);
    await set('0/clientConfig/caBundle', ca, 'an-operator');
    await set('1/clientConfig/caBundle', ca, 'kubectl-patch');
    await set('2/clientConfig/caBundle', ca, 'cert-manager-cainjector');
    await set(
      '0/namespaceSelector/matchExpressions/-',
      { key: 'control-plane', operator: 'Exists' },
      'admissionsenforcer',
    );
    await tenant.patch(crd, { spec: conversion(ca) }, 'cainjector');
    await tenant.patch(secret('tls'), { stringData: { 'tls.key': 'key' } }, 'kubectl-patch');
    await tenant.patch(configMap('trust'), { data: { bundle: 'filled' } }, 'an-operator');
    await expectNoDrift(tenant, app, hooks(), ...others);
    await tenant.patch(configMap('trust'), { data: { flag: 'by hand' } }, 'kubectl-edit');
    await expectAt(tenant, configMap('trust'), 'data', { bundle: 'filled', flag: '' });

    for (const note of ['first', 'second']) {
      const moved = hooks(hook('new', ''), hook('b', 'Cg=='), hook('c', null), hook('a', '', note));
      await app.deploy([moved, ...others].map((object) => annotated(object, { note })));
      expect((await tenant.live(hooks())).webhooks).toMatchObject([
        { clientConfig: expect.not.objectContaining({ caBundle: ca }) },
        { clientConfig: { caBundle: ca } },
        { clientConfig: { caBundle: ca } },
        hook('a', ca, 'control-plane', note),
      ]);
    }
    await expectAt(tenant, crd, 'spec.conversion.webhook.clientConfig.caBundle', ca);
    await expectAt(tenant, secret('tls'), 'data', { 'tls.key': btoa('key') });

    // A manifest that has a value of its own is no placeholder.
    await app.deploy([hooks(hook('a', btoa('own')))]);
    await expectAt(tenant, hooks(), 'webhooks.0.clientConfig.caBundle', btoa('own'));
    await set('0/clientConfig/caBundle', ca, 'an-operator');
    await expectAt(tenant, hooks(), 'webhooks.0.clientConfig.caBundle', btoa('own'));
  },
);

test.concurrent(
  'a downscaler keeps a workload down through a commit, which counts once it is up',
  async ({ tenant }) => {
    const web = (tag: string, replicas: number): KubeObject => deployment('web', tag, { replicas });
    const scale = (replicas: number, original: string | null): Promise<unknown> =>
      tenant.patch(
        web('', 0),
        { metadata: { annotations: { 'downscaler/original-replicas': original } }, spec: { replicas } },
        'gokubedownscaler',
      );
    const app = await tenant.deployed([web('1', 1)], { apply: { wait: false } });
    await scale(0, '1');
    await app.deploy([web('2', 2)]);
    await expectAt(tenant, web('', 0), 'spec.replicas', 0);
    await scale(1, null);
    await expectAt(tenant, web('', 0), 'spec.replicas', 2);
  },
);

test.concurrent("Flagger's selector and idle canary stay until the Canary leaves git", async ({ tenant }) => {
  await serveKind(tenant, 'flagger.app', 'Canary');
  const objects = [deployment('web'), service('web')];
  const canary = manifest('flagger.app/v1', 'Canary', 'web', { spec: { targetRef: targeting('web') } });
  const app = await tenant.deployed([...objects, canary], { apply: { wait: false } });
  await tenant.patch(deployment('web'), { spec: { replicas: 0 } }, 'flagger');
  await tenant.patch(service('web'), { spec: { selector: { app: 'web-primary' } } }, 'flagger');
  await expectNoDrift(tenant, app, ...objects);
  await app.deploy(objects);
  await expectAt(tenant, deployment('web'), 'spec.replicas', 1);
  await expectAt(tenant, service('web'), 'spec.selector', { app: 'web' });
});

const SCALED = (name: string): KubeObject => deployment(name, '1', { replicas: 0 });

test.concurrent('replicas are left where an object of a scaler targets the workload', async ({ tenant }) => {
  await serveKind(tenant, tenant.group, 'QueueScaler');
  const scaler = (name: string, spec: JsonMap = { scaleTargetRef: targeting(name) }): KubeObject =>
    manifest(`${tenant.group}/v1`, 'QueueScaler', name, { spec });
  const workloads = ['own', 'foreign', 'vertical'].map(SCALED);
  const app = await tenant.deployed([...workloads, scaler('own')], { apply: { wait: false } });
  await tenant.create(scaler('foreign'));
  await tenant.create(scaler('vertical', { targetRef: targeting('vertical') }));
  for (const workload of workloads) await tenant.patch(workload, { spec: { replicas: 1 } }, 'queue-scaler', 'scale');
  await expectAt(tenant, SCALED('vertical'), 'spec.replicas', 0);
  const changed = workloads.map((workload) => annotated(workload, { note: 'new' }));
  expect(Object.values(await linesOfDiff(tenant, [...changed, scaler('own')])).join()).not.toContain('replicas');
  await app.deploy([...changed, scaler('own')]);
  for (const name of ['own', 'foreign']) await expectAt(tenant, SCALED(name), 'spec.replicas', 1);
  await app.deploy(changed);
  await expectAt(tenant, SCALED('own'), 'spec.replicas', 0);
});

test.concurrent("an account that cannot list a scaler's objects goes by its field manager", async ({ newTenant }) => {
  const tenant = await newTenant({ rules: [{ apiGroups: ['apps', 'autoscaling'], resources: ['*'], verbs: ['*'] }] });
  await serveKind(tenant, 'datadoghq.com', 'WatermarkPodAutoscaler');
  const app = await tenant.deployed([SCALED('a'), SCALED('b')], { apply: { wait: false } });
  await tenant.patch(SCALED('a'), { spec: { replicas: 1 } }, 'wpa-controller', 'scale');
  await tenant.patch(SCALED('b'), { spec: { replicas: 1 } }, 'k9s', 'scale');
  await expectAt(tenant, SCALED('b'), 'spec.replicas', 0);
  await app.barrier();
  await expectAt(tenant, SCALED('a'), 'spec.replicas', 1);
});
