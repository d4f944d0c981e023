import { readdir, readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { FLEET_PARTS, SCENARIOS } from '../../bench/options.ts';
import type { Row } from '../../bench/report.ts';
import { textAt } from '../../src/api/json.ts';
import { packagePath } from '../../src/host/package.ts';
import { Scratch } from '../../src/host/scratch.ts';
import { outputOf } from '../support/run.ts';
import { onTestFinished } from '../support/test-end.ts';

/** Runs `npm run bench` without its build, which would rewrite `dist/` while other tests load it. */
async function bench(...args: string[]): Promise<string> {
  const script = textAt(JSON.parse(await readFile(packagePath('package.json'), 'utf8')), 'scripts', 'bench') ?? '';
  const [build, command] = script.split(' && ');
  expect(build).toBe('node scripts/ensure-built.js');
  return outputOf('sh', ['-c', `exec ${command} "$@"`, 'bench', ...args], { cwd: packagePath('.') });
}

test('the benchmark counts what a small fleet costs', { timeout: 300_000 }, async () => {
  const scratch = new Scratch('bench-test');
  onTestFinished(() => scratch.remove());
  const sizes = '--apps 3 --templates --repo-per-app --commits 4 --only floor,restart,commits'.split(' ');
  const outputs = ['--json', scratch.path('figures.json'), '--cpu-profile', scratch.path('profiles')];
  const table = await bench(...sizes, ...outputs);

  const { rows } = JSON.parse(await readFile(scratch.path('figures.json'), 'utf8')) as { rows: Row[] };
  const figures = Object.fromEntries(rows.map((row) => [`${row.part}: ${row.name}`, row]));
  expect(figures).toMatchObject({
    'install: git downloads': { value: 3 },
    'restart: writes to deployed objects': { value: 0 },
    'commits: commits applied': { value: 4 },
  });
  expect(figures['install: API requests for each App']?.detail?.split(', ')).toEqual(
    expect.arrayContaining(['deployments', 'ingresses', 'serviceaccounts', 'services'].map((of) => `3 patch ${of}`)),
  );
  expect(table).toMatch(/\| install +\| against the floor +\| [\d.]+ times +\| at most 4 /);
  expect(await readdir(scratch.path('profiles'))).toContain('02-install.cpuprofile');
});

test.for([
  [
    '--commits 4 --objects 20 --repo-mib 10 --secrets 10 --percent 1 --check-apps 3 --page-apps 30 --page-changes 20 --page-seconds 1',
    ['floor', ...FLEET_PARTS, ...SCENARIOS, 'check', 'page'],
  ],
  ['--instances --only drift,push', ['install', 'drift', 'push']],
] as const)('the benchmark runs every part of %s', { timeout: 600_000 }, async ([flags, parts]) => {
  const table = await bench(...`--apps 5 --idle-seconds 2 ${flags}`.split(' '));
  for (const part of parts) expect(table).toMatch(new RegExp(`^\\| ${part} `, 'm'));
});
