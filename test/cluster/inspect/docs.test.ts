import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { packagePath } from '../../../src/host/package.ts';
import { freePort } from '../../../src/sandbox/control-plane/backend.ts';
import { cluster, kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { appOf } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { outputOf } from '../../support/run.ts';
import { test } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { MAIN, shellBlocksOf } from '../../support/towline.ts';
import { expectWholePage, startUi } from '../../support/ui.ts';

const EXAMPLE = packagePath('examples/hello/config');

test('the commands of docs/cli.md and docs/ui.md do what the pages say', async ({ git }) => {
  const repository = await git.createRepository('shop');
  const files = readdirSync(EXAMPLE).map((name) => [`config/${name}`, readFileSync(join(EXAMPLE, name))] as const);
  const commit = await repository.commit(Object.fromEntries(files));
  const short = commit.slice(0, 7);
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'towline'), '#!/bin/sh\nexec "$NODE" "$MAIN" "$@"\n', { mode: 0o755 });
  const PATH = [cwd, process.env.PATH].join(delimiter);
  const options = { cwd, env: { PATH, NODE: process.execPath, MAIN, KUBECONFIG: cluster.kubeconfig } };
  const local = (block: string): string =>
    block.replace('https://git.example.com/shop.git', repository.url).replaceAll('-n shop', '-n cli-docs');
  const blocks = shellBlocksOf('docs/cli.md').map(local);
  const next = (): Promise<string> => outputOf('bash', ['-ec', blocks.shift() ?? 'false'], options);
  onTestFinished(async () => {
    await kubectl(['-n', 'cli-docs', 'delete', 'apps', '--all', '--wait=false']);
  });

  expect((await next()).split('\n')).toEqual([
    'Namespace cli-docs created',
    'ServiceAccount cli-docs/shop-deployer created',
    'RoleBinding cli-docs/shop-deployer created',
    'App cli-docs/shop created',
    `App cli-docs/shop is Ready at ${short}, with 4/4 objects`,
    '',
  ]);
  await next();
  const exported = ['create', '-f', 'shop-eu.yaml', '--dry-run=server', '-o', 'jsonpath={.spec.values}'];
  expect(await kubectl(exported, { cwd })).toBe('{"replicas":3}');

  const listed = await next();
  expect(listed).toMatch(new RegExp(`^NAME +STATE +OBJECTS +REVISION.*\nshop +Ready +4/4 +${short} `));
  expect(listed).toMatch(new RegExp(`^cli-docs +shop +Ready +4/4 +${commit} .*shop.git \\(config\\)`, 'm'));
  expect(listed).toContain(`\n  appliedRevision: ${commit}\n`);

  const [text = '', json = ''] = (await next()).split(/^(?=\{$)/m);
  expect(text).toMatch(/^App cli-docs\/shop: Ready\n.*Deployment\/shop .*└─ ReplicaSet.*└─ Pod\/shop-\S+ +Healthy/s);
  expect(JSON.parse(json)).toMatchObject({ summary: { state: 'Ready', revision: commit }, alerts: [], gaps: [] });

  const stage = appOf('production', {
    serviceAccountName: 'shop-deployer',
    fetch: [{ git: { url: repository.url, subPath: 'config' } }],
    promotion: { from: [{ name: 'staging' }] },
  });
  await kubectl(['create', '-n', 'cli-docs', '-f', '-'], { input: JSON.stringify(stage) });
  expect(await next()).toBe(`App cli-docs/production: deployed ${short}\n`);

  const tab = `${blocks.shift() ?? 'false'}COMP_WORDS=(towline status -n cli-docs s) COMP_CWORD=4; _towline; echo $COMPREPLY`;
  // Completion gives up on a cluster that is slow to answer.
  await eventually(async () => expect(await outputOf('bash', ['-ec', tab], options)).toBe('shop\n'));
  expect(blocks).toEqual([]);

  for (const block of shellBlocksOf('docs/ui.md')) {
    // 8080 may be taken on the machine that runs the tests.
    const port = String(await freePort());
    const ui = await startUi('bash', ['-ec', `exec ${local(block).replace('8080', port)}`], options);
    expect(ui.url.includes(`:${port}/`)).toBe(block.includes('--port'));
    await expectWholePage(ui.url);
    ui.child.kill('SIGINT');
    expect((await ui.done).code).toBe(0);
  }
});
