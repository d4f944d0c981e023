import { expect, test } from 'vitest';
import type { ControllerContext } from '../../../src/controllers/controller.ts';
import { InstanceInformer } from '../../../src/controllers/definitions/instance-informer.ts';
import { APPS, PREDEFINED_APPS } from '../../../src/kube/resources.ts';
import { admin } from '../../support/cluster.ts';

test('whoever waits for the first list of instances is let go when the watch ends before it', async () => {
  const context = { services: { clusters: { local: { client: admin } } } } as ControllerContext;
  const instances = new InstanceInformer(context, () => undefined);
  const waits = [instances.follow('dropped', APPS), instances.follow('other', PREDEFINED_APPS)];
  instances.unfollow('dropped');
  instances.stop();
  expect(await Promise.allSettled(waits)).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
});
