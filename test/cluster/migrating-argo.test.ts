import { expect } from 'vitest';
import { valueAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { cluster, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import * as make from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import { test } from '../support/tenant.ts';
import { git, shellBlocksOf, shellWithTowline } from '../support/towline.ts';

function controller(kind: string, name: string): KubeObject {
  const labels = { 'app.kubernetes.io/name': name };
  const template = { metadata: { labels }, spec: make.podSpec() };
  return make.manifest('apps/v1', kind, name, { spec: { selector: { matchLabels: labels }, template } });
}

test('after the hand-over of docs/migrating-argo.md, a parent adopts what runs and deploys a new folder', async ({
  tenant,
}) => {
  const { namespace, group } = tenant;
  const repository = await tenant.repository('fleet');
  const syncPolicy = { automated: { prune: true, selfHeal: true } };
  const source = { repoURL: repository.url, targetRevision: 'HEAD', path: '{{path}}' };
  const spec = {
    generators: [{ git: { repoURL: repository.url, directories: [{ path: 'apps/*' }] } }],
    template: {
      metadata: { name: '{{path.basename}}' },
      spec: { project: 'default', source, destination: { name: 'in-cluster', namespace }, syncPolicy },
    },
  };
  const set = make.manifest('argoproj.io/v1alpha1', 'ApplicationSet', 'fleet', { spec });
  await repository.commit({
    'set.yaml': toYaml(set),
    'apps/web/a.yaml': toYaml(make.configMap('web')),
    'apps/web/drafts/b.yaml': toYaml(make.configMap('draft')),
  });

  // What Argo CD would have left, with its kinds in a group of this test's own.
  for (const kind of ['Application', 'ApplicationSet']) {
    const plural = `${kind.toLowerCase()}s`;
    const crd = make.widgetCrd(group);
    await tenant.create({
      ...crd,
      metadata: { name: `${plural}.${group}` },
      spec: { ...(crd.spec as object), names: { kind, plural } },
    });
  }
  const { metadata } = await eventually(() => tenant.create(make.manifest(`${group}/v1`, 'ApplicationSet', 'fleet')));
  const application = make.withMetadata(make.manifest(`${group}/v1`, 'Application', 'web', { spec: { syncPolicy } }), {
    finalizers: ['resources-finalizer.argocd.argoproj.io'],
    ownerReferences: [{ apiVersion: `${group}/v1`, kind: 'ApplicationSet', name: 'fleet', uid: metadata.uid ?? '' }],
  });
  await eventually(() => tenant.create(application));
  await tenant.create(controller('StatefulSet', 'argocd-application-controller'));
  await tenant.create(controller('Deployment', 'argocd-applicationset-controller'));
  const tracked = make.annotated(make.configMap('web'), { 'argocd.argoproj.io/tracking-id': 'web:/ConfigMap:a/web' });
  const running = await tenant.create(tracked, 'argocd-controller');

  const cwd = temporaryFolder();
  await git(cwd, 'clone', repository.url, '.');
  const [handOver = ''] = shellBlocksOf('docs/migrating-argo.md');
  const script = `towline migrate . --out towline
    towline check towline
    ${handOver.replaceAll('-n argocd', `-n ${namespace}`).replaceAll('argoproj.io', group)}
    for file in towline/accounts/*/* towline/apps/*/*; do
      sed s/towline-apps/${namespace}/g "$file" | kubectl apply -f -
    done`;
  await shellWithTowline(script, { cwd, kubeconfig: cluster.kubeconfig });
  const left = await tenant.live(application);
  expect([left.metadata.finalizers, left.metadata.ownerReferences, left.spec]).toEqual([
    undefined,
    undefined,
    { syncPolicy: {} },
  ]);

  await eventually(async () => {
    const adopted = await tenant.live(tracked);
    expect([adopted.metadata.uid, valueAt(adopted, 'metadata', 'labels', 'towline.dev/app')]).toEqual([
      running.metadata.uid,
      'web',
    ]);
  });
  await repository.commit({ 'apps/api/a.yaml': [make.configMap('api'), set].map(toYaml).join('---\n') });
  await kubectl(['annotate', 'apps.towline.dev', 'fleet', '-n', namespace, 'towline.dev/sync=now']);
  await eventually(async () => {
    expect(await tenant.present(...['api', 'draft', 'web'].map((name) => make.configMap(name)))).toEqual([
      'api',
      'web',
    ]);
  });
});
