import type { Locator, Page } from 'playwright-core';
import { request } from 'undici';
import { expect } from 'vitest';
import { freePort } from '../../src/sandbox/control-plane/backend.ts';
import { openPage, shows } from '../support/browser.ts';
import { auditedRequests, cluster } from '../support/cluster.ts';
import { towline } from '../support/commands.ts';
import { schemaOf, SHOWS_VALUES, TestDefinition } from '../support/definitions.ts';
import { expectLegible } from '../support/looks.ts';
import { appOf, configMap, deployment, secret, withMetadata } from '../support/manifests.ts';
import { answerWith } from '../support/servers/web.ts';
import { test, type Tenant } from '../support/tenant.ts';
import { MAIN } from '../support/towline.ts';
import { startUi } from '../support/ui.ts';
import { readerOf } from '../support/user.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

function uiOf({ namespace }: Tenant, ...flags: string[]): ReturnType<typeof startUi> {
  return startUi(process.execPath, [MAIN, 'ui', '-n', namespace, '--kubeconfig', cluster.kubeconfig, ...flags]);
}

function card(page: Page, name: string): Locator {
  return page.getByRole('region', { name, exact: true });
}

test('the list is live, filtered, paged and worked by keyboard, and outlasts its server', async ({ tenant }) => {
  // No agent serves this shard, so these stay Pending at no cost.
  const labels = { 'towline.dev/shard': tenant.namespace };
  const idle = appOf('', { fetch: [{ inline: { paths: { a: '' } } }] });
  const names = Array.from({ length: 50 }, (_, index) => `idle-${index}`);
  await Promise.all(names.map((name) => tenant.create(withMetadata(idle, { name, labels }))));
  const port = String(await freePort());
  const [ui, web] = await Promise.all([
    uiOf(tenant, '--port', port),
    tenant.deployed([configMap('a')], { name: 'web', descriptor: { keywords: ['Storefront'] } }),
  ]);
  const page = await openPage(ui.url, { colorScheme: 'dark' });
  const [rows, count, focused] = [page.getByRole('rowgroup'), page.getByRole('status'), page.locator(':focus')];
  await shows(count, /^51$/);
  await page.getByRole('link', { name: 'Next' }).click();
  await shows(rows, /^web \S+ Ready 1\/1 /);

  await page.keyboard.type('/idle-4');
  await shows(count, /^11 of 51$/);
  await page.getByRole('searchbox').fill('storefront');
  for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
  await shows(card(page, 'Objects'), 'ConfigMap a');
  await page.keyboard.press('Escape');
  await shows(focused, /^web$/);
  await web.push({ 'app.yaml': 'kind: [' });
  await shows(rows, /^web \S+ Failed 1\/1 render: app\.yaml:1/);
  await shows(focused, /^web$/);

  await page.getByRole('button', { name: 'Waiting' }).click();
  await page.getByRole('button', { name: 'Clear the filters' }).click();
  await page.getByRole('button', { name: 'Failed' }).click();
  const background = (): Promise<unknown> => page.evaluate('getComputedStyle(document.body).backgroundColor');
  expect(await background()).toBe('rgb(14, 18, 24)');
  await page.getByRole('button', { name: 'Switch between light and dark' }).click();
  await page.reload();
  await shows(count, /^1 of 51$/);
  expect(await background()).toBe('rgb(245, 246, 248)');

  ui.child.kill('SIGINT');
  await shows(page.getByRole('alert'), /^Stale since .*: towline ui does not answer/);
  await shows(count, /^1 of 51$/);
  const [, restarted] = await Promise.all([web.remove(), uiOf(tenant, '--port', port)]);
  await shows(page.getByRole('alert'), 'towline ui was restarted. Open its new address');
  await shows(count, /^1 of 51$/);
  await page.goto(restarted.url + new URL(page.url()).hash);
  await shows(count, /^0 of 50$/);
  expect(await page.getByRole('alert').count()).toBe(0);
});

