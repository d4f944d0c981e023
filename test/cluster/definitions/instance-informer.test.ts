import { expect, test } from 'vitest';
import type { ControllerContext } from '../../../src/controllers/controller.ts';
import { InstanceInformer } from '../../../src/controllers/definitions/instance-informer.ts';
import { APPS, PREDEFINED_APPS } from '../../../src/kube/resources.ts';
import { admin } from '../../support/cluster.ts';

test('waiting for the first list of instances rejects if the informer is stopped first', async () => {
  const context = { services: { clusters: { local: { client: admin } } } } as ControllerContext;
  const instances = new InstanceInformer(context, () => undefined);
  const waits = [instances.watch('dropped', APPS), instances.watch('other', PREDEFINED_APPS)];
  instances.unwatch('dropped');
  instances.stop();
  expect(await Promise.allSettled(waits)).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
});
