import { expect } from 'vitest';
import { textAt } from '../../src/api/json.ts';
import { startAgent } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { configMap, secret } from '../support/manifests.ts';
import { startAlertmanager } from '../support/servers/alertmanager.ts';
import { test } from '../support/tenant.ts';

test('a failing App is one alert, whatever its reason and commit, which reaches a route and resolves', async ({
  newTenant,
}) => {
  const [tenant, alertmanager] = await Promise.all([newTenant({ shard: true }), startAlertmanager()]);
  await startAgent({ args: ['--shard', tenant.namespace, '--cluster-name', 'prod-eu'] });
  const secrets = {
    right: alertmanager.secret,
    password: { ...alertmanager.secret, password: 'another' },
    path: { ...alertmanager.secret, address: new URL(alertmanager.secret.address).origin },
  };
  for (const [name, keys] of Object.entries(secrets)) await tenant.create(secret(name, keys));
  const runbook = 'https://wiki.example.com/shop';
  const app = await tenant.deployed([configMap('a')], {
    notifications: Object.keys(secrets).map((name) => ({
      type: 'alertmanager',
      secretRef: { name },
      events: ['failure'],
    })),
    descriptor: { links: [{ description: 'Runbook', url: runbook }] },
  });
  const labels = {
    alertname: 'TowlineAppFailed',
    severity: 'warning',
    cluster: 'prod-eu',
    app_namespace: tenant.namespace,
    app_name: 'app',
  };

  await app.push({ 'a.yaml': 'a: [' });
  const summary = `${tenant.namespace}/app on prod-eu failed: InvalidYaml`;
  const alert = { labels, generatorURL: runbook, annotations: { summary, runbook_url: runbook } };
  await eventually(() => expect(alertmanager.routed).toMatchObject([{ status: 'firing', alerts: [alert] }]));
  const [first] = await alertmanager.firing();
  expect(Date.parse(textAt(first, 'endsAt') ?? '') - Date.now()).toBeGreaterThan(10 * 60_000);
  await app.event(/^NotificationFailed: .*Secret password .*HTTP 401. Check the username and password/);
  await app.event(/^NotificationFailed: .*Secret path .*HTTP 404. .*sub-path/);

  await app.push({ 'a.yaml': JSON.stringify(configMap('a', { 'not a key': '' })) });
  const annotations = {
    commit_url: expect.stringContaining(`/commit/${app.revision}`),
    reason: expect.not.stringMatching(/Yaml/),
  };
  const same = { fingerprint: first?.fingerprint, startsAt: first?.startsAt };
  await eventually(async () => expect(await alertmanager.firing()).toMatchObject([{ ...same, annotations }]));

  await app.deploy({ 'a.yaml': JSON.stringify(configMap('a')) });
  await eventually(() => expect(alertmanager.routed).toMatchObject([{}, { status: 'resolved', alerts: [{ labels }] }]));
  expect(await alertmanager.firing()).toEqual([]);
});
