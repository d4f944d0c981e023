import { expect } from 'vitest';
import { bundleJson } from '../support/bundles.ts';
import { actionsOf } from '../support/installation.ts';
import { configMap } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';
import { casesOf, startFaultyAgent } from './rig.ts';

const REQUESTS = { atLeast: 20, atMost: 75 };

test.for(casesOf(REQUESTS))(
  "when request %i of a bundle's install, upgrade and uninstall %s, each action runs once",
  async (faultCase, { newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const phase = await startFaultyAgent(tenant, faultCase, REQUESTS);
    const repository = await tenant.repository('app');
    const app = tenant.handle('app', repository, { fetch: [{ git: { url: repository.url } }] });
    const push = (version: string): Promise<unknown> => app.push({ 'bundle.json': bundleJson({ version }) });
    const isDeployed = async (): Promise<boolean> => (await app.get()).status?.appliedRevision === app.revision;

    await push('1.0.0');
    await phase(() => tenant.create(app.manifest), isDeployed);
    await phase(() => push('2.0.0'), isDeployed);
    await phase(
      () => tenant.delete(app.manifest),
      async () => (await tenant.get(app.manifest)) === undefined,
    );
    expect(await actionsOf(tenant)).toBe('install upgrade uninstall');
    expect(await tenant.list(configMap(''), 'towline.dev/installation')).toEqual([]);
  },
);
