import type { Locator, Page } from 'playwright-core';
import { request } from 'undici';
import { expect } from 'vitest';
import { requestOf } from '../../src/api/requests.ts';
import { accountUsername } from '../../src/apply/rights.ts';
import { isAllowed } from '../../src/kube/access-review.ts';
import type { Confirmation } from '../../src/ui/actions/protocol.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { openPage, shows } from '../support/browser.ts';
import { admin, cluster } from '../support/cluster.ts';
import { SHOWS_VALUES, TestDefinition } from '../support/definitions.ts';
import { eventually } from '../support/eventually.ts';
import { annotated, appOf, job, role, secret } from '../support/manifests.ts';
import { release, runs, stage, waits } from '../support/stages.ts';
import { CLOSED, liveVersion, pendingOn, version } from '../support/steering.ts';
import { test, type Tenant } from '../support/tenant.ts';
import { MAIN } from '../support/towline.ts';
import { startUi } from '../support/ui.ts';
import { kubeconfigFile, userOf } from '../support/user.ts';

const READ = ['get', 'list', 'watch'];

function uiOf({ namespace }: Tenant, kubeconfig = cluster.kubeconfig, ...flags: string[]): ReturnType<typeof startUi> {
  return startUi(process.execPath, [MAIN, 'ui', '-n', namespace, '--kubeconfig', kubeconfig, ...flags]);
}

function pageOf({ url }: { url: string }, { namespace }: Tenant, name = 'app'): Promise<Page> {
  return openPage(`${url}#/apps/${namespace}/${name}`);
}

function button(place: Locator, name: string): Locator {
  return place.getByRole('button', { name, exact: true });
}

function buttonsOf(page: Page): Locator {
  return page.getByRole('group', { name: 'Actions' });
}

/** Opens the confirmation by keyboard, which also works on a button that is shown as disabled. */
async function open(page: Page, name: string, text: string | RegExp): Promise<Locator> {
  await button(buttonsOf(page), name).press('Enter');
  await shows(page.getByRole('dialog'), text);
  return page.getByRole('dialog');
}

async function confirm(dialog: Locator, name: string, result: string | RegExp): Promise<void> {
  await button(dialog, name).click();
  await shows(dialog, result);
  await button(dialog, 'Close').click();
}

