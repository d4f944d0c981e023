import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { packagePath } from '../../../src/host/package.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, deployment } from '../../support/manifests.ts';
import { test } from './replica.ts';

const stage = (name: string, result = 'success'): string =>
  `towline_stage_duration_seconds_count{stage="${name}",result="${result}"}`;

test('the metrics follow deploys, failures, drift and teardown', async ({ newTenant, startReplica }) => {
  const tenant = await newTenant({ shard: true });
  const agent = await startReplica(tenant.namespace);
  const ofApp = (metric: string, name: string): string =>
    `towline_app_${metric}{app_namespace="${tenant.namespace}",app_name="${name}"}`;
  const shows = (values: Record<string, number>): Promise<void> =>
    eventually(async () => expect(await agent.metrics()).toMatchObject(values));

  const [good, watched, broken, unreachable] = await Promise.all([
    tenant.deployed([configMap('mended'), configMap('old')], { name: 'good' }),
    tenant.deployed([configMap('left')], { name: 'watched', apply: { drift: 'report' } }),
    tenant.app({ 'map.yaml.njk': '{{ values.missing }}' }, { name: 'broken' }),
    tenant.app([], { name: 'unreachable', fetch: [{ git: { url: `${tenant.git.url}/absent.git` } }] }),
    tenant.app([configMap('Not a name')], { name: 'refused' }),
    tenant.app([deployment('ill', 'crash')], { name: 'ill' }),
  ]);
  await good.deploy([configMap('mended')]);
  await tenant.patch(configMap('mended'), { data: { key: 'edited' } });
  await tenant.patch(configMap('left'), { data: { key: 'edited' } });
  await Promise.all([broken, unreachable].map((app) => app.condition({ type: 'ReconcileFailed' })));
  await shows({
    towline_leader: 1,
    towline_queue_depth: 0,
    [ofApp('ready', 'good')]: 1,
    [ofApp('stalled', 'good')]: 0,
    [ofApp('ready', 'broken')]: 0,
    [ofApp('stalled', 'broken')]: 1,
    [ofApp('drifted_objects', 'watched')]: 1,
    'towline_drift_total{action="corrected"}': 1,
    'towline_drift_total{action="reported"}': 1,
  });

  await watched.remove();
  const counted = [
    ...['fetch', 'render', 'apply'].flatMap((name) => [stage(name), stage(name, 'failure')]),
    ...['prune', 'health', 'teardown'].map((name) => stage(name)),
    'towline_stage_duration_seconds_sum{stage="apply",result="success"}',
    'towline_runs_total{phase="ReconcileSucceeded"}',
    'towline_runs_total{phase="ReconcileFailed"}',
    'towline_git_requests_total{kind="poll",result="success"}',
    'towline_git_requests_total{kind="poll",result="failure"}',
    'towline_git_requests_total{kind="download",result="success"}',
    'towline_api_requests_total{method="GET",code="200"}',
    'towline_api_requests_total{method="PATCH",code="201"}',
  ];
  const metrics = await eventually(async () => {
    const now = await agent.metrics();
    expect(counted.filter((series) => !now[series])).toEqual([]);
    expect(Object.keys(now).join()).not.toContain('watched');
    return now;
  });

  const served = Object.keys(metrics);
  const namesOf = (series: readonly string[]): Set<string> =>
    new Set(series.map((text) => text.replace(/(_bucket|_sum|_count)?(\{.*)?$/, '')));
  const table = readFileSync(packagePath('docs/operations.md'), 'utf8').split('## Metrics')[1]?.split('\n## ')[0] ?? '';
  expect(namesOf(table.match(/\b(towline|process|nodejs)_\w+/g) ?? [])).toEqual(namesOf(served));

  const rules = readFileSync(packagePath('deploy/alerts.yaml'), 'utf8');
  const dashboard = readFileSync(packagePath('deploy/dashboard.json'), 'utf8').replaceAll('\\"', '"');
  // Prometheus adds the label job.
  const queries = `${rules}\n${dashboard}`.replace(/job=~"\$job"(, )?/g, '');
  const selectors = [...queries.matchAll(/\b((?:towline|process|nodejs)_\w+)(?:\{(.*?)\})?/g)];
  expect(selectors.length).toBeGreaterThan(25);
  for (const [selector, name = '', matchers = ''] of selectors) {
    // An exact matcher must find its value, and a pattern at least its label.
    const parts = matchers.split(', ').map((matcher) => matcher.replace(/(=~|!=|!~).*/, '='));
    const matches = (series: string): boolean =>
      series.split('{')[0] === name && parts.every((part) => series.includes(part));
    expect(served.some(matches), selector).toBe(true);
  }
});
