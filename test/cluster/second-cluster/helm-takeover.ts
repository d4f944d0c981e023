// On the shared cluster, Flux's kind would have the other takeovers ask for the right to read it.
import { describe, expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { chartOf, expectRelease, RANDOM, releaseInfo } from '../../support/charts.ts';
import { ADOPT, expectRecord, retiredIn, revisionsIn } from '../../support/helm-takeover.ts';
import { helm } from '../../support/helm.ts';
import { manifest, role, secret, withMetadata } from '../../support/manifests.ts';
import { Objects } from '../../support/objects.ts';
import { outputOf } from '../../support/run.ts';
import { program } from '../../support/servers/programs.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

const TEMPLATES = [releaseInfo(), secret('login', { password: RANDOM })];
const CHART = chartOf(TEMPLATES);

let crd: Promise<KubeObject> | undefined;

async function createCrd(): Promise<KubeObject> {
  const install = await outputOf(await program('flux'), ['install', '--export', '--components=helm-controller']);
  const objects = parseYamlDocuments(install, 'flux').map(({ value }) => value as KubeObject);
  const found = objects.find(({ metadata }) => metadata.name === 'helmreleases.helm.toolkit.fluxcd.io');
  return new Objects(sandbox.client, '').create(found as KubeObject);
}

/** Leaves what helm-controller does: a HelmRelease in `home`, its labels on the objects, and the record in `storage`. */
async function installAsFlux(target: Tenant, home: Tenant, storage = home): Promise<KubeObject> {
  await (crd ??= createCrd());
  const labels = { 'helm.toolkit.fluxcd.io/name': 'store', 'helm.toolkit.fluxcd.io/namespace': home.namespace };
  const chart = chartOf(TEMPLATES.map((object) => withMetadata(object, { labels })));
  for (const command of ['install', 'upgrade']) {
    expect(await helm(target.namespace, [command, 'shop', '.'], chart, sandbox.access)).toMatchObject({ code: 0 });
  }
  for (const stored of storage === target ? [] : await target.list(secret(''), 'owner=helm')) {
    await storage.create({ ...stored, metadata: { name: stored.metadata.name, labels: stored.metadata.labels } });
    await target.delete(stored);
  }
  return home.create(helmRelease(target, storage === home ? {} : { storageNamespace: storage.namespace }));
}

function helmRelease({ namespace }: Tenant, spec: JsonMap, name = 'store'): KubeObject {
  const source = { interval: '10m', chartRef: { kind: 'OCIRepository', name: 'shop' } };
  return manifest('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, {
    spec: { ...source, releaseName: 'shop', targetNamespace: namespace, ...spec },
  });
}

describe("taking over a release of Flux's helm-controller", () => {
  test.concurrent('the record is retired once no HelmRelease is active', async ({ newTenant }) => {
    const options = { client: sandbox.client };
    const [target, home, storage] = [await newTenant(options), await newTenant(options), await newTenant(options)];
    const first = await installAsFlux(target, home, storage);
    // This release only has the same name.
    expect(await helm(home.namespace, ['install', 'shop', '.'], CHART, sandbox.access)).toMatchObject({ code: 0 });
    const [record, { data }] = [await revisionsIn(storage), await target.live(secret('login'))];
    const app = await target.deployed(CHART, ADOPT);
    await expectRelease(target, 'upgrade', 3);
    await expectRecord(app, 'Active', /HelmRelease \S+\/store manages the release\. Suspend it/);

    const second = await home.create(helmRelease(target, { storageNamespace: storage.namespace }, 'renamed'));
    await home.delete(first);
    await expectRecord(app, 'Active', /HelmRelease \S+\/renamed manages/);
    expect(await revisionsIn(storage)).toEqual(record);
    await home.patch(second, { spec: { suspend: true } });
    await expectRecord(app, 'Retired', new RegExp(`${storage.namespace}/towline-retired-`));
    expect([await revisionsIn(storage), await retiredIn(storage)]).toEqual([{}, record]);
    expect([(await target.live(secret('login'))).data, Object.keys(await revisionsIn(home))]).toEqual([data, ['1']]);
  });

  test.concurrent('the record of a HelmRelease that is gone is found in any namespace', async ({ newTenant }) => {
    const [target, home] = [await newTenant({ client: sandbox.client }), await newTenant({ client: sandbox.client })];
    await home.delete(await installAsFlux(target, home, target));
    await expectRecord(await target.deployed(CHART, ADOPT), 'Retired');
    await expectRelease(target, 'upgrade', 3);
    expect([await revisionsIn(target), Object.keys(await retiredIn(target))]).toEqual([{}, ['1', '2']]);
  });

  test.concurrent('an account that may not read HelmReleases retires nothing', async ({ newTenant }) => {
    const rules: JsonMap[] = [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] }];
    const tenant = await newTenant({ client: sandbox.client, rules });
    await tenant.patch(await installAsFlux(tenant, tenant), { spec: { suspend: true } });
    const app = await tenant.deployed(CHART, ADOPT);
    await expectRecord(app, 'Active', /cannot get resource "helmreleases"/);
    const reading = { apiGroups: ['helm.toolkit.fluxcd.io'], resources: ['helmreleases'], verbs: ['get', 'list'] };
    await tenant.patch(role('deployer', []), { rules: [...rules, reading] });
    await expectRecord(app, 'Retired');
  });

  test.concurrent('in another cluster, the record stays until its HelmRelease is seen there', async ({ newTenant }) => {
    const [home, away] = [await newTenant(), await newTenant({ client: sandbox.client })];
    await away.delete(await installAsFlux(away, away));
    await home.create(secret('kubeconfig', { value: kubeconfigOf(sandbox.access) }));
    const cluster = { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: away.namespace };
    const { data } = await away.live(secret('login'));
    const app = await home.deployed(CHART, { ...ADOPT, serviceAccountName: undefined, cluster });
    await expectRecord(app, 'Active', /may manage the release from another/);
    await away.create(helmRelease(away, { suspend: true }));
    await expectRecord(app, 'Retired');
    expect([await revisionsIn(away), (await away.live(secret('login'))).data]).toEqual([{}, data]);
  });

  test('the record is retired once Flux is uninstalled', async ({ newTenant }) => {
    const tenant = await newTenant({ client: sandbox.client });
    await installAsFlux(tenant, tenant);
    const app = await tenant.deployed(CHART, ADOPT);
    await expectRecord(app, 'Active');
    const definition = (await crd) as KubeObject;
    await tenant.delete(definition);
    await tenant.gone(definition);
    await expectRecord(app, 'Retired');
  });
});
