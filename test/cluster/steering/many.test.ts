import { describe, expect } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { auditedRequests, cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { appBehind, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { appOf, configMap, withMetadata } from '../../support/manifests.ts';
import { ask, heldAt, liveVersion, towlineIn, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { userOf } from '../../support/user.ts';

const linesOf = (text: string): string[] => text.trimEnd().split('\n').sort();

async function labelled(
  tenant: Tenant,
  name: string,
  labels: Record<string, string>,
  spec: JsonMap = {},
): Promise<void> {
  const fetch = [{ inline: { paths: { 'map.json': JSON.stringify(configMap(name)) } } }];
  await tenant.create(withMetadata(appOf(name, { fetch, ...spec }), { labels }));
}

async function pausedIn(tenant: Tenant): Promise<string[]> {
  return ((await tenant.list(appOf('', {}))) as App[]).flatMap(({ metadata, spec }) =>
    spec.paused ? metadata.name : [],
  );
}

describe.concurrent('steering many Apps', () => {
  test('takes Apps and instances of every namespace, each once', async ({ tenant, newTenant }) => {
    const [other, labels] = [await newTenant(), { team: tenant.namespace }];
    const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
    const site = await definition.ready('blog', { host: 'a' });
    await tenant.patch(site, { metadata: { labels } });
    await Promise.all([labelled(tenant, 'a', labels), labelled(other, 'b', labels), labelled(tenant, 'spared', {})]);
    const everywhere = (command: string): ReturnType<typeof towline> =>
      towline([command, '-A', '-l', `team=${tenant.namespace}`], { env: { KUBECONFIG: cluster.kubeconfig } });
    const names = [`App ${tenant.namespace}/a`, `App ${other.namespace}/b`, `Site ${tenant.namespace}/blog`].sort();

    await tenant.patch(site, { spec: { host: 'edited' } });
    const synced = await everywhere('sync');
    expect([synced.code, synced.stderr]).toEqual([0, '3 succeeded\n']);
    expect(linesOf(synced.stdout).map((line) => line.split(': deployed')[0])).toEqual(names);
    expect((await tenant.live(configMap('blog'))).data).toMatchObject({ host: 'edited' });

    expect(linesOf((await everywhere('pause')).stdout)).toEqual(names.map((name) => `${name}: paused`));
    expect(await pausedIn(tenant)).toEqual(['a', appBehind(site).metadata.name]);
    expect(linesOf((await towlineIn(tenant, 'resume', '--all')).stdout)).toHaveLength(3);
    expect([await pausedIn(tenant), await pausedIn(other)]).toEqual([[], ['b']]);
  });

  test('goes on past a refusal, has one watch, and exits with the worst result', async ({ tenant }) => {
    await labelled(tenant, 'fine', { result: 'fine' });
    await labelled(tenant, 'gated', { result: 'blocked' }, { approval: 'manual' });
    await labelled(tenant, 'unserved', { result: 'slow', 'towline.dev/shard': 'unserved' });
    await labelled(tenant, 'forbidden', { result: 'failed' });
    const apps = { apiGroups: ['towline.dev'], resources: ['apps'] };
    const KUBECONFIG = await userOf(tenant, [
      { ...apps, verbs: ['get', 'list', 'watch'] },
      { ...apps, verbs: ['patch'], resourceNames: ['fine', 'gated', 'unserved'] },
    ]);
    const sync = (...flags: string[]): ReturnType<typeof towline> =>
      towline(['sync', ...flags], { env: { KUBECONFIG } });

    const { code, stdout, stderr } = await sync('-l', 'result!=slow', '-o', 'json');
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      items: [
        {
          kind: 'App',
          namespace: tenant.namespace,
          name: 'fine',
          result: 'Succeeded',
          status: { componentsReady: '1/1' },
        },
        { name: 'forbidden', result: 'Failed', message: expect.stringContaining('cannot patch') as string },
        { name: 'gated', result: 'Blocked' },
      ],
    });
    expect(stderr).toMatch(
      /^You may not list .*predefinedapps.*\n(towline: App .*\n){2}1 failed, 1 blocked, 1 succeeded\n$/,
    );
    // A watch is renewed every few seconds, so the list that it begins with is counted. A probe lists only one App.
    await eventually(async () => {
      const requests = await auditedRequests(`${tenant.namespace}:reader`);
      const lists = requests.filter(({ verb, objectRef }) => verb === 'list' && objectRef?.resource === 'apps');
      expect(lists.filter(({ requestURI }) => !/labelSelector|limit=1\b/.test(requestURI))).toHaveLength(1);
    });
    expect((await sync('-l', 'result in (fine,blocked)')).code).toBe(2);
    expect((await sync('-l', 'result in (slow,blocked)', '--timeout', '1s')).code).toBe(3);
  });

  test('resumes what is paused, and ends no hold', async ({ tenant }) => {
    const app = await tenant.deployed([version('good')]);
    const good = app.revision;
    await app.deploy([version('bad')]);
    await Promise.all([labelled(tenant, 'paused', {}, { paused: true }), labelled(tenant, 'running', {})]);
    await app.change({ paused: true });
    await towlineIn(tenant, 'rollback', 'app', '--no-wait');
    await heldAt(app, good);
    const { code, stdout, stderr } = await towlineIn(tenant, 'resume', '--all');
    expect((await ask(tenant, app, 'sync', 'after the resume')).hold).toMatchObject({ revision: good });
    expect([await liveVersion(tenant), await pausedIn(tenant)]).toEqual(['good', []]);
    expect(linesOf(stdout)).toEqual([
      `App ${tenant.namespace}/paused: resumed`,
      `App ${tenant.namespace}/running: not paused`,
    ]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/app: resumed, but .* held.*: towline resume app -n /)]);
  });

  test('does not call an instance paused whose definition undoes that', async ({ tenant }) => {
    const definition = await TestDefinition.served(tenant, SHOWS_VALUES, { app: { paused: false } });
    await definition.ready('blog', { host: 'a' });
    const undone = expect.stringContaining('definition sets paused, and will undo this') as string;
    expect(await towlineIn(tenant, 'pause', '--all')).toMatchObject({ code: 1, stdout: '', stderr: undone });
    await eventually(async () => expect(await pausedIn(tenant)).toEqual([]));
    expect(await towlineIn(tenant, 'pause', `site.${tenant.group}/blog`)).toMatchObject({ code: 1, stderr: undone });
  });

  test('refuses an unclear choice, and changes nothing', async ({ tenant }) => {
    await labelled(tenant, 'a', { team: 'shop' });
    const refusals: [string[], RegExp][] = [
      [[], /name an App, or use --selector or --all/],
      [['a', '-l', 'team=shop'], /a name cannot go with/],
      [['a', '--all'], /a name cannot go with/],
      [['-l', ''], /--selector.*It is empty/],
      [['-l', 'team=shop', '--all'], /cannot be used with/],
      [['-l', 'team=shop', '-A'], /cannot be used with/],
      [['-l', 'team=other'], /no App or instance with the labels team=other in the namespace t-/],
      [['-l', 'team=other', '-l', 'team=shop'], /no App or instance with the labels team=other,team=shop/],
      [['-l', 'team=shop', '-l', ''], /It is empty/],
      [['-l', 'team in'], /unable to parse requirement/],
    ];
    for (const [words, cause] of refusals) {
      const { code, stderr } = await towlineIn(tenant, 'pause', ...words);
      expect([code, stderr]).toEqual([1, expect.stringMatching(cause)]);
    }
    const selector = `team=${tenant.namespace}`;
    await labelled(tenant, 'b', { team: tenant.namespace });
    const withoutNamespace: [string[], RegExp][] = [
      [['-A'], /Add --all for every App in the cluster/],
      [['-l', selector, '-n', ''], /--namespace.*It is empty/],
      [['-l', selector, '-A', '--context', ''], /--context.*It is empty/],
    ];
    for (const [words, cause] of withoutNamespace) {
      const { code, stderr } = await towline(['pause', ...words], { env: { KUBECONFIG: cluster.kubeconfig } });
      expect([code, stderr]).toEqual([1, expect.stringMatching(cause)]);
    }
    expect(await pausedIn(tenant)).toEqual([]);
  });
});
