import { readFile } from 'node:fs/promises';
import { describe, expect } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { cluster, kubectl } from '../../support/cluster.ts';
import { appBehind, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, appOf, configMap, deployment, job, secret } from '../../support/manifests.ts';
import { start, type RunResult } from '../../support/run.ts';
import { ask, CLOSED, heldAt, liveVersion, pendingOn, towlineIn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';
import { MAIN, shellBlocksOf, shellWithTowline } from '../../support/towline.ts';

const PAGE = 'docs/steering.md';

describe.concurrent('the commands', () => {
  test(`of ${PAGE} work`, async ({ tenant }) => {
    const [sync, pause, many, history, rollback, approve, force, annotate, ...others] = shellBlocksOf(PAGE);
    expect(others).toEqual([]);
    const shell = async (block = '', REVISION = ''): Promise<RunResult> => {
      const script = block.replaceAll('team-a', tenant.namespace);
      const result = await shellWithTowline(script, { kubeconfig: cluster.kubeconfig, env: { REVISION } });
      expect(result.stdout + result.stderr).not.toContain('\x1b');
      return result;
    };
    await tenant.create(secret('values', { 'values.yaml': 'token: token-from-values' }));
    const files = {
      ...filesOf([version('1'), secret('s')]),
      'token.yaml.njk': JSON.stringify(version('a {{ values.token }}', 'token')),
    };
    const spec = {
      name: 'shop',
      syncPeriod: '1h',
      valuesFrom: [{ secretRef: { name: 'values' } }],
      descriptor: { description: 'Sells rope' },
    };
    const app = await tenant.deployed(files, spec);
    const first = app.revision;

    app.revision = await app.repository.commit(filesOf([version('2'), deployment('web')]), {
      message: 'Add \x1b[31mweb\n\nWhy',
    });
    const synced = await shell(sync);
    expect(synced.stdout).toBe(`App ${tenant.namespace}/shop: deployed ${app.revision.slice(0, 7)}\n`);
    expect((await app.get()).status).toMatchObject({
      componentsReady: '3/3',
      appliedCommit: { author: 'Towline sandbox', subject: 'Add  [31mweb' },
    });
    expect((await shell(pause)).stdout).toMatch(/paused\n.*resumed\n$/);
    await tenant.patch(app.manifest, { metadata: { labels: { team: 'shop' } } });
    expect((await shell(many)).stdout).toMatch(/paused\n.*resumed\n\{.*"result": "Succeeded"/s);

    const [masked = '', shown = ''] = (await shell(history)).stdout.split(/^(?=\{)/m);
    expect(masked).toMatch(/^2 +\w{7} +Succeeded +\d+\w +Towline sandbox +Add +\[31mweb +a commit.*\n1 /m);
    expect(masked).toMatch(/key: .?\[redacted\].*key: .?a \[redacted\]/s);
    expect(masked).toContain('shop from deploy 1 to deploy 2: 1 to create, 1 to change, 1 to remove');
    expect(masked).not.toMatch(/not-for-show|token-from-values/);
    expect(JSON.parse(shown)).toMatchObject({
      items: [version('1'), secret('s'), version('a token-from-values', 'token')],
    });

    expect((await shell(rollback)).stderr).toMatch(`Returning to deploy 1: ${first?.slice(0, 7)}`);
    expect([await liveVersion(tenant), await tenant.present(deployment('web'))]).toEqual(['1', []]);

    const gates = /```yaml\n(.*?)```/s.exec(await readFile(PAGE, 'utf8'))?.[1] ?? '';
    await kubectl(['patch', 'app/shop', '-n', tenant.namespace, '--type=merge', '--patch', gates]);
    await ask(tenant, await app.push([version('3')]), 'sync', 'a');
    await pendingOn(app, 'AwaitingApproval');
    // The example's windows may be open or closed by now.
    await (await app.change({ windows: CLOSED })).until(() => undefined);
    const approved = await shell(approve, app.revision);
    expect(approved.stdout).toMatch(/Held at.*Waiting for approval.*Change ConfigMap\/map: data.key.*Sells rope/s);
    expect(approved.stdout).toContain("the hold ends with a commit or a change of the App's spec");
    await pendingOn(app, 'OutsideWindow');
    await shell(force);
    expect(await liveVersion(tenant)).toBe('3');
    await shell(annotate);
    await heldAt(app, first);
  });

  test('have exit codes for a failure, a wait and a timeout', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')], { syncPeriod: '1h' });
    await app.push([job('slow', 'hang')]);
    const slow = await towlineIn(tenant, 'sync', 'app', '--timeout', '4s');
    expect(slow).toMatchObject({ code: 3, stdout: '', stderr: expect.stringMatching(/within --timeout/) as string });
    await app.describes(/Job/);
    const followed = start(process.execPath, [MAIN, 'sync', 'app', '-n', tenant.namespace], {
      env: { KUBECONFIG: cluster.kubeconfig },
    });
    await eventually(() => expect(followed.output.stderr).toMatch(/^Reconciling.*Job \S+slow/m));
    await tenant.finishJob('slow');
    expect((await followed.done).code).toBe(0);
    await app.push([job('slower', 'hang')]);
    await towlineIn(tenant, 'sync', 'app', '--no-wait');
    await app.describes(/slower/);
    await app.push({ 'app.yaml': 'a: [' });
    const failed = await towlineIn(tenant, 'sync', 'app', '-o', 'json');
    expect([failed.code, JSON.parse(failed.stdout)]).toMatchObject([1, { attemptedRevision: app.revision }]);
    expect(failed.stderr).toMatch(/^towline: render: app.yaml/m);
    expect((await towlineIn(tenant, 'history', 'app')).stdout).toMatch(/^3 .* Unfinished .* Change files/m);
    await (await app.change({ approval: 'manual' })).push([version('2')]);
    const waiting = await towlineIn(tenant, 'sync', 'app', '--force');
    expect([waiting.code, waiting.stderr]).toEqual([2, expect.stringContaining('towline: waiting for approval')]);
  });

  test('say in one line why they do nothing', async ({ tenant }) => {
    const app = await tenant.app([version('1')], { approval: 'manual' });
    await pendingOn(app, 'AwaitingApproval');
    const refusals: [string, RegExp][] = [
      ['approve app 1234567', /what waits for approval is \w{7} "Change files" by Towline sandbox, not 1234567/],
      ['rollback app', /no earlier deploy has succeeded/],
      [`status ${tenant.namespace}/app`, /name the namespace with a flag: app -n t-/],
      ['status definition/a', /See: towline get definition\/a --context /],
      ['history app 7', /no render is stored for deploy 7/],
    ];
    for (const [words, cause] of refusals) {
      const { code, stdout, stderr } = await towlineIn(tenant, ...words.split(' '));
      expect([code, stdout, stderr.split('\n')]).toEqual([1, '', [expect.stringMatching(cause), '']]);
    }
    const [, offered = ''] =
      /To go on: towline (approve .*)$/m.exec((await towlineIn(tenant, 'status', 'app')).stdout) ?? [];
    expect(offered).toContain((await app.get()).status?.pending?.id);
    const approved = await towlineIn(tenant, ...offered.split(' '));
    expect([approved.code, await liveVersion(tenant)]).toEqual([0, '1']);
    expect(approved.stderr).toContain('1 to add\n  Add ConfigMap/map\n');
  });

  test('undo nothing after a commit that applied nothing', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    await app.deploy([version('2')]);
    await (await app.push({ 'app.yaml': 'a: [' })).failed('InvalidYaml');
    const { code, stderr } = await towlineIn(tenant, 'rollback', 'app');
    const further = `towline rollback app -n ${tenant.namespace} 1`;
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(`deploy 2 is still in place. To go back further: ${further}`),
    ]);
    await app.deploy([version('2')]);
    expect((await towlineIn(tenant, 'history', 'app')).stdout).toMatch(
      /^- .* same objects as 2\n- .* nothing applied +a commit\n2 /m,
    );
  });

  test('are no drift to a parent App', async ({ tenant }) => {
    const child = (spec: JsonMap): App =>
      appOf('child', { fetch: [{ inline: { paths: { 'map.json': JSON.stringify(version('1')) } } }], ...spec }) as App;
    const parent = await tenant.deployed([child({ paused: false })]);
    const isPaused = async (): Promise<boolean | undefined> => {
      await ask(tenant, parent, 'sync', `${tenant.seen.length}`);
      return ((await tenant.live(child({}))) as App).spec.paused;
    };
    const paused = await towlineIn(tenant, 'pause', 'child', '-o', 'json');
    expect(JSON.parse(paused.stdout)).toMatchObject({ kind: 'App', spec: { paused: true } });
    await parent.deploy([child({ paused: false, syncPeriod: '2s' })]);
    expect(await isPaused()).toBe(true);
    expect(await towlineIn(tenant, 'sync', 'child')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('paused') as string,
    });
    await towlineIn(tenant, 'resume', 'child');
    expect(await isPaused()).toBeUndefined();

    await parent.deploy([child({ paused: true })]);
    expect(await isPaused()).toBe(true);
    await towlineIn(tenant, 'resume', 'child');
    expect(await isPaused()).toBeUndefined();
    expect(await parent.events()).not.toContainEqual(expect.stringMatching(/^Drift/));
  });

  test('take an instance of a definition', async ({ tenant }) => {
    const plan = JSON.stringify(annotated(configMap('report'), { 'towline.dev/plan': 'report' }));
    const definition = await TestDefinition.served(tenant, { ...SHOWS_VALUES, 'plan.json': plan });
    const site = await definition.ready('blog', { host: 'first' });
    const reference = `site.${tenant.group}/blog`;
    const hostAfter = async (...words: [string, ...string[]]): Promise<unknown> => {
      const { code, stderr } = await towlineIn(tenant, words[0], reference, ...words.slice(1));
      expect(code, stderr).toBe(0);
      return (await tenant.live(configMap('blog'))).data;
    };
    await tenant.patch(site, { spec: { host: 'second' } });
    expect(await hostAfter('sync')).toMatchObject({ host: 'second' });
    expect(await hostAfter('rollback')).toMatchObject({ host: 'first' });
    await hostAfter('run', 'report');
    expect(await tenant.present(configMap('report'))).toEqual(['report']);
    expect(((await tenant.live(appBehind(site))) as App).status?.hold).toMatchObject({ rollbackTo: 1 });
    await hostAfter('resume');
    await eventually(async () => expect((await tenant.live(configMap('blog'))).data).toMatchObject({ host: 'second' }));
  });
});
