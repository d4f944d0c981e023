import { expect } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { admin, kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { copyExample } from '../../support/examples.ts';
import { appOf, deployment, job } from '../../support/manifests.ts';
import { Objects } from '../../support/objects.ts';
import { test } from '../../support/tenant.ts';

const SMOKE_TEST = 'examples/promotion/config/smoke-test.yaml';

test('examples/promotion deploys to production after the soak and the smoke test, and not before', async ({ git }) => {
  const repository = await git.createRepository('towline');
  const { read, revision: first } = await copyExample('examples/promotion', repository);
  await kubectl(['apply', '-f', '-'], { input: read('examples/promotion/app.yaml') });
  const [staging, production] = [new Objects(admin, 'web-staging'), new Objects(admin, 'web-production')];
  const app = appOf('web', {});
  const reaches = (stage: Objects, status: object): Promise<AppStatus | undefined> =>
    eventually(async () => {
      const live = (await stage.live(app)) as App;
      expect(live.status).toMatchObject(status);
      return live.status;
    });

  await reaches(staging, { verification: { revision: first, state: 'Soaking' } });
  await reaches(production, { promotion: { message: 'waiting for the App web-staging/web to verify a revision' } });
  expect(await production.present(deployment('web'))).toEqual([]);

  await staging.patch(app, { spec: { syncPeriod: '1s', promotion: { soak: '1s' } } });
  await reaches(production, { appliedRevision: first, friendlyDescription: 'Reconcile succeeded' });
  expect(await production.present(deployment('web'), job('smoke-test'))).toEqual(['web']);
  expect(await staging.live(job('smoke-test'))).toMatchObject({ status: { succeeded: 1 } });

  const broken = await repository.commit({
    [SMOKE_TEST]: read(SMOKE_TEST)
      .replace(/busybox:.*/, 'busybox:crash')
      .replace('Limit: 2', 'Limit: 0'),
  });
  await reaches(staging, { verification: { revision: broken, state: 'Failed' }, verified: { revision: first } });
  const mended = await repository.commit({ [SMOKE_TEST]: read(SMOKE_TEST).replace('Limit: 2', 'Limit: 1') });
  const status = await reaches(production, { appliedRevision: mended });
  expect(status?.history?.map(({ revision }) => revision)).toEqual([mended, first]);

  await Promise.all([staging, production].map((stage) => stage.delete(app).then(() => stage.gone(app))));
  expect(await production.present(deployment('web'))).toEqual([]);
});
