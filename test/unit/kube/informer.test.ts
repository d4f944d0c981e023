import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { KubeClient } from '../../../src/kube/client.ts';
import { Informer } from '../../../src/kube/informer.ts';
import { CONFIG_MAPS } from '../../../src/kube/resources.ts';
import { Transport } from '../../../src/kube/transport.ts';
import { eventually } from '../../support/eventually.ts';

const item = (name: string, resourceVersion: string, data = {}): object => ({
  metadata: { name, resourceVersion },
  data,
});

/** An API server that returns `lists` in turn, and answers each watch with 410 Gone until the last list. */
async function serverOf(lists: object[][]): Promise<KubeClient> {
  const server = createServer((request, response) => {
    if (!request.url?.includes('watch=true')) response.end(JSON.stringify({ metadata: {}, items: lists.shift() }));
    else if (lists.length > 0) response.writeHead(410).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const transport = new Transport({ server: `http://127.0.0.1:${port}`, tls: {}, headers: async () => ({}) });
  onTestFinished(async () => {
    await transport.close();
    server.close();
  });
  return new KubeClient(transport);
}

test('a relist reports what differs, also at the same or an older version', async () => {
  const client = await serverOf([
    [item('same', '1'), item('pruned', '2', { dropped: 'by a new schema' }), item('restored', '9'), item('gone', '3')],
    [item('same', '1'), item('pruned', '2'), item('restored', '4')],
  ]);
  const changesByList: string[][] = [[]];
  const informer = new Informer(client, CONFIG_MAPS, {
    onChange: ({ key }) => changesByList.at(-1)?.push(key),
    onSynced: () => changesByList.push([]),
  });
  onTestFinished(() => informer.stop());
  await eventually(() => changesByList.length > 2);
  expect(changesByList[1]).toEqual(['pruned', 'restored', 'gone']);
  expect(informer.get('pruned')?.data).toEqual({});
});
