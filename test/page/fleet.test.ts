import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import type { Component } from '../../src/api/status.ts';
import { withLog } from '../../src/api/wording.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { openPage, shows } from '../support/browser.ts';
import { cluster } from '../support/cluster.ts';
import { inlineChild } from '../support/fleet.ts';
import { expectLegible } from '../support/looks.ts';
import { configMap, deployment } from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import {
  awaitingApproval,
  commitOf,
  componentsOf,
  createSketched,
  failed,
  progressing,
  report,
  succeeded,
  type Sketch,
} from '../support/sketches.ts';
import { test, type Tenant } from '../support/tenant.ts';
import { MAIN } from '../support/towline.ts';
import { startUi } from '../support/ui.ts';

const LONG = `long-${'x'.repeat(200)}`;

async function pageOf(
  { namespace, client }: Tenant,
  address: string,
  sketches: readonly Sketch[] = [],
  kubeconfig = cluster.kubeconfig,
): Promise<Page> {
  const [ui] = await Promise.all([
    startUi(process.execPath, [MAIN, 'ui', '-n', namespace, '--kubeconfig', kubeconfig]),
    ...sketches.map((sketch) => createSketched(client, sketch)),
  ]);
  return openPage(ui.url + address);
}

async function press(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

test('a large family is searched, walked by keyboard, and found again as it was left', async ({ tenant }) => {
  const { namespace } = tenant;
  const [root, team] = [
    { namespace, name: 'root' },
    { namespace, name: 'team' },
  ];
  const many = Array.from({ length: 110 }, (_, index) => ({ namespace, name: `web-${100 + index}`, parent: root }));
  const ofTeam = [
    { namespace, name: 'broken', parent: team, reports: [succeeded(1), failed(2)] },
    { namespace, name: 'gated', parent: team, reports: [awaitingApproval(6)] },
  ];
  const page = await pageOf(tenant, '', [
    { ...root, deploysTo: [namespace], reports: [succeeded(1, { components: componentsOf(many) })] },
    { ...team, parent: root, deploysTo: [namespace] },
    ...many,
    ...ofTeam,
  ]);
  const [rows, focused, search] = [page.getByRole('rowgroup'), page.locator(':focus'), page.getByRole('searchbox')];
  await shows(
    page.getByRole('group', { name: 'Filter by state' }),
    'Failed 1 Unhealthy 0 Waiting 1 Progressing 0 Ready 112',
  );
  for (const [words, found] of [
    [commitOf(2).revision, /^broken \S+ Failed .* Add a readiness probe by Networking crew 2h ago$/],
    ['needs approval', /^gated \S+ Waiting Needs approval .* 6\dm ago$/],
  ] as const) {
    await search.fill(words);
    await shows(rows, found);
  }

  await search.fill('web-');
  await press(page, 'j', '?', '/');
  expect(await search.inputValue()).toBe('web-j?/');
  await press(page, 'Backspace', 'Backspace', 'Backspace', 'ArrowDown', 'j');
  await shows(focused, /^web-101$/);
  const ways = [
    () => page.goBack(),
    () => press(page, 'Escape'),
    () => page.getByLabel('Breadcrumbs').getByRole('link', { name: 'Apps', exact: true }).click(),
  ];
  // A page that is slow to connect has a banner meanwhile, which moves all below it.
  const isLive = (): Promise<void> => shows(page.locator('.connection'), 'Live');
  for (const [index, goBack] of ways.entries()) {
    const scroll = await page.evaluate(`scrollTo(0, ${1500 + index * 50}), scrollY`);
    await page.getByRole('link', { name: 'web-131' }).click();
    await shows(page.getByLabel('Breadcrumbs'), 'Deployed by root');
    await isLive();
    await goBack();
    await shows(focused, /^web-131$/);
    await isLive();
    expect([await search.inputValue(), await page.evaluate('scrollY')]).toEqual(['web-', scroll]);
  }

  await press(page, '?');
  await shows(page.getByRole('dialog'), 'In the tree');
  await press(page, '/', 'j');
  await shows(focused, /^Close$/);
  await press(page, 'Escape');
  await shows(focused, /^web-131$/);

  await search.fill('');
  await page.getByRole('link', { name: 'Tree' }).press('Enter');
  const closed = page.getByRole('treeitem', {
    name: /^team .*2 Apps 1 Failed 1 Waiting Ready/,
    expanded: false,
    level: 2,
  });
  await closed.waitFor();
  for (const [keys, name] of [
    [['/', 'ArrowDown'], 'root'],
    [['ArrowRight'], 'team'],
    [['ArrowRight', 'ArrowRight'], 'broken'],
    [['ArrowLeft', 'ArrowLeft', 'ArrowDown'], 'web-100'],
    [['End'], 'web-209'],
    [['ArrowLeft'], 'root'],
    [['t', '*', 'ArrowDown'], 'broken'],
    [['Tab', 'Shift+Tab'], 'broken'],
    [['Home', 'Space', 'End'], 'root'],
  ] as const) {
    await press(page, ...keys);
    await shows(focused, new RegExp(`^${name} `));
  }
  await search.fill('gated');
  await shows(page.getByRole('tree'), /^root .* team .* gated \S+ Waiting/);
  expect(await page.getByRole('treeitem').count()).toBe(3);
  await press(page, 'ArrowDown', 'Enter');
  const card = (name: string): Locator => page.getByRole('region', { name, exact: true });
  await shows(card('Children'), 'Show all 111 as a tree');
  expect(await card('Objects').getByRole('link', { name: /^web-/ }).count()).toBe(50);
  await report(tenant.client, { namespace, name: 'web-209', reports: [progressing(3)] });
  await card('Children').getByRole('link', { name: '1 Progressing' }).click();
  await shows(page.getByRole('treeitem', { level: 2 }), /^web-209 \S+ Progressing [^/]*$/);
});

test('each view is legible with long names, unknown relatives and every state', async ({ tenant }) => {
  const { namespace } = tenant;
  const until = new Date(Date.now() + 3.5 * 3_600_000).toISOString();
  const verification = { revision: commitOf(3).revision, state: 'Soaking', until, message: 'it soaks' } as const;
  const from = [{ name: 'staging' }, { name: 'canary', cluster: { kubeconfigSecretRef: { name: 'edge' } } }];
  const parent = { namespace, name: LONG };
  const service = { apiVersion: 'v1', kind: 'Service', namespace: LONG.slice(0, 63), name: LONG, message: LONG };
  const long = {
    ...awaitingApproval(1),
    commit: { subject: LONG, author: LONG },
    images: [`example.com/${LONG}:v1@sha256:${'a'.repeat(64)}`],
    drifted: [service],
  };
  const descriptor = { description: LONG, keywords: [LONG], links: [{ url: `https://example.com/${LONG}` }] };
  const regions = ['a', 'b', 'c', 'd'].map((name) => ({
    namespace,
    name,
    parent,
    spec: { promotion: { from: [{ name: LONG }] } },
  }));
  const page = await pageOf(tenant, '#/promotions', [
    { namespace, name: 'staging', reports: [succeeded(3, { promotion: { verification } })] },
    {
      ...parent,
      parent: { namespace: 'hidden', name: LONG },
      deploysTo: [namespace],
      spec: { paused: true, descriptor, promotion: { from } },
      reports: [long],
    },
    ...regions,
    { namespace, name: 'failed', parent, reports: [failed(2, LONG)] },
    { namespace, name: 'busy', parent, reports: [progressing(2)] },
    {
      namespace,
      name: 'unhealthy',
      parent,
      reports: [succeeded(1, { components: [{ ...service, health: 'Missing' }] })],
    },
  ]);
  const stage = (name: string): Locator => page.getByRole('group', { name, exact: true });
  await shows(stage('canary'), 'in the cluster edge Unknown It is in another cluster No verdict is known');
  await shows(
    stage('staging'),
    /Ready 77de68d Serve on port 8080 by Frontend guild Soaking, 3h left deployed 6\dm ago/,
  );
  await shows(stage(LONG), /Waiting .* Needs approval .* Waiting for approval of da4b923/);
  await expectLegible(page);
  await page.getByRole('button', { name: '1 more' }).click();
  await stage('d').getByRole('link').click();
  await shows(
    page.getByRole('region', { name: 'Promotion' }).getByRole('link'),
    `Show the whole chain staging ${LONG} d`,
  );
  await page.getByLabel('Breadcrumbs').getByRole('link', { name: LONG }).click();
  await shows(page.getByRole('region', { name: 'Children' }), '1 Failed 1 Unhealthy 1 Progressing 4 Ready');
  await expectLegible(page);
  await page.getByRole('button', { name: 'Resume' }).click();
  await shows(page.getByRole('dialog'), new RegExp(`${LONG} .*no longer paused`));
  await expectLegible(page);
  await press(page, 'Escape');
  await page.getByRole('link', { name: 'Logs', exact: true }).click();
  await page.getByRole('region', { name: 'Logs', exact: true }).waitFor();
  await shows(page.getByLabel('Breadcrumbs'), LONG);
  await expectLegible(page);
  await press(page, 'Escape');
  await shows(page.locator(':focus'), /^Logs$/);
  for (const [address, text] of [
    [`apps/${namespace}/failed`, 'Failed: Unhealthy'],
    [`apps/${namespace}/unhealthy`, 'Deployed, but not healthy'],
    ['tree', 'hidden · 8 Apps Unknown'],
    ['', 'Latest'],
  ] as const) {
    await page.goto(page.url().replace(/#.*/, `#/${address}`));
    await shows(page.getByRole('main'), text);
    // A row that has the focus has another background.
    if (!address.startsWith('apps'))
      await page
        .locator('.stop')
        .nth(1 + Number(address === ''))
        .focus();
    await expectLegible(page);
  }
});

test('a crash is told once, with its commit and the end of its log, also on a phone', async ({ tenant }) => {
  const { namespace } = tenant;
  const crash = withLog('pod web-1: CrashLoopBackOff', 'starting\nno database');
  const components: Component[] = [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', health: 'Progressing', message: crash },
  ];
  const outcome = { phase: 'Reconciling', reason: 'Progressing', message: `waiting for web: ${crash}` } as const;
  const commit = { subject: 'A subject that is far too long for one line of a small screen', author: 'Shop team' };
  const page = await pageOf(tenant, `#/apps/${namespace}/web`, [
    { namespace, name: 'web', reports: [succeeded(1), { ...progressing(2), outcome, components }] },
  ]);
  await page.setViewportSize({ width: 360, height: 720 });
  const log = page.getByRole('group', { name: 'The end of its log' });
  await shows(page.getByRole('status'), /^Progressing .*web-1: CrashLoopBackOff starting no database Logs of/);
  expect(await log.innerText()).toBe('starting\nno database');

  await report(tenant.client, {
    namespace,
    name: 'web',
    reports: [succeeded(1), { ...failed(2, crash), commit, components }],
  });
  await shows(page.getByRole('alert'), /^Failed: Unhealthy da4b923 A subject .* by Shop team .* no database/);
  expect((await page.getByRole('main').innerText()).match(/no database/g)).toHaveLength(1);
  await shows(page.getByRole('region', { name: 'History' }), 'Shop team');
  await expectLegible(page);
  await press(page, 'Escape');
  await shows(page.getByRole('rowgroup'), /CrashLoopBackOff New: da4b923/);
  const author = await page.getByText('by Shop team').boundingBox();
  expect(author && author.width > 60 && author.x + author.width < 360).toBe(true);
});

test('a rollout that crashes does not look under way, nor does a deploy that was superseded', async ({ tenant }) => {
  const [page, app] = await Promise.all([
    pageOf(tenant, `#/apps/${tenant.namespace}/app`),
    tenant.app([deployment('web', 'crash')]),
  ]);
  const rollout = page.locator('summary', { hasText: 'Deployment web' });
  await rollout.getByRole('img', { name: 'Unhealthy' }).waitFor();
  await rollout.getByRole('link').click();
  await shows(page.getByRole('main'), 'web Deployment Unhealthy');
  await press(page, 'Escape');
  await app.deploy([deployment('web')]);
  await shows(page.getByRole('region', { name: 'History' }), /#2 (?!.*superseded.*#1).*#1 .*superseded/);
});

test("an App's page does not wait for the list of all Apps", async ({ tenant }) => {
  const { namespace } = tenant;
  const proxy = await startApiProxy(cluster.access);
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  proxy.handle = ({ request: { url = '' }, relay }) =>
    /\/apps\?/.test(url) && !/Selector|limit=1\b/.test(url) ? released.then(relay) : relay();
  const kubeconfig = join(temporaryFolder(), 'kubeconfig');
  writeFileSync(kubeconfig, kubeconfigOf(proxy.access));
  const sketch = { namespace, name: 'web', parent: { namespace, name: 'root' } };
  const page = await pageOf(tenant, `#/apps/${namespace}/web`, [sketch], kubeconfig);
  await shows(page.getByRole('main'), /Reading related Apps… web Ready/);
  release();
  await shows(page.getByLabel('Breadcrumbs'), 'Deployed by');
});

test("a real parent waits for its children, and its stages follow the agent's verdicts", async ({ tenant }) => {
  const staging = await tenant.deployed([configMap('a')], { name: 'staging', promotion: { soak: '100h' } });
  const production = tenant.handle('production', staging.repository, {
    fetch: [{ git: { url: staging.repository.url } }],
    promotion: { from: [{ name: 'staging' }] },
  });
  const [page] = await Promise.all([
    pageOf(tenant, '#/tree'),
    tenant.deployed([inlineChild('web'), production.manifest], { name: 'root', apply: { wait: false } }),
  ]);
  await shows(page.getByRole('treeitem', { level: 1 }), /^root \S+ · 2 Apps Waiting Deployed, and waits for App /);
  await shows(page.getByRole('treeitem', { level: 2 }), /^production \S+ Waiting Awaits promotion .* web \S+ Ready/);
  await page.getByRole('link', { name: 'Promotions' }).click();
  await shows(
    page.getByRole('region'),
    /^staging .* Soaking, 4d left .* production .* Nothing deployed .* soaks for another 4d$/,
  );
  await staging.change({ promotion: { soak: '0s' } });
  await shows(page.getByRole('group', { name: 'staging' }), 'Verified');
});