test("an App's page has its error, tree, relatives and descriptor, and all text stays text", async ({ tenant }) => {
  const unsafe = ['javascript:alert(1)', ' JaVa\tScRiPt:alert(1)', 'data:text/html,x', '//a.test'];
  const links = [...unsafe, 'https://a.test/runbook'].map((url) => ({ description: MARKUP, url }));
  const descriptor = { description: MARKUP, notes: MARKUP, links, owners: [{ name: 'Team', url: unsafe[0] }] };
  const [ui, app] = await Promise.all([
    uiOf(tenant),
    tenant.app([deployment('web')], { descriptor, dependsOn: [{ name: 'db' }] }),
  ]);
  const page = await openPage(`${ui.url}#/apps/${tenant.namespace}/app`);
  await shows(card(page, 'Depends on'), 'db It does not exist');
  await tenant.app([configMap('db')], { name: 'db' });
  await shows(
    card(page, 'Objects'),
    /1\/1 healthy · Logs Deployment web 1\/1 ready .*ReplicaSet web-.*Pod web-\S+ Running/,
  );
  await shows(card(page, 'Events'), 'SuccessfulCreate ReplicaSet/web-');

  await app.push({ [`${MARKUP}.yaml`]: 'kind: [' });
  await shows(page.getByRole('alert'), `render: ${MARKUP}.yaml:1: invalid YAML`);
  await shows(card(page, 'Notes'), MARKUP);
  await shows(card(page, 'About'), `${MARKUP}: javascript:alert(1)`);
  const anchors = await card(page, 'About').locator('a').all();
  expect(await Promise.all(anchors.map((link) => link.getAttribute('href')))).toEqual(['https://a.test/runbook']);
  expect(await page.locator('main img').count()).toBe(0);

  await card(page, 'Depends on').getByRole('link').click();
  await shows(card(page, 'Needed by'), /app .*invalid YAML/);
});

test("a deploy opens as its diff against the one before, with a Secret's values masked", async ({ tenant }) => {
  const [ui, app] = await Promise.all([
    uiOf(tenant),
    tenant.deployed([configMap('a', { key: 'old' }), secret('s', { key: 'first-password' })]),
  ]);
  await app.deploy([configMap('a', { key: MARKUP }), secret('s', { key: 'second-password' })]);
  const page = await openPage(`${ui.url}#/apps/${tenant.namespace}/app`);
  const history = card(page, 'History');
  await history.locator('summary', { hasText: '#2' }).press('Enter');
  await shows(history, /Compared with deploy 1\..*Secret\/s/);
  await shows(history, `- key: old + key: ${MARKUP}`);
  expect(await page.content()).not.toMatch(/-password|LXBhc3N3b3Jk|c3N3b3Jk/);

  // Another user's server on this machine, to which the page links, must not learn the token.
  const requests: string[] = [];
  const other = await answerWith(({ rawHeaders }, response) => response.end(`${requests.push(rawHeaders.join())}`));
  await app.change({ descriptor: { links: [{ description: 'Other', url: other }] } });
  const opened = page.context().waitForEvent('page');
  await card(page, 'About').getByRole('link').click();
  await (await opened).waitForURL(`${other}/`);
  expect(requests[0]).toContain('127.0.0.1');
  expect(requests.join()).not.toContain(new URL(ui.url).pathname.slice(1, -1));
});

