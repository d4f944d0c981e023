import { expect } from 'vitest';
import { comparePending } from '../../../src/client/pending-diff.ts';
import { ask, liveVersion, pendingOn, storedRenders, version } from '../../support/steering.ts';
import { agent, editRecord, test } from './rig.ts';

test.concurrent.for(['is stored', 'is lost', 'was never stored'])(
  'a release waits for approval through a restart, and its render %s',
  async (render, { own: tenant }) => {
    const app = await tenant.app([version('1')], { approval: 'manual' });
    const { id = '' } = (await pendingOn(app, 'AwaitingApproval')).pending ?? {};
    const names = async (): Promise<string[]> => (await storedRenders(tenant)).map(({ metadata }) => metadata.name);
    const before = await names();
    await agent.restart(async () => {
      for (const stored of render === 'is stored' ? [] : await storedRenders(tenant)) await tenant.delete(stored);
      if (render === 'was never stored') await editRecord(tenant, app, /"pendingRender":\{.*?"variant":"\w+"\},/, '');
    });
    expect((await ask(tenant, app, 'sync', 'a')).pending?.id).toBe(id);
    expect((await comparePending(tenant.client, await app.get(), id)).summary).toEqual({ create: 1 });
    expect((await names()).map((name) => before.includes(name))).toEqual([render === 'is stored']);
    expect(await liveVersion(tenant)).toBeUndefined();
  },
);
