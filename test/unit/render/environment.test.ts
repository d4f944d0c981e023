import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Renderer } from '../../../src/render/renderer.ts';
import { toolFailure } from '../../../src/render/tools/failures.ts';
import { ToolExit } from '../../../src/render/tools/process.ts';
import { chartOf } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap } from '../../support/manifests.ts';
import { descendantsOf, temporaryFolder } from '../../support/processes.ts';
import { outputOf } from '../../support/run.ts';
import { canMountSmallDisk, withSmallDisk } from '../../support/small-disk.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { serveFiles } from '../fetch/rig.ts';
import { failureOf, requestFor, settings } from './rig.ts';

const SCRIPT = fileURLToPath(new URL('shortage.js', import.meta.url));
const WHOLE = 'b 20000,a 30000';

/** A chart that has helm package its dependency, and then write more than it read. */
const FILES = {
  ...chartOf([configMap('a', { text: '{{ repeat 30000 `x` }}' })]),
  'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies: [{name: sub, repository: "file://sub"}]\n',
  'sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
  'sub/.helmignore': '*.md\n',
  'sub/templates/b.yaml': JSON.stringify(configMap('b', { text: randomBytes(10_000).toString('hex') })),
};

async function commandFor(
  shortage: string,
  cacheDir: string,
  fetching: number[],
  rendering: number[],
): Promise<string[]> {
  const { url } = await serveFiles(FILES);
  const amounts = [
    ...fetching.map((amount) => ({ amount, isFetched: false })),
    ...rendering.map((amount) => ({ amount, isFetched: true })),
  ];
  return [process.execPath, SCRIPT, JSON.stringify({ cacheDir, url, shortage, amounts })];
}

function expectRecovery(output: string): void {
  const { during, after } = JSON.parse(output) as Record<'during' | 'after', string[]>;
  expect(during.filter((outcome) => outcome !== WHOLE && !outcome.startsWith('retried: '))).toEqual([]);
  expect(during).toContainEqual(expect.stringMatching(/^retried: fetch/));
  expect(during).toContainEqual(expect.stringMatching(/^retried: render/));
  expect(new Set(after)).toEqual(new Set([WHOLE]));
}

test('however little disk is left, a render is whole or retried', async ({ skip }) => {
  const dir = temporaryFolder();
  skip(!(await canMountSmallDisk(dir)), 'this system has no user namespaces');
  const command = await commandFor('blocks', dir, [12], [4, 10, 11, 24]);
  expectRecovery(await outputOf('unshare', withSmallDisk(dir, '1m', command)));
});

test.runIf(process.platform === 'linux')('however few descriptors are left, a render is whole or retried', async () => {
  const command = await commandFor('descriptors', temporaryFolder(), [2], [1, 5]);
  expectRecovery(await outputOf('prlimit', ['--nofile=128', ...command]));
});

/** Renders a chart that takes a while, and calls `disturb` once helm is at work on it. */
async function disturbed(disturb: (pid: number, cacheDir: string) => void): Promise<unknown> {
  const cacheDir = join(temporaryFolder(), 'cache');
  mkdirSync(cacheDir);
  const renderer = new Renderer({ ...settings, cacheDir });
  onTestFinished(() => renderer.close());
  const name = `r${randomBytes(4).toString('hex')}`;
  const slow = '{{ $list := until 3000 }}{{ range $list }}{{ range $list }}{{ end }}{{ end }}';
  const rendering = renderer.render(await requestFor(chartOf([slow, configMap('a')]), { metadata: { name } }));
  const outcome = rendering.then(
    ({ objects }) => objects.length,
    () => failureOf(rendering),
  );
  const findHelm = async (): Promise<number | false> =>
    (await descendantsOf(process.pid)).find(({ command }) => command.includes(name))?.pid ?? false;
  disturb(Number(await eventually(findHelm, { intervalMs: 10 })), cacheDir);
  return outcome;
}

test.each(['SIGKILL', 'SIGQUIT'])('a tool that gets %s from outside is retried', async (signal) => {
  const outcome = await disturbed((pid) => process.kill(pid, signal));
  expect(outcome).toMatchObject({ reason: 'ToolFailed' });
  expect(outcome).not.toHaveProperty('terminal');
});

test('a render whose folder is removed under it is retried', async () => {
  const outcome = await disturbed((_, cacheDir) => rmSync(cacheDir, { recursive: true }));
  expect(outcome).toMatchObject({ reason: 'CacheUnavailable' });
  expect(outcome).not.toHaveProperty('terminal');
});

test.each([
  [1, 'Error: write out/a.yaml: disk quota exceeded', 'ToolFailed'],
  [1, 'Error: open chart/a.yaml: too many open files in system', 'ToolFailed'],
  [1, 'Error: Kubernetes cluster unreachable: Get "/version": EOF', 'ToolFailed'],
  [2, 'runtime/cgo: pthread_create failed: Resource temporarily unavailable', 'ToolFailed'],
  [2, 'runtime: failed to create new OS thread (have 5 already; errno=11)', 'ToolFailed'],
  [2, 'fatal error: runtime: out of memory', 'ToolFailed'],
  [
    2,
    'runtime: out of memory: cannot allocate 4194304-byte block (8388608 in use)\nfatal error: out of memory',
    'ToolFailed',
  ],
  [
    2,
    'runtime: out of memory: cannot allocate 2000000000-byte block (0 in use)\nfatal error: out of memory',
    'TooLarge',
  ],
  [2, 'fatal error: stack overflow', 'TemplateFailed'],
  [1, 'Error: parse error at (shop/templates/a.yaml:1): unexpected EOF', 'TemplateFailed'],
])('exit code %i with "%s" is %s', (code, stderr, reason) => {
  const run = { tool: 'helm', where: 'Chart.yaml', timeMs: 1, memoryLimitBytes: 2 ** 30, rewritePaths: String };
  const { details } = toolFailure(new ToolExit(code, undefined, stderr, stderr), run);
  expect([details.reason, details.terminal ?? false]).toEqual([reason, reason !== 'ToolFailed']);
});