test('an approval shows its diff and deploys that release alone, and a rollback returns from it', async ({
  tenant,
}) => {
  const objects = (key: string): Parameters<Tenant['app']>[0] => [
    version(key),
    secret('s', { key: `${key}-password` }),
  ];
  const [ui, app] = await Promise.all([uiOf(tenant), tenant.deployed(objects('one'))]);
  await app.deploy(objects('two'));
  await (await app.change({ approval: 'manual' })).ready();
  const page = await pageOf(ui, tenant);
  const dialog = await open(page, 'Approve', 'Nothing waits for approval');
  await page.keyboard.press('Escape');
  await shows(page.locator(':focus'), /^Approve$/);

  await pendingOn(await app.push(objects('three')), 'AwaitingApproval');
  await open(page, 'Approve', new RegExp(`App ${tenant.namespace}/app Cluster \\S+ .*- key: two \\+ key: three`));
  expect(await page.content()).not.toMatch(/-password|LXBhc3N3b3Jk|c3N3b3Jk/);
  await pendingOn(await app.push(objects('four')), 'AwaitingApproval');
  await shows(dialog, /key: three .*The App has changed since this was read/);
  await button(dialog, 'Approve').press('Enter');
  await button(dialog, 'Review again').click();
  await shows(dialog, '- key: two + key: four');
  expect(requestOf(await app.get(), 'approve')).toBeUndefined();
  const sent: string[] = [];
  page.on('request', (one) => one.url().endsWith('/act') && sent.push(one.method()));
  await button(dialog, 'Approve').dblclick();
  await shows(dialog, `Succeeded Deployed ${app.revision?.slice(0, 7)}`);
  expect([sent, await liveVersion(tenant)]).toEqual([['POST'], 'four']);
  await page.keyboard.press('Escape');

  await open(page, 'Roll back', /^Roll back to deploy 2.*- key: four \+ key: two/);
  await dialog.getByLabel('Deploy').selectOption('1');
  await shows(dialog, /^Roll back to deploy 1.*- key: four \+ key: one/);
  await confirm(dialog, 'Roll back', 'Succeeded Rolled back to');
  expect(await liveVersion(tenant)).toBe('one');
  const history = page.getByRole('region', { name: 'History' });
  // The page may hear of the rollback after the dialog, and its entry and its notice move what is clicked next.
  await history
    .locator('summary', { hasText: /^\s*#4 / })
    .getByRole('img', { name: 'Succeeded' })
    .waitFor();
  await history.locator('summary', { hasText: /^\s*#2 / }).click();
  await button(history, 'Roll back to #2').click();
  await shows(dialog, '- key: one + key: two');
  await confirm(dialog, 'Roll back', 'Succeeded');
  expect(await liveVersion(tenant)).toBe('two');
});

test('a pause, a resume, a sync and a plan end as on the command line', async ({ tenant }) => {
  const plan = (name: string, tag?: string): ReturnType<typeof job> =>
    annotated(job(name, tag, { backoffLimit: 0 }), { 'towline.dev/plan': name });
  const plans = [plan('backup'), plan('broken', 'crash'), plan('slow', 'hang')];
  const [ui, app] = await Promise.all([uiOf(tenant), tenant.deployed([version('1'), ...plans])]);
  const page = await pageOf(ui, tenant);
  const dialog = await open(page, 'Pause', 'Nothing is deployed and no drift is corrected');
  await confirm(dialog, 'Pause', 'Succeeded Paused');
  expect((await app.get()).spec.paused).toBe(true);
  await shows(buttonsOf(page).locator('[aria-disabled]'), /^Sync Roll back Run a plan$/);
  await button(await open(page, 'Sync', 'The App is paused'), 'Cancel').click();
  await confirm(await open(page, 'Resume', 'no longer paused'), 'Resume', 'Succeeded Resumed');

  await (await app.change({ windows: CLOSED })).ready();
  await pendingOn(await app.push([version('2'), ...plans]), 'OutsideWindow');
  await confirm(await open(page, 'Sync', 'only while a window is open'), 'Sync', /Blocked Waiting .*window/);
  await (await open(page, 'Sync', 'Sync now')).getByLabel('Force').check();
  await shows(dialog, 'even if the windows are closed');
  await confirm(dialog, 'Sync', 'Succeeded Deployed');
  expect(await liveVersion(tenant)).toBe('2');

  await confirm(await open(page, 'Run a plan', 'Run the plan backup'), 'Run', /Succeeded .*Plan backup succeeded/);
  await (await open(page, 'Run a plan', 'backup broken slow')).getByLabel('Plan').selectOption('broken');
  await confirm(dialog, 'Run', /Failed .*Plan broken failed/);
  await (await open(page, 'Run a plan', 'backup broken slow')).getByLabel('Plan').selectOption('slow');
  await confirm(dialog, 'Run', 'Under way Job slow: Running');
  await shows(page.getByRole('main'), 'Under way: Run the plan slow Job slow: Running');

  await open(page, 'Pause', 'no drift');
  ui.child.kill('SIGINT');
  await shows(dialog, 'The page is stale: towline ui does not answer');
  await shows(page.getByRole('main'), 'The result is unknown: Run the plan slow The request was made, but');
});

test('an action that waits holds no connection, of which a browser has six for all tabs', async ({ tenant }) => {
  const [ui, app] = await Promise.all([uiOf(tenant), tenant.deployed([version('1')])]);
  // No agent serves this shard, so the request waits until the label is gone.
  const label = (shard: string | null): Promise<unknown> =>
    tenant.patch(app.manifest, { metadata: { labels: { 'towline.dev/shard': shard } } });
  await label(tenant.namespace);
  const page = await pageOf(ui, tenant);
  const dialog = await open(page, 'Sync', 'Sync now');
  const held = new Set<unknown>();
  page.on('request', (one) => held.add(one)).on('requestfinished', (one) => held.delete(one));
  await confirm(dialog, 'Sync', 'Under way Waiting for the agent');
  await eventually(() => held.size === 0);
  await label(null);
  await shows(page.getByRole('main'), 'Succeeded: Sync now');
});

test('neither a kind that fails nor an App that keeps changing stops a rollback', async ({ tenant }) => {
  const [proxy, app] = await Promise.all([startApiProxy(cluster.access), tenant.deployed([version('1')])]);
  await app.deploy([version('2')]);
  let [isFailing, writes] = [false, 0];
  proxy.handle = async ({ request: { method, url = '' }, response, relay }) => {
    if (method === 'PATCH') await tenant.patch(app.manifest, { metadata: { labels: { writes: `${++writes}` } } });
    return isFailing && url.includes('/configmaps') ? response.writeHead(500).end() : relay();
  };
  const page = await pageOf(await uiOf(tenant, kubeconfigFile(proxy.access)), tenant);
  await shows(page.getByRole('main'), 'ConfigMap map');
  isFailing = true;
  const dialog = await open(page, 'Roll back', /\+ key: "1".* The page is stale: the configmaps cannot be listed/);
  await confirm(dialog, 'Roll back', 'Succeeded Rolled back');
  expect(await liveVersion(tenant)).toBe('1');
});

test('a promotion names its revision or takes the newest, and an instance is steered through its App', async ({
  tenant,
  newTenant,
}) => {
  const earlier = await newTenant();
  const repository = await tenant.repository('stages');
  const revision = await repository.commit(release('1'));
  const [ui, definition, production, staging] = await Promise.all([
    uiOf(tenant),
    TestDefinition.served(tenant, SHOWS_VALUES),
    stage(tenant, 'production', repository, {
      promotion: { from: [{ name: 'staging', namespace: earlier.namespace }] },
    }),
    stage(earlier, 'staging', repository, { promotion: { soak: '1h' } }),
  ]);
  await Promise.all([
    waits(production, /staging/),
    staging.until(({ verification }) => expect(verification?.state).toBe('Soaking')),
    definition.ready('blog', { host: 'a.test' }),
  ]);
  const page = await pageOf(ui, tenant, 'production');
  const dialog = await open(page, 'Promote', new RegExp(`^Promote ${revision.slice(0, 7)}.* in staging: `));
  await dialog.getByLabel('Revision').fill('no-such-branch');
  await confirm(dialog, 'Promote', 'Failed Nothing was promoted');
  await confirm(await open(page, 'Promote', 'in staging'), 'Promote', 'Succeeded');
  await runs(production, revision);
  const newest = await repository.commit(release('2'));
  await (await open(page, 'Promote', 'Revision')).getByLabel('Revision').fill('x');
  await dialog.getByLabel('Revision').clear();
  await shows(dialog, /^Promote the newest revision/);
  await confirm(dialog, 'Promote', 'Succeeded');
  await runs(production, newest);

  await page.goto(`${ui.url}#/Site.${tenant.group}/${tenant.namespace}/blog`);
  await shows(page.getByRole('heading', { level: 1 }), 'blog');
  await confirm(await open(page, 'Sync', `Site ${tenant.namespace}/blog Its App `), 'Sync', 'Succeeded Deployed');
});

test('a user is told what their rights do not allow, and --read-only offers nothing', async ({ tenant }) => {
  const rights = (...verbs: string[]): Parameters<typeof role>[1] => [{ apiGroups: ['*'], resources: ['apps'], verbs }];
  const [ui, readOnly, app] = await Promise.all([
    userOf(tenant, rights(...READ)).then((kubeconfig) => uiOf(tenant, kubeconfig)),
    uiOf(tenant, cluster.kubeconfig, '--read-only'),
    tenant.app([version('1')], { approval: 'manual' }),
  ]);
  await pendingOn(app, 'AwaitingApproval');
  const page = await pageOf(readOnly, tenant);
  await page.getByText('The diff of the change that waits').click();
  await shows(page.getByRole('main'), /This page is read-only.*\+ key: "1"/);
  expect(
    await page
      .getByRole('main')
      .getByRole('button', { name: /Approve|Sync|Pause|Roll/ })
      .count(),
  ).toBe(0);

  const limited = await pageOf(ui, tenant);
  await shows(limited.getByRole('main'), 'You may not change this App. That needs the right to patch Apps');
  await shows(buttonsOf(limited).locator('[aria-disabled]'), /^Approve Sync Pause Roll back$/);
  const dialog = await open(
    limited,
    'Approve',
    /diff cannot be shown: .* which you may not read.* Add ConfigMap\/map You may not/,
  );
  expect(await button(dialog, 'Approve').isDisabled()).toBe(true);
  await button(dialog, 'Cancel').click();

  // The API server has the last word, when a right is taken away after it was reviewed.
  await tenant.patch(role('reader', []), { rules: rights(...READ, 'patch') });
  await shows(buttonsOf(limited).locator('[aria-disabled]'), /^Roll back$/);
  await open(limited, 'Approve', /Add ConfigMap\/map Cancel Approve$/);
  await tenant.patch(role('reader', []), { rules: rights(...READ) });
  const reader = admin.with({ user: accountUsername({ namespace: tenant.namespace, name: 'reader' }) });
  const right = { verb: 'patch', group: 'towline.dev', resource: 'apps', namespace: tenant.namespace };
  await eventually(async () => !(await isAllowed(reader, right)));
  await confirm(dialog, 'Approve', /Nothing was changed .* cannot patch resource "apps"/);
  expect(requestOf(await app.get(), 'approve')).toBeUndefined();
});

test('removals that wait are listed, and an answer that was lost is not called a failure', async ({ tenant }) => {
  const proxy = await startApiProxy(cluster.access);
  const children = ['a', 'b'].map((name) =>
    appOf(name, { fetch: [{ inline: { paths: { 'a.json': JSON.stringify(version('1', name)) } } }] }),
  );
  const [ui, app] = await Promise.all([
    uiOf(tenant, kubeconfigFile(proxy.access)),
    tenant.deployed([version('1'), ...children], { apply: { pruneLimit: 1 } }),
  ]);
  await pendingOn(await app.push([version('1')]), 'AwaitingApproval');
  const page = await pageOf(ui, tenant);
  const dialog = await open(page, 'Approve', /^Approve the removals .* Remove App\/a Remove App\/b/);
  proxy.handle = async ({ request: { method }, response, send, relay }) =>
    method === 'PATCH' ? send().then(() => response.destroy()) : relay();
  await confirm(dialog, 'Approve', 'The result is unknown The request may or may not have been made');
  for (const child of children) await tenant.gone(child);
});

test('the server acts only on a POST of its own page that repeats a confirmation', async ({ tenant }) => {
  const [ui, readOnly, app] = await Promise.all([
    uiOf(tenant),
    uiOf(tenant, cluster.kubeconfig, '--read-only'),
    tenant.deployed([version('1')]),
  ]);
  await app.deploy([version('2')]);
  const post = async (url: string, body: unknown, headers = {}, method = 'POST'): Promise<string> => {
    const answer = await request(url, {
      method,
      headers: { origin: new URL(url).origin, 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    return `${answer.statusCode} ${await answer.body.text()}`;
  };
  const confirmed = async (action: string): Promise<object> => {
    const asked = { kind: 'App.towline.dev', namespace: tenant.namespace, name: 'app', action, args: {} };
    const { proposal } = JSON.parse((await post(`${ui.url}confirmation`, asked)).slice(4)) as Confirmation;
    return { ...asked, args: proposal?.args, digest: proposal?.digest };
  };
  const [act, pause, rollback] = [`${ui.url}act`, await confirmed('pause'), await confirmed('rollback')];
  await app.deploy([version('3')]);
  const changed = /^200 .*"Refused".*has changed since/s;
  const cases: [RegExp, ...Parameters<typeof post>][] = [
    [/^403 Open the whole address/, `${new URL(act).origin}/act`, pause],
    [/^403 .*no other site/, act, pause, { origin: 'https://other.test' }],
    [/^403 .*no other site/, act, pause, { 'sec-fetch-site': 'same-site' }],
    [/^403 .*name its origin/, act, pause, { origin: undefined }],
    [/^403 .*only as 127/, act, pause, { host: 'other.test', origin: 'http://other.test' }],
    [/^403 .*--read-only/, `${readOnly.url}act`, pause],
    [/^405/, act, pause, {}, 'PUT'],
    [/^415/, act, pause, { 'content-type': 'text/plain' }],
    [/^413/, act, { ...pause, digest: 'x'.repeat(70_000) }],
    [/^400 .*not JSON/, act, '{'],
    [/^400 action: /, act, { ...pause, action: 'delete' }],
    [/^400 name: /, act, { ...pause, name: '../app' }],
    [/^400 args.number: /, act, { ...rollback, args: { number: '1' } }],
    [/^200 .*"Refused".*There is no app/s, act, { ...pause, kind: 'ConfigMap' }],
    [changed, act, { ...pause, digest: undefined }],
    [changed, act, rollback],
  ];
  const before = (await app.get()).metadata;
  for (const [answer, ...sent] of cases) expect(await post(...sent)).toMatch(answer);
  expect((await app.get()).metadata).toMatchObject({ generation: before.generation, annotations: before.annotations });
  expect(requestOf(await app.get(), 'rollback')).toBeUndefined();

  // A deploy must not keep anyone from pausing.
  expect(await post(act, pause)).toContain('"Sent"');
  await (await app.change({ paused: null })).remove();
  await tenant.create(app.manifest);
  expect(await post(act, pause)).toMatch(changed);
  expect((await app.get()).spec.paused).toBeUndefined();
});
