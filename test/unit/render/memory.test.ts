import { expect, test } from 'vitest';
import { chartOf } from '../../support/charts.ts';
import { run } from '../../support/run.ts';
import { canMountSmallDisk, withSmallDisk } from '../../support/small-disk.ts';
import { MAIN } from '../../support/towline.ts';
import { configMap, folderWith } from './rig.ts';

const KEEPS_300_MB = '{{ $all := list }}{{ range until 300 }}{{ $all = append $all (repeat 1000000 "x") }}{{ end }}';
const CHART = chartOf([KEEPS_300_MB, configMap('a')]);
/** Writes the files in which either version of cgroups states a limit of 320 MiB. No cgroup is made or changed. */
const STATE_LIMIT = `
for dir in /sys/fs/cgroup/memory "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)"; do
  mkdir -p "$dir"
  for file in max high limit_in_bytes soft_limit_in_bytes; do echo 335544320 > "$dir/memory.$file"; done
done
exec "$@"`;

const onLinux = test.runIf(process.platform === 'linux');

async function render(files: Record<string, string>, limit: string): ReturnType<typeof run> {
  return run(process.execPath, [MAIN, 'render', await folderWith(files)], { env: { TOWLINE_MEMORY_LIMIT: limit } });
}

onLinux('towline render keeps a tool to the memory limit, which can be raised', async () => {
  expect((await render(CHART, '300Mi')).stderr).toMatch(/Chart.yaml: helm ran out of memory: .* limit of 300 MiB/);
  expect((await render(CHART, '1Gi')).stdout).toContain('name: a');
  expect((await render(CHART, 'much')).stderr).toContain('TOWLINE_MEMORY_LIMIT is "much"');
});

test("the container's limit counts where it is lower", async ({ skip }) => {
  const dir = await folderWith(CHART);
  skip(!(await canMountSmallDisk(dir)), 'this system has no user namespaces');
  const command = ['sh', '-ec', STATE_LIMIT, 'sh', process.execPath, MAIN, 'render', dir];
  const { stderr } = await run('unshare', withSmallDisk('/sys/fs/cgroup', '1m', command));
  expect(stderr).toMatch(/helm ran out of memory: .* limit of 320 MiB/);
});

onLinux('a worker thread is kept to it too', async () => {
  const lists = `${configMap('a')}lists: [${'[],'.repeat(5_000_000)}]\n`;
  const { stderr } = await render({ 'a.yaml': lists }, '256Mi');
  expect(stderr).toMatch(/rendering ran out of memory: .* limit of 256 MiB/);
});
