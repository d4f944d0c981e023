import { expect } from 'vitest';
import { pastDeploysOf } from '../../../src/app/history.ts';
import { showingTag, startImages } from '../../support/images.ts';
import { ask, liveVersion } from '../../support/steering.ts';
import { agent, test } from './rig.ts';

test.concurrent(
  'the images of history, and the hold on one, outlast a restart and the loss of the status',
  async ({ own: tenant }) => {
    const images = await startImages();
    const first = images.push('1.0.0');
    const app = await tenant.deployed(showingTag(), { valuesFrom: [images.entry] });
    const second = images.push('1.1.0');
    await app.until(({ history }) => expect(history?.[0]?.images).toEqual([second]));
    await ask(tenant, app, 'rollback', '1/back');
    await app.until(({ history }) => expect(history?.[0]?.rollbackTo).toBe(1));

    await agent.restart(() => tenant.patch(app.manifest, { status: null }, 'test', 'status'));
    expect((await ask(tenant, app, 'sync', 'restarted')).hold).toMatchObject({ rollbackTo: 1 });
    expect(await liveVersion(tenant)).toBe('1.0.0');
    expect(pastDeploysOf(await app.get()).map((deploy) => deploy.images)).toEqual([[first], [second], [first]]);
    const third = images.push('1.2.0');
    await app.until(({ history }) => expect(history?.[0]?.images).toEqual([third]));
  },
);
