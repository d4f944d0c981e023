// The dashboard and the alerts, on a real Prometheus that scrapes a real agent. Grafana itself is not run.
import { readFile, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { dashboard } from '../../scripts/generate/dashboard.ts';
import { packagePath } from '../../src/host/package.ts';
import { Scratch } from '../../src/host/scratch.ts';
import { freePort } from '../../src/sandbox/control-plane/backend.ts';
import { test } from '../cluster/ops/replica.ts';
import { eventually } from '../support/eventually.ts';
import { configMap } from '../support/manifests.ts';
import { program } from '../support/servers/programs.ts';
import { onTestFinished } from '../support/test-end.ts';

interface Dashboard {
  panels: { type: string; title: string; targets: { expr: string; legendFormat: string }[] }[];
}

interface Sample {
  metric: Record<string, string>;
  value: [time: number, value: string];
}

const shipped = await readFile(packagePath('deploy/dashboard.json'), 'utf8');

/** Resolves with a function that runs one of the dashboard's queries, with the variables as Grafana fills them in. */
async function startPrometheus(target: string): Promise<(expr: string, job?: string) => Promise<Sample[]>> {
  const scratch = new Scratch('prometheus');
  onTestFinished(() => scratch.remove());
  const address = `127.0.0.1:${await freePort()}`;
  const scrape = { job_name: 'towline', scrape_interval: '200ms', static_configs: [{ targets: [target] }] };
  // Prometheus does not start with a rule that it cannot read.
  const config = { scrape_configs: [scrape], rule_files: [packagePath('deploy/alerts.yaml')] };
  await writeFile(scratch.path('config'), JSON.stringify(config));
  const args = [`--config.file=${scratch.path('config')}`, `--storage.tsdb.path=${scratch.path('data')}`];
  scratch.start('prometheus', {
    command: await program('prometheus'),
    args: [...args, `--web.listen-address=${address}`],
    env: {},
  });
  return async (expr, job = 'towline') => {
    const query = expr.replaceAll('$job', job).replaceAll('$namespace', '.*').replaceAll('$__rate_interval', '5m');
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query }).toString()}`);
    const body = await response.text();
    expect(response.status, body).toBe(200);
    return (JSON.parse(body) as { data: { result: Sample[] } }).data.result;
  };
}

test('the dashboard is what npm run generate writes', () => {
  expect(shipped).toBe(dashboard());
});

test('each query of the dashboard gives data, and the right Apps', async ({ newTenant, startReplica }) => {
  const tenant = await newTenant({ shard: true });
  const agent = await startReplica(tenant.namespace);
  const [query] = await Promise.all([
    startPrometheus(agent.process.address),
    tenant.deployed([configMap('left')], { name: 'drifted', apply: { drift: 'report' } }),
    tenant.deployed([configMap('fine')], { name: 'fine' }),
    tenant.app({ 'map.yaml.njk': '{{ values.missing }}' }, { name: 'broken' }),
  ]);
  await tenant.patch(configMap('left'), { data: { key: 'edited' } });

  const { panels } = JSON.parse(shipped) as Dashboard;
  await eventually(async () => {
    const shown: Record<string, string> = {};
    for (const { type, title, targets } of panels) {
      for (const { expr, legendFormat } of targets) {
        const samples = await query(expr);
        expect(samples, expr).not.toEqual([]);
        for (const [, label = ''] of legendFormat.matchAll(/\{\{(\w+)\}\}/g))
          expect(samples[0]?.metric).toHaveProperty(label);
        expect(await query(expr, 'absent'), 'with no agent, a panel shows "No data", and not 0').toEqual([]);
        if (type !== 'timeseries')
          shown[title] = samples.map(({ metric, value }) => metric.app_name ?? value[1]).join();
      }
    }
    expect(shown).toEqual({
      Leaders: '1',
      Apps: '3',
      'Not Ready': '1',
      Stalled: '1',
      Drifted: '1',
      'Apps that are not Ready': 'broken',
      'Apps that are stalled': 'broken',
      'Apps that have drifted': 'drifted',
    });
  });
});
