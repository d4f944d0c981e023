import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { conditionOn, READY, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { configMap, deployment } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { heldAt, liveVersion, pendingOn, towlineIn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { shellWithTowline } from '../../support/towline.ts';

const CONTEXT = "ann's $(cluster)";

test('a suggested command can be pasted into a terminal whose kubeconfig and context are others', async ({
  tenant,
}) => {
  const cwd = temporaryFolder();
  const contexts = [{ name: CONTEXT, context: { cluster: 'towline-sandbox', user: 'towline-sandbox' } }];
  const original = load(await readFile(cluster.kubeconfig, 'utf8')) as object;
  await writeFile(join(cwd, 'my config'), JSON.stringify({ ...original, contexts }));
  const flags = ['-n', tenant.namespace, '--context', CONTEXT];
  /** Runs a command, and pastes the last command that it suggests into a shell in another folder. */
  const pasteFrom = async (...args: string[]): Promise<string> => {
    const { stdout, stderr } = await towline([...args, ...flags], { cwd, env: { KUBECONFIG: 'my config' } });
    const suggested = (stdout + stderr).match(/towline (status|approve|resume|sync|logs)\b.*/g) ?? [];
    expect(suggested.filter((command) => !command.includes('--context'))).toEqual([]);
    expect(suggested, stdout + stderr).not.toEqual([]);
    const command = suggested.at(-1) ?? '';
    await shellWithTowline(command, { kubeconfig: join(cwd, 'absent'), cwd: '/' });
    return command.split(' ')[1] ?? '';
  };

  const app = await tenant.deployed([version('1')], { apply: { rollbackOnFailure: true } });
  await app.change({ approval: 'manual' });
  await app.push([version('2')]);
  await pendingOn(app, 'AwaitingApproval');
  expect(await pasteFrom('sync', 'app')).toBe('status');
  expect(await pasteFrom('status', 'app')).toBe('approve');
  expect(await liveVersion(tenant)).toBe('2');

  await app.change({ approval: null, paused: true });
  expect(await pasteFrom('sync', 'app')).toBe('resume');
  expect((await app.get()).spec.paused).toBeUndefined();

  const good = app.revision;
  await app.push([version('3'), configMap('Not a name')]);
  let { hold } = await heldAt(app, good);
  for (const command of ['status', 'sync']) {
    await app.failed('RolledBack', 'any');
    expect(await pasteFrom(command, 'app')).toBe('resume');
    // The resume deploys the bad commit again, and that is rolled back again.
    const before = hold?.number ?? 0;
    ({ hold } = await app.until((status) => expect(status.hold?.number).toBeGreaterThan(before)));
  }
  // A parent or a later stage quotes these messages, to readers who may work with another cluster.
  await app.failed('RolledBack', 'any');
  expect(JSON.stringify((await app.get()).status)).not.toContain('towline resume');

  const crashing = await tenant.app([deployment('web', 'crash')], { name: 'crashing', apply: { timeout: '1h' } });
  await crashing.describes(/CrashLoopBackOff/);
  expect((await towlineIn(tenant, 'status', 'crashing')).stdout).toMatch(
    /^App \S+: Progressing\n.*\n {2}For its logs: towline logs crashing -n \S+ pod\/web-\S+ --context/,
  );

  // Other tests' definitions have the kind Site too.
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES, { app: { approval: 'manual' } });
  const site = definition.site('blog', { host: 'a' });
  await tenant.create(site);
  await conditionOn(tenant, site, { type: 'Reconciling', reason: 'AwaitingApproval' });
  const reference = `site.${tenant.group}/blog`;
  expect((await towlineIn(tenant, 'status', reference)).stdout).toContain(`towline approve ${reference} -n`);
  expect(await pasteFrom('status', reference)).toBe('approve');
  await conditionOn(tenant, site, READY);
});
