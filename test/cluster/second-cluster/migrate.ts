import { expect } from 'vitest';
import { mergeValues, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { PODS } from '../../../src/kube/resources.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, deployment, manifest, namespace, service } from '../../support/manifests.ts';
import { argoApplication, fluxPair, kappApp } from '../../support/other-tools.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { test } from '../../support/tenant.ts';
import { shellBlocksOf, shellWithTowline } from '../../support/towline.ts';
import { sandbox } from './rig.ts';

const OBJECTS = [configMap('settings'), service('web'), deployment('web')];
const KAPP_APP = { 'kapp.k14s.io/app': '1700000000' };
const KAPP_LABELS = { ...KAPP_APP, 'kapp.k14s.io/association': 'v1.0123' };
const FLUX_LABELS = { 'kustomize.toolkit.fluxcd.io/name': 'shop', 'kustomize.toolkit.fluxcd.io/namespace': 'team-a' };
const KAPP_SPECS: Record<string, JsonMap> = {
  Service: { selector: KAPP_APP },
  Deployment: { selector: { matchLabels: KAPP_APP }, template: { metadata: { labels: KAPP_LABELS } } },
};

interface Tool {
  fieldManager: string;
  own(url: string): KubeObject[];
  /** What the tool adds to an object that it deploys. */
  marks(object: KubeObject): JsonMap;
}

/** In the order of the guide. */
const TOOLS: Tool[] = [
  {
    fieldManager: 'kapp',
    own: (url) => [kappApp(url)],
    marks: ({ kind }) => ({
      metadata: { labels: KAPP_LABELS, annotations: { 'kapp.k14s.io/original': '{}' } },
      spec: KAPP_SPECS[kind],
    }),
  },
  { fieldManager: 'kustomize-controller', own: fluxPair, marks: () => ({ metadata: { labels: FLUX_LABELS } }) },
  {
    fieldManager: 'argocd-controller',
    own: (url) => [argoApplication(url)],
    marks: ({ kind }) => ({ metadata: { annotations: { 'argocd.argoproj.io/tracking-id': `shop:/${kind}:a/b` } } }),
  },
];

function crdOf({ apiVersion, kind }: KubeObject): KubeObject {
  const [group, name] = apiVersion.split('/');
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name, served: true, storage: true, schema }];
  return manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  });
}

// On the shared cluster, kapp-controller's kind would take the name "apps" from the other tests' kubectl.
test('the hand-over of docs/migrating.md keeps every UID and restarts no pod', async ({ newTenant }) => {
  const blocks = shellBlocksOf('docs/migrating.md').slice(-TOOLS.length - 2);
  const platform = await newTenant({ client: sandbox.client });
  for (const object of [namespace('argocd'), ...TOOLS.flatMap((tool) => tool.own('')).map(crdOf)]) {
    await platform.create(object);
  }

  const handOver = async (tool: Tool, index: number): Promise<void> => {
    const tenant = await newTenant({ client: sandbox.client });
    const local = (text: string): string => text.replaceAll('team-a', tenant.namespace);
    const repository = await tenant.repository('shop');
    await repository.commit({ 'config/all.yaml': OBJECTS.map(toYaml).join('---\n') });
    const own = JSON.parse(local(JSON.stringify(tool.own(repository.url)))) as [KubeObject, ...KubeObject[]];
    for (const object of own) await tenant.create(object);
    for (const object of OBJECTS) {
      await tenant.create(mergeValues({ ...object }, tool.marks(object), false) as KubeObject, tool.fieldManager);
    }
    const running = async (): Promise<unknown[]> => {
      const pods = await sandbox.client.list(PODS, { namespace: tenant.namespace });
      const objects = await Promise.all(OBJECTS.map((object) => tenant.live(object)));
      return [...[...objects, ...pods].map(({ metadata }) => metadata.uid), objects[2]?.spec];
    };
    await eventually(async () => expect(await running()).toHaveLength(5));
    const before = await running();

    const script = local([blocks[index], ...blocks.slice(TOOLS.length)].join(''));
    const { stdout } = await shellWithTowline(script, { cwd: temporaryFolder(), kubeconfig: sandbox.kubeconfig });
    const changed = stdout.split('\n').filter((line) => /^\s*[-+] +\S+: \S/.test(line));
    expect(changed).not.toEqual([]);
    expect(changed.filter((line) => !/^\s*- .*(k14s|fluxcd|argoproj)\.io\//.test(line))).toEqual([]);
    expect(await running()).toEqual(before);
    expect(await tenant.get(own[0])).toBeUndefined();

    const app = tenant.handle('shop', repository);
    await app.change({ syncPeriod: '1s' });
    await app.deploy({ 'config/all.yaml': OBJECTS.slice(1).map(toYaml).join('---\n') });
    expect(await tenant.present(...OBJECTS)).toEqual(['web', 'web']);
  };
  await Promise.all(TOOLS.map(handOver));

  const [stopAll = 'false'] = shellBlocksOf('docs/migrating.md').filter((block) => block.includes('k14s.io -A'));
  const old = await platform.create(kappApp('http://127.0.0.1:9/shop.git'));
  await shellWithTowline(stopAll, { kubeconfig: sandbox.kubeconfig });
  expect(await platform.live(old)).toMatchObject({ spec: { paused: true, noopDelete: true } });
});
