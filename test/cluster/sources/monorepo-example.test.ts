import { expect } from 'vitest';
import { packagePath } from '../../../src/host/package.ts';
import { admin, kubectl } from '../../support/cluster.ts';
import { towlineOutput } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { copyExample } from '../../support/examples.ts';
import { appOf, deployment } from '../../support/manifests.ts';
import { Objects } from '../../support/objects.ts';
import { test } from '../../support/tenant.ts';

const APP_FILE = 'examples/monorepo/app.yaml';

test('examples/monorepo deploys an App for each folder, as render shows, and takes them away again', async ({
  git,
}) => {
  const repository = await git.createRepository('towline');
  const { read } = await copyExample('examples/monorepo', repository);
  await kubectl(['apply', '-f', '-'], { input: read(APP_FILE) });

  const [objects, root] = [new Objects(admin, 'monorepo'), appOf('root', {})];
  const ready = { conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'True' })]) };
  await eventually(async () => expect(await objects.get(root)).toMatchObject({ status: ready }));
  expect(await objects.list(deployment(''))).toMatchObject([
    { metadata: { name: 'cache' }, status: { readyReplicas: 1 } },
    { metadata: { name: 'web' }, status: { readyReplicas: 2 } },
  ]);

  const rendered = await towlineOutput([
    'render',
    '-f',
    packagePath(APP_FILE),
    '--local',
    packagePath(''),
    '-o',
    'json',
  ]);
  const { items } = JSON.parse(rendered.replaceAll('https://git.example.com/towline.git', repository.url)) as {
    items: object[];
  };
  expect((await objects.list(root)).filter(({ metadata }) => metadata.name !== 'root')).toMatchObject(items);

  await objects.delete(root);
  await objects.gone(root);
  expect(await objects.present(deployment('cache'), deployment('web'))).toEqual([]);
});
