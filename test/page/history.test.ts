import { expect } from 'vitest';
import { openPage, shows } from '../support/browser.ts';
import { cluster } from '../support/cluster.ts';
import { job } from '../support/manifests.ts';
import { version } from '../support/steering.ts';
import { test } from '../support/tenant.ts';
import { MAIN } from '../support/towline.ts';
import { startUi } from '../support/ui.ts';

test('a diff outlasts a failure to load it and the end of its deploy, and each number is listed once', async ({
  tenant,
}) => {
  const [ui, app] = await Promise.all([
    startUi(process.execPath, [MAIN, 'ui', '--kubeconfig', cluster.kubeconfig]),
    tenant.deployed([version('1')]),
  ]);
  const second = [version('2'), job('slow', 'hang')];
  await app.push(second);
  const page = await openPage(`${ui.url}#/apps/${tenant.namespace}/app`);
  const history = page.getByRole('region', { name: 'History', exact: true });
  const entry = history.locator('summary', { hasText: '#2' });
  await entry.getByRole('img', { name: 'Unfinished' }).waitFor();

  await page.route(/\/changes\?/, (route) => route.abort());
  await entry.press('Enter');
  await shows(history, 'The diff could not be read: towline ui does not answer');
  await page.unrouteAll();
  const diff = /Caused by a commit\..* Compared with deploy 1\..*- key: .1. \+ key: .2./;
  await shows(history, diff);

  await tenant.finishJob('slow');
  await entry.getByRole('img', { name: 'Succeeded' }).waitFor();
  await (await app.push({ 'app.yaml': 'a: [' })).failed('InvalidYaml');
  await app.deploy(second);
  await shows(history, /No deploy: the objects are those of #2\..* Nothing was applied\..* #2 .* #1 .*first install/);
  expect(await history.locator('summary.node').count()).toBe(2);
  await shows(history, diff);
  await shows(page.locator(':focus'), /^#2 /);
});
