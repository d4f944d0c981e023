import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serveExample } from '../../../src/sandbox/dev-source.ts';
import { GitHttpServer } from '../../../src/sandbox/git-server.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { onTestFinished } from '../../support/test-end.ts';

test('pushing to the example takes its whole URL, and the port is not enough', async () => {
  const server = new GitHttpServer(process.env);
  await server.start();
  onTestFinished(() => server.stop());
  const { git } = await serveExample(server, join(temporaryFolder(), 'hello'), process.env);
  const statusOf = async (url: string): Promise<number> =>
    (await fetch(`${url}/info/refs?service=git-receive-pack`)).status;
  expect([await statusOf(git.url), await statusOf(`${server.url}/hello.git`)]).toEqual([200, 404]);
});
