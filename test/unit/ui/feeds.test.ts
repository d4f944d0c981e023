import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import { ClusterReader } from '../../../src/client/reader.ts';
import type { KubeClient } from '../../../src/kube/client.ts';
import { ApiResources } from '../../../src/kube/discovery.ts';
import { offersOf, propose } from '../../../src/ui/actions/propose.ts';
import { catalogueFeed } from '../../../src/ui/feeds.ts';
import type { PageRequest } from '../../../src/ui/route.ts';
import { appOf } from '../../support/manifests.ts';

test.for([true, false])('a new confirmation agrees with the buttons of an App with paused: %s', (paused) => {
  const app = appOf('app', { paused }) as App;
  const target = { object: app, app };
  for (const action of ['pause', 'resume', 'approve', 'sync'] as const) {
    const offer = offersOf(target).offers.find((one) => one.action === action);
    expect(propose(target, action, {}).confirmation.basis, action).toBe(offer?.basis);
  }
});

test('the catalogue of a cluster without Towline is not called empty', async () => {
  const reader = new ClusterReader({} as KubeClient, async () => [], new ApiResources([]));
  const feed = catalogueFeed({ scope: { namespace: 'a', allNamespaces: true } } as PageRequest);
  await expect(feed(reader, () => {})).rejects.toThrow('Towline is not installed');
});
