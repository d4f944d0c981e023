import type { Page } from 'playwright-core';
import { expect, inject } from 'vitest';
import { LEASES } from '../../src/kube/resources.ts';
import { issueToken } from '../../src/sandbox/agent-process.ts';
import { openPage, shows } from '../support/browser.ts';
import { cluster } from '../support/cluster.ts';
import { startFailingApi, starting } from '../support/failing-api.ts';
import { account, appOf, binding, configMap, manifest, role, secret, withMetadata } from '../support/manifests.ts';
import { Objects } from '../support/objects.ts';
import { startCluster } from '../support/start-cluster.ts';
import { test } from '../support/tenant.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN } from '../support/towline.ts';
import { startUi } from '../support/ui.ts';
import { kubeconfigFile } from '../support/user.ts';

const IDLE = appOf('', { fetch: [{ inline: { paths: { a: '' } } }] });

function isStale(page: Page, cause: string): Promise<void> {
  return shows(page.locator('.connection, .stale'), new RegExp(`^Stale Stale since \\d.* ago\\): .*${cause}`));
}

function isLive(page: Page): Promise<void> {
  return shows(page.locator('.connection, .stale'), /^Live$/);
}

/**
 * From now on, records each text that the page has. The returned function ends that, and returns the texts. The script
 * `first` runs before the page can redraw by itself, as it does to update its ages.
 */
async function recordTexts(page: Page, first = ''): Promise<() => Promise<string[]>> {
  await page.evaluate(`{
    globalThis.texts = [];
    const record = () => texts.push(document.body.innerText.replace(/\\s+/g, ' '));
    globalThis.observer = new MutationObserver(record);
    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    ${first}
  }`);
  return () => page.evaluate('observer.disconnect(), texts');
}

test('the page keeps its data while the API server or towline ui is stopped or frozen', async () => {
  const plane = await startCluster({ programs: inject('programs') });
  onTestFinished(() => plane.stop());
  const objects = new Objects(plane.client, 'default');
  // An admin's requests would pass while a starting server has not loaded its roles.
  const user = { namespace: 'default', name: 'reader' };
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }];
  for (const object of [account('reader'), role('reader', rules), binding('reader', 'Role/reader', user)]) {
    await objects.create(object);
  }
  await objects.create(withMetadata(IDLE, { name: 'first' }));
  const kubeconfig = kubeconfigFile({ ...plane.access, token: await issueToken(plane.client, user) });
  const ui = await startUi(process.execPath, [MAIN, 'ui', '-n', 'default', '--kubeconfig', kubeconfig]);
  onTestFinished(() => void ui.child.kill('SIGCONT'));
  const page = await openPage(ui.url);
  const main = page.getByRole('main');
  await shows(main, 'first');
  await isLive(page);
  const texts = await recordTexts(page);

  await plane.stopApiServer();
  await isStale(page, 'ECONNREFUSED');
  await plane.startApiServer();
  await isLive(page);

  const pid = plane.apiServerPid?.() ?? NaN;
  process.kill(pid, 'SIGSTOP');
  await isStale(page, 'there was no answer within 5 s');
  await page.getByRole('link', { name: 'first' }).click();
  await shows(main, /first Pending .* Its objects, history and Events cannot be read now/);
  await isStale(page, 'there was no answer within 5 s');
  process.kill(pid, 'SIGCONT');
  await isLive(page);
  await page.goBack();
  await isLive(page);

  ui.child.kill('SIGSTOP');
  await objects.create(withMetadata(IDLE, { name: 'second' }));
  await isStale(page, 'towline ui does not answer');
  ui.child.kill('SIGCONT');
  await shows(main, 'second');
  await isLive(page);
  const untrue = /There is no|not installed|may not list/;
  expect((await texts()).filter((text) => untrue.test(text) || !/first|Loading/.test(text))).toEqual([]);
});

test('errors leave the last data, and the page is Live again only with new data', async ({ tenant }) => {
  const [api, app] = await Promise.all([
    startFailingApi(cluster.access),
    tenant.deployed([configMap('old'), secret('s')]),
  ]);
  const ui = await startUi(process.execPath, [MAIN, 'ui', '-n', tenant.namespace, '--kubeconfig', api.kubeconfig]);
  api.fail((url) => (url.includes('/events') ? 503 : undefined));
  const page = await openPage(`${ui.url}#/apps/${tenant.namespace}/app`);
  const main = page.getByRole('main');
  await shows(main, /The events cannot be listed: .*503.*ConfigMap old.*Its Events could not all be read/);
  api.mend();
  await shows(page.getByRole('region', { name: 'Events', exact: true }), 'App/app');

  let texts = await recordTexts(page);
  api.fail((url) => (url.includes('/configmaps') ? 500 : undefined));
  await isStale(page, 'the configmaps cannot be listed');
  await app.change({ descriptor: { description: 'still followed' } });
  await shows(main, 'still followed');
  for (const [fault, cause] of [
    [() => 502, 'HTTP 502'],
    [starting(403), 'the API server is not ready'],
    [() => 401, 'HTTP 401'],
  ] as const) {
    api.fail(fault);
    await isStale(page, cause);
  }
  api.mend();
  await isLive(page);
  expect(
    (await texts()).filter((text) => /There (is|are) no|may not|redacted/.test(text) || !/ConfigMap old/.test(text)),
  ).toEqual([]);

  // One watch dies, and its kind cannot be listed anew, while the server answers all else.
  api.fail((url) => (url.includes('/configmaps') && !/limit=1\b/.test(url) ? 'hold' : undefined));
  await isStale(page, 'Timeout Error');

  // The watches that were open stay silent after this outage, as they do when a firewall has forgotten them.
  api.fail(() => 'hold');
  await app.deploy([configMap('new')]);
  await isStale(page, 'there was no answer');
  texts = await recordTexts(page);
  api.mend();
  await isLive(page);
  expect((await texts()).find((text) => text.includes(' Live '))).toContain('ConfigMap new');

  const settingHidden = (value: boolean): string => `
    Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  `;
  await page.evaluate(settingHidden(true));
  await app.deploy([configMap('newest')]);
  texts = await recordTexts(page, settingHidden(false));
  await shows(main, 'ConfigMap newest');
  expect((await texts())[0]).toContain(' Connecting ');
});

test('the page says when no agent leads', async ({ tenant }) => {
  const shard = tenant.namespace;
  const spec = { renewTime: new Date(Date.now() - 3 * 3600_000).toISOString().replace('Z', '000Z') };
  await tenant.create(withMetadata(IDLE, { name: 'idle', labels: { 'towline.dev/shard': shard } }));
  await tenant.create(manifest(LEASES.apiVersion, LEASES.kind, `towline-${shard}`, { spec }));
  const ui = await startUi(process.execPath, [MAIN, 'ui', '-n', shard, '--kubeconfig', cluster.kubeconfig]);
  const page = await openPage(ui.url);
  await shows(page.getByRole('alert'), /^No agent is running for the shard \S+: the Lease \S+ was last renewed 3h ago/);
});
