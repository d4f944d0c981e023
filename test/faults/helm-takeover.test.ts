import { expect } from 'vitest';
import type { App } from '../../src/api/app.ts';
import { chartOf, RANDOM } from '../support/charts.ts';
import { ADOPT, retiredIn, revisionsIn } from '../support/helm-takeover.ts';
import { helm } from '../support/helm.ts';
import { appOf, configMap, secret } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';
import { casesOf, startFaultyAgent } from './rig.ts';

const REQUESTS = { atLeast: 64, atMost: 90 };

test.for(casesOf(REQUESTS))(
  'when request %i of a takeover from Helm %s, the password stays and every revision is retired',
  async (faultCase, { newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const chart = chartOf([configMap('map'), secret('login', { password: RANDOM })]);
    for (const command of ['install', 'upgrade']) {
      expect(await helm(tenant.namespace, [command, 'shop', '.'], chart)).toMatchObject({ code: 0 });
    }
    const [record, { data }] = [await revisionsIn(tenant), await tenant.live(secret('login'))];
    const phase = await startFaultyAgent(tenant, faultCase, REQUESTS);
    await phase(
      () => tenant.app(chart, ADOPT),
      async () => ((await tenant.live(appOf('shop', {}))) as App).status?.helmReleases?.[0]?.record === 'Retired',
      async () => expect({ ...(await revisionsIn(tenant)), ...(await retiredIn(tenant)) }).toEqual(record),
    );
    expect([await revisionsIn(tenant), await retiredIn(tenant)]).toEqual([{}, record]);
    expect((await tenant.live(secret('login'))).data).toEqual(data);
  },
);
