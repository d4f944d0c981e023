import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import { openPage, shows } from '../support/browser.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { annotated, configMap, secret } from '../support/manifests.ts';
import { PodLogs } from '../support/pod-logs.ts';
import { test } from '../support/tenant.ts';
import { MAIN } from '../support/towline.ts';
import { startUi } from '../support/ui.ts';
import { readerOf } from '../support/user.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

function region(page: Page, name: string): Locator {
  return page.getByRole('region', { name, exact: true });
}

function link(page: Page, name: string | RegExp): Locator {
  return page.getByRole('link', { name, exact: true });
}

test('an object shows its logs and its manifests, masked, and a failed hook its output', async ({ tenant }) => {
  const logs = await PodLogs.start(tenant);
  const web = logs.deployment('web', '1', {
    initContainers: [{ name: 'setup', image: 'example.com/setup:1', env: [{ name: 'KEY', value: 'not-for-show' }] }],
    volumes: [{ name: 'db', secret: { secretName: 'db' } }],
  });
  const objects = [web, secret('db'), configMap('settings', { colour: 'red', url: 'db?key=not-for-show' })];
  const uiAs = (kubeconfig: string): ReturnType<typeof startUi> =>
    startUi(process.execPath, [MAIN, 'ui', '-n', tenant.namespace, '--kubeconfig', kubeconfig]);
  const [app, { url }] = await Promise.all([
    tenant.deployed(objects),
    uiAs(cluster.kubeconfig),
    tenant.create(configMap('other')),
  ]);
  logs.write('web/setup', 'schema is current');
  logs.write('web/main', 'the run before', new Date(Date.now() + 1));
  logs.restart('web/main');
  logs.write('web/main', `\x1b[1m${MARKUP}\x1b[0m not-for-show`, new Date(Date.now() + 2));
  const home = `#/apps/${tenant.namespace}/app`;
  const page = await openPage(url + home);
  const log = page.getByRole('log');
  await link(page, 'web').press('Enter');
  await shows(log, /\/setup schema is current .*\/main <img src=x onerror=alert\(1\)> \[redacted\]$/);
  await page.getByRole('combobox', { name: 'Container' }).selectOption('main');
  await page.reload();
  await shows(log, /^\S+ ?<img/);

  const chatter = (from: number): string => Array.from({ length: 3000 }, (_, at) => `line ${from + at}`).join('\n');
  logs.write('web/main', chatter(0));
  await shows(log.locator('p').last(), 'line 2999');
  expect(await log.locator('p').count()).toBe(2000);
  await log.press('PageUp');
  await shows(region(page, 'Logs').locator('header'), 'Paused');
  logs.write('web/main', chatter(3000));
  await shows(region(page, 'Logs').locator('header'), 'Paused, with new lines');
  await shows(log.locator('p').last(), 'line 2999');
  await page.getByRole('button', { name: 'Follow' }).press('Enter');
  await shows(log.locator('p').last(), 'line 5999');

  await app.change({ paused: true });
  await app.describes(/paused/i);
  await tenant.patch(web, { spec: { template: { spec: { hostname: 'by-hand' } } } }, 'kubectl-edit');
  await link(page, 'Manifest').click();
  await shows(region(page, 'Wanted'), /name: KEY value: "\[redacted\]"/);
  await shows(region(page, 'Live').locator('mark'), /^ ?hostname: by-hand ?$/);
  await shows(region(page, 'Live'), /revisionHistoryLimit: 10.*status:/);
  expect(await page.content()).not.toMatch(/not-for-show|managedFields|towline\.dev\/identity/);
  await eventually(() => logs.followers('web/main') === 0);
  await page.goBack();
  await shows(log, 'line 5999');

  const copy = { 'kubectl.kubernetes.io/last-applied-configuration': '{"stringData":{"key":"an-older-one"}}' };
  await tenant.patch(secret('db'), { metadata: { annotations: copy }, stringData: { key: 'set-by-hand' } });
  await page.goto(`${url}${home}?object=Secret/${tenant.namespace}/db`);
  await shows(page.locator('mark'), /^ ?key: "\[redacted\]" key: "\[redacted\]" ?$/);
  expect(await page.content()).not.toMatch(new RegExp(`an-older-one|${btoa('set-by-hand')}|${btoa('not-for-show')}`));
  await page.goto(`${url}${home}?object=ConfigMap/${tenant.namespace}/other`);
  await shows(page.getByRole('main'), 'app has no such object.');

  const marks = { 'helm.sh/hook': 'pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-failed' };
  const hook = annotated(logs.job('migrate', 'crash'), marks);
  logs.write('migrate/main', 'column "id" exists');
  await (await (await app.push([...objects, hook])).change({ paused: false })).failed('HookFailed');
  await tenant.gone(hook);
  await page.goto(url + home);
  await link(page, 'Logs of Job/migrate').click();
  await shows(region(page, 'Logs'), /failed in pre-upgrade, and its pod is gone\..*column "id" exists/);
});

test('whoever may not read the Secrets is shown neither logs nor live manifests unasked', async ({ tenant }) => {
  const logs = await PodLogs.start(tenant);
  const web = logs.deployment('web', 'crash', { volumes: [{ name: 'db', secret: { secretName: 'db' } }] });
  await tenant.deployed([web, secret('db')], { apply: { wait: false } });
  logs.write('web/main', 'refused: not-for-show');
  logs.restart('web/main');
  const viewer = await readerOf(tenant, 'apps', 'deployments', 'replicasets', 'pods', 'pods/log');
  const { url } = await startUi(process.execPath, [MAIN, 'ui', '--kubeconfig', viewer]);
  const page = await openPage(`${url}#/apps/${tenant.namespace}/app`, { viewport: { width: 360, height: 740 } });
  await eventually(async () => (await region(page, 'Objects').getByRole('img', { name: 'Failed' }).count()) >= 2);
  await link(page, /^web-\w+-\w+$/).click();
  await link(page, 'Manifest').click();
  await shows(region(page, 'Manifest'), /ReplicaSet\/web-\w+ made it.*not shown, since it may quote the Secret/);
  await link(page, 'Logs').click();
  await page.getByRole('button', { name: 'Previous' }).click();
  await shows(region(page, 'Logs'), 'The log is not shown, since it may quote the Secret');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await page.getByRole('button', { name: 'Show it all the same' }).click();
  await shows(page.getByRole('log'), 'refused: not-for-show');
});
