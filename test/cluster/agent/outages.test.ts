import type { ServerResponse } from 'node:http';
import { expect } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { configMap } from '../../support/manifests.ts';
import { answerWith } from '../../support/servers/web.ts';
import { test } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

test('the git host goes away and comes back', async ({ tenant, git }) => {
  const app = await tenant.deployed([configMap('a'), configMap('b')]);
  await git.stop();
  await app.failed('ConnectionFailed');
  await app.push([configMap('a')]);
  expect(await tenant.present(configMap('a'), configMap('b'))).toEqual(['a', 'b']);
  await git.start();
  await app.ready();
  expect(await tenant.present(configMap('a'), configMap('b'))).toEqual(['a']);
});

test.concurrent(
  'forty Apps on hosts that are silent or answer 429 say so, and another App does not notice',
  async ({ tenant }) => {
    const silent: ServerResponse[] = [];
    const url = await answerWith((request, response) => {
      if (request.url?.startsWith('/busy')) response.writeHead(429, { 'retry-after': '300' }).end();
      else silent.push(response);
    });
    const repository = await tenant.repository('unused');
    const appAt = (path: string): TestApp =>
      tenant.handle(path, repository, { fetch: [{ git: { url: `${url}/${path}` } }], syncPeriod: '1h' });
    const busy = appAt('busy');
    await tenant.create(busy.manifest);
    const hanging = Array.from({ length: 40 }, (_, index) => appAt(`silent-${index}`));
    for (const app of hanging) await tenant.create(app.manifest);
    await eventually(() => silent.length > 0);

    await tenant.deployed([configMap('a')]);
    expect(silent.filter(({ closed }) => closed)).toEqual([]);
    expect(await busy.failed('RateLimited')).toContain('429');
    expect(await hanging[0]?.failed('Timeout')).toContain('said nothing');
  },
);
