import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cluster, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { claim } from '../support/manifests.ts';
import { descendantsOf, survivorsOf, temporaryFolder } from '../support/processes.ts';
import { outputOf, start } from '../support/run.ts';
import { commitAll, git, MAIN, shellBlocksOf, startDev, toolEnvironment } from '../support/towline.ts';
import { expectWholePage } from '../support/ui.ts';

const settings = (color: string): string =>
  `{apiVersion: v1, kind: ConfigMap, metadata: {name: from-dev}, data: {color: ${color}}}`;

test("it follows a folder's commits, leaves the user's cluster alone, and leaves nothing after Ctrl-C", async () => {
  const [repository, scratch] = [temporaryFolder(), temporaryFolder()];
  const dir = join(repository, 'My Shop');
  mkdirSync(dir);
  writeFileSync(join(dir, 'settings.yaml'), settings('red'));
  const first = await commitAll(repository);
  writeFileSync(join(dir, 'settings.yaml'), settings('green'));
  const usersKubeconfig = readFileSync(cluster.kubeconfig, 'utf8');

  const env = { KUBECONFIG: cluster.kubeconfig, TMPDIR: scratch };
  const dev = await startDev(process.execPath, [MAIN, 'dev', dir], { env });
  const on = { ...cluster, kubeconfig: dev.kubeconfig };
  const color = (): Promise<string> => kubectl(['get', 'configmap/from-dev', '-o', 'jsonpath={.data.color}'], { on });
  const reports = (commit: string, words: string): Promise<void> =>
    eventually(() => expect(dev.output.stderr).toContain(`default/my-shop  ${commit.slice(0, 7)}  ${words}`));
  expect(dev.output.stdout).toBe(`export KUBECONFIG=${dev.kubeconfig}\n`);
  expect(dev.output.stderr).toMatch(/No containers run.*changes that are not committed/s);
  await expectWholePage(dev.output.stderr);
  expect((await fetch(/See it live at (http:\/\/[^/]+)/.exec(dev.output.stderr)?.[1] ?? '')).status).toBe(403);
  await reports(first, 'Reconcile succeeded');
  expect(await color()).toBe('red');

  expect(dev.output.stderr).toMatch(/Further Apps can deploy from http:\S+\.git/);
  await git(repository, 'switch', '--create', 'experiment');
  writeFileSync(join(dir, 'claim.json'), JSON.stringify(claim('data', { storageClassName: 'fast' })));
  await reports(await commitAll(repository), 'Reconcile succeeded');
  expect(await color()).toBe('green');
  writeFileSync(join(dir, 'settings.yaml'), 'kind: [');
  await reports(await commitAll(repository), 'Failed: render');

  const page = /See it live at (\S+)/.exec(dev.output.stderr)?.[1] ?? '';
  const headers = { origin: new URL(page).origin, 'content-type': 'application/json' };
  const pause = { kind: 'App.towline.dev', namespace: 'default', name: 'my-shop', action: 'pause', args: {} };
  const post = async (path: string, digest?: string): Promise<string> =>
    (await fetch(page + path, { method: 'POST', headers, body: JSON.stringify({ ...pause, digest }) })).text();
  await post('act', /"digest":"(\w+)"/.exec(await post('confirmation'))?.[1]);
  expect(await kubectl(['get', 'apps.towline.dev/my-shop', '-o', 'jsonpath={.spec.paused}'], { on })).toBe('true');

  const processes = await descendantsOf(dev.child.pid);
  expect(processes.length).toBeGreaterThan(1);
  dev.child.kill('SIGINT');
  expect((await dev.done).code).toBe(0);
  expect(await survivorsOf(processes)).toEqual([]);
  expect(readdirSync(scratch)).toEqual([]);
  expect(await git(repository, 'status', '--porcelain')).toBe('');
  expect(readFileSync(cluster.kubeconfig, 'utf8')).toBe(usersKubeconfig);
  expect(await kubectl(['get', 'configmap/from-dev', '--ignore-not-found'])).toBe('');
}, 180_000);

test('on a terminal the tour stays up, the commands of the docs work in it, and SIGKILL leaves nothing', async () => {
  const [home, scratch] = [temporaryFolder(), temporaryFolder()];
  const onTerminal = '--import=data:text/javascript,process.stdout.isTTY=true';
  const dev = await startDev(process.execPath, [onTerminal, MAIN, 'dev', '--tour'], { env: { TMPDIR: scratch } });
  const pasted = [`export KUBECONFIG=${dev.kubeconfig}`, /^cd .*$/m.exec(dev.output.stderr)?.[0] ?? 'false'];
  const script = [...pasted, ...shellBlocksOf('docs/sandbox.md')].join('\n');
  const printed = await outputOf('/bin/sh', ['-ec', script], { cwd: home, env: { ...toolEnvironment(), HOME: home } });
  expect(printed.match(/condition met/g)).toHaveLength(3);

  const processes = await descendantsOf(dev.child.pid);
  dev.child.kill('SIGKILL');
  await eventually(async () => expect(await survivorsOf(processes)).toEqual([]));
  expect(readdirSync(scratch)).toEqual([]);
}, 180_000);

test('Ctrl-C during the start leaves nothing', async () => {
  const scratch = temporaryFolder();
  const { child, done } = start(process.execPath, [MAIN, 'dev'], { env: { TMPDIR: scratch } });
  await eventually(() => readdirSync(scratch).some((name) => name.startsWith('towline-cluster-')));
  const processes = await descendantsOf(child.pid);
  child.kill('SIGINT');
  expect(await done).toMatchObject({ code: 130, stdout: '' });
  expect(await survivorsOf(processes)).toEqual([]);
  expect(readdirSync(scratch)).toEqual([]);
});