test('the catalogue leads to instances, and a tenant sees only what RBAC allows', async ({ tenant, newTenant }) => {
  const ports = { type: 'array', items: { type: 'object', properties: { port: { type: 'integer', maximum: 9 } } } };
  const schema = schemaOf({ host: { type: 'string', description: MARKUP }, ports }, { required: ['host'] });
  const [ui, definition, stranger] = await Promise.all([
    uiOf(tenant),
    TestDefinition.served(tenant, SHOWS_VALUES, { schema, defaults: { size: 2 } }),
    newTenant(),
  ]);
  await Promise.all([definition.ready('blog', { host: 'a.test' }), stranger.deployed([configMap('a')])]);
  const page = await openPage(`${ui.url}#/catalogue`);
  await shows(
    card(page, tenant.namespace),
    `host ${MARKUP} string required ports array of object ports[].port integer at most 9 size integer 2`,
  );
  await expectLegible(page);
  await card(page, tenant.namespace).getByRole('link', { name: 'blog' }).click();
  await shows(page.getByRole('main'), /blog Site Ready .*ConfigMap blog/);

  const KUBECONFIG = await readerOf(tenant, 'apps', 'sites');
  const limited = await openPage((await startUi(process.execPath, [MAIN, 'ui'], { env: { KUBECONFIG } })).url);
  await shows(limited.getByRole('rowgroup'), /^blog \S+ · Site Ready/);
  await shows(limited.getByRole('status'), /^1$/);
  await shows(limited.getByRole('list', { name: 'Not shown' }), `is shown for ${tenant.namespace} only`);
  await limited.getByRole('link', { name: 'blog' }).click();
  await shows(limited.getByRole('main'), /You may not list configmaps and events .*ConfigMap blog/);
  const reader = `system:serviceaccount:${tenant.namespace}:reader`;
  const verbs = (await auditedRequests(tenant.namespace))
    .filter(({ user, objectRef }) => user.username === reader && objectRef?.resource !== 'selfsubjectaccessreviews')
    .map(({ verb }) => verb);
  expect(verbs).toContain('watch');
  expect(verbs.filter((verb) => !['get', 'list', 'watch'].includes(verb))).toEqual([]);
});

test('the server answers only requests of its own page, with its token', async ({ tenant }) => {
  const { url } = await uiOf(tenant);
  const { port, origin } = new URL(url);
  const link = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };
  const cases: [path: string, headers: Record<string, string>, code: number, method?: string][] = [
    ['live/apps', { origin }, 200],
    ['', { host: 'localhost:1234' }, 200],
    ['', link, 200],
    ['live/apps', link, 403],
    ['', { ...link, 'sec-fetch-dest': 'iframe' }, 403],
    ['', { host: `other.test:${port}` }, 403],
    ['live/apps', { host: `127.0.0.1.other.test:${port}` }, 403],
    ['live/apps', { origin: 'https://other.test' }, 403],
    ['live/apps', { origin: 'http://127.0.0.1:1' }, 403],
    ['changes', { origin: 'null' }, 403],
    ['live/apps', { origin }, 405, 'POST'],
    ['changes?namespace=a&name=b', {}, 400],
    ['code/cli/main.js', {}, 404],
    ['code/..%2f..%2fpackage.json', {}, 404],
    ['api/v1/secrets', {}, 404],
  ];
  for (const [path, headers, code, method] of cases) {
    const response = await request(url + path, { headers, method });
    response.body.on('error', () => undefined).destroy();
    expect(response.statusCode, JSON.stringify([path, headers])).toBe(code);
    expect(response.headers['content-security-policy']).toContain("default-src 'none'");
  }
  const token = new URL(url).pathname.slice(1, -1);
  for (const prefix of ['', `${token.slice(0, -1)}/`, `${token}0/`, `${'0'.repeat(32)}/`, `x/../${token}0/`]) {
    for (const path of ['', 'base.css', 'live/apps', `changes?namespace=${tenant.namespace}&name=app&number=1`]) {
      const response = await fetch(`${origin}/${prefix}${path}`);
      expect([response.status, await response.text()]).toEqual([403, expect.stringMatching(/^Open the whole address/)]);
    }
  }
  const second = await towline(['ui', '--kubeconfig', cluster.kubeconfig, '--port', port]);
  expect(second).toMatchObject({
    code: 1,
    stderr: `towline: the port ${port} is in use. Choose another with --port\n`,
  });
});
