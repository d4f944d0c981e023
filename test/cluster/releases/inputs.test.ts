import { readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { describe, expect } from 'vitest';
import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { issueToken } from '../../../src/sandbox/agent-process.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { chartOf } from '../../support/charts.ts';
import { admin, cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, namespace, secret, withMetadata } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { ask, heldAt, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

/** A `helm` for `folder`. Each render waits for the file `open`, and adds its pid to `started` and then `resumed`. */
function slowHelm(folder: string): string {
  return `#!/bin/sh
if [ "$1" = template ]; then
  echo $$ >> '${folder}/started'
  while [ -d '${folder}' ] && [ ! -e '${folder}/open' ]; do sleep 0.1; done
  echo $$ >> '${folder}/resumed'
fi
exec '${findProgram('helm', pathFolders(process.env))}' "$@"
`;
}

describe.concurrent('the inputs of a render', () => {
  test('a commit elsewhere in the repository does not abort a slow render', async ({ newTenant }) => {
    const [tenant, folder] = [await newTenant({ shard: true }), temporaryFolder()];
    await writeFile(join(folder, 'helm'), slowHelm(folder), { mode: 0o755 });
    await startAgent({ args: ['--shard', tenant.namespace], env: { PATH: folder + delimiter + process.env.PATH } });
    const pidsIn = async (file: string): Promise<string[]> =>
      (await readFile(join(folder, file), 'utf8')).split('\n').sort();
    const repository = await tenant.repository('shared');
    const appFor = (subPath: string): TestApp =>
      tenant.handle(subPath, repository, { fetch: [{ git: { url: repository.url, subPath } }] });
    const [slow, other] = [appFor('slow'), appFor('other')];
    const chart = Object.entries(chartOf([version('1')])).map(([path, text]) => [`slow/${path}`, text] as const);
    await other.push({ ...Object.fromEntries(chart), 'other/map.json': JSON.stringify(version('1', 'other')) });
    await Promise.all([tenant.create(slow.manifest), tenant.create(other.manifest)]);
    await eventually(() => pidsIn('started'));

    // Both Apps share one poll, so the slow App has heard of the commit by the time the other has deployed it.
    await other.deploy({ 'other/map.json': JSON.stringify(version('2', 'other')) });
    await writeFile(join(folder, 'open'), '');
    slow.revision = other.revision;
    await slow.succeeded();
    await eventually(async () => expect(await pidsIn('resumed')).toEqual(await pidsIn('started')));
  });

  test('a change of cluster.namespace renders the chart again, and ends a hold', async ({ tenant }) => {
    const token = await issueToken(admin, tenant.deployer);
    await tenant.create(secret('kubeconfig', { value: kubeconfigOf({ ...cluster.access, token }) }));
    const target = { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: tenant.namespace };
    const chart = (key: string): Record<string, string> =>
      chartOf([configMap('map', { key, namespace: '{{ .Release.Namespace }}' })]);
    const app = await tenant.deployed(chart('1'), { serviceAccountName: undefined, cluster: target });
    const expectToMove = async (next: string): Promise<void> => {
      await tenant.create(namespace(next));
      expect((await (await app.change({ cluster: { namespace: next } })).succeeded()).hold).toBeUndefined();
      const moved = await tenant.get(withMetadata(configMap('map'), { namespace: next }));
      expect([moved?.data, await tenant.present(configMap('map'))]).toEqual([{ key: '2', namespace: next }, []]);
    };
    const first = app.revision;
    await app.deploy(chart('2'));
    await expectToMove(`${tenant.namespace}-second`);

    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    await expectToMove(`${tenant.namespace}-third`);
  });
});
