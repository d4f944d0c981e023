import { expect, test } from 'vitest';
import { chartOf } from '../../support/charts.ts';
import { run } from '../../support/run.ts';
import { MAIN } from '../../support/towline.ts';
import { configMap, folderWith } from './rig.ts';

const onLinux = test.runIf(process.platform === 'linux');

async function render(files: Record<string, string>, limit: string): ReturnType<typeof run> {
  return run(process.execPath, [MAIN, 'render', await folderWith(files)], { env: { TOWLINE_MEMORY_LIMIT: limit } });
}

onLinux('towline render keeps a tool to the memory limit, which can be raised', async () => {
  const keeps = '{{ $all := list }}{{ range until 300 }}{{ $all = append $all (repeat 1000000 "x") }}{{ end }}';
  const chart = chartOf([keeps, configMap('a')]);
  expect((await render(chart, '300Mi')).stderr).toMatch(/Chart.yaml: helm ran out of memory: .* limit of 300 MiB/);
  expect((await render(chart, '1Gi')).stdout).toContain('name: a');
  expect((await render(chart, 'much')).stderr).toContain('TOWLINE_MEMORY_LIMIT is "much"');
});

onLinux('a worker thread is kept to it too', async () => {
  const lists = `${configMap('a')}lists: [${'[],'.repeat(5_000_000)}]\n`;
  const { stderr } = await render({ 'a.yaml': lists }, '256Mi');
  expect(stderr).toMatch(/rendering ran out of memory: .* limit of 256 MiB/);
});
