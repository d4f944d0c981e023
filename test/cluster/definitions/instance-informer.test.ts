import { expect, test } from 'vitest';
import type { ControllerContext } from '../../../src/controllers/controller.ts';
import { InstanceInformer } from '../../../src/controllers/definitions/instance-informer.ts';
import { APPS, PREDEFINED_APPS } from '../../../src/kube/resources.ts';
import { admin } from '../../support/cluster.ts';

test('whoever waits for the first list of instances is let go when the watch ends before it', async () => {
  const surroundings = { services: { clusters: { local: { client: admin } } } } as ControllerContext;
  const roster = new InstanceInformer(surroundings, () => undefined);
  const waits = [roster.follow('dropped', APPS), roster.follow('other', PREDEFINED_APPS)];
  roster.unfollow('dropped');
  roster.stop();
  expect(await Promise.allSettled(waits)).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
});
