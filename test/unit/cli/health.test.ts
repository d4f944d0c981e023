import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { packagePath } from '../../../src/host/package.ts';
import { towline } from '../../support/commands.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { run, type RunResult } from '../../support/run.ts';
import { MAIN, shellBlocksOf } from '../../support/towline.ts';

const widget = (status: object, name = 'w'): object => ({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { name, namespace: 'shop' },
  status,
});
const rule = (spec: object): string =>
  toYaml({ apiVersion: 'towline.dev/v1alpha1', kind: 'HealthRule', metadata: { name: 'mine' }, spec });
const health = (input: string, ...args: string[]): Promise<RunResult> =>
  towline(['health', '-f', '-', ...args], { input });
const [UP, DOWN] = [widget({ phase: 'Running' }), widget({ phase: 'Failed' }, 'x')];

test.for<[string, string]>([
  ['documents', `---\n${toYaml(UP)}---\n# none\n---\n${toYaml(DOWN)}`],
  ['a file from Windows', `\uFEFF${toYaml(UP)}---\n${toYaml(DOWN)}`.replaceAll('\n', '\r\n')],
  ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [UP, DOWN] })],
  [
    'a typed list',
    JSON.stringify({ apiVersion: 'example.com/v1', kind: 'WidgetList', items: [{ ...UP, kind: undefined }, DOWN] }),
  ],
  ['a stream of JSON', `${JSON.stringify(UP)}\n${JSON.stringify(DOWN)}`],
])('it reads %s', async ([, input]) => {
  const { code, stdout } = await health(input, '-o', 'json');
  const id = { apiVersion: 'example.com/v1', kind: 'Widget', namespace: 'shop' };
  expect([code, JSON.parse(stdout)]).toEqual([
    1,
    [
      { ...id, name: 'w', health: 'Healthy', message: '' },
      { ...id, name: 'x', health: 'Failed', message: 'phase: Failed (judged by the generic rule)' },
    ],
  ]);
});

test('an object without a name is judged', async () => {
  const { code, stdout } = await health('apiVersion: v1\nkind: Pod\nstatus: {phase: Succeeded}');
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^KIND .*\nPod +- +- +Healthy\n$/)]);
});

test('no control character and no value of a Secret reaches the terminal', async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { key: 'correct-horse' } };
  const input = JSON.stringify(secret) + JSON.stringify(widget({ error: 'correct-horse \x1b[2J \x9b' }, 'a\x07'));
  for (const format of ['text', 'json']) {
    const { stdout } = await health(input, '-o', format);
    expect(stdout).toContain('[redacted]');
    expect(stdout).not.toMatch(/correct-horse|[^\P{Cc}\n]/u);
  }
});

test.for<[string, string, string[]?]>([
  ['', 'the files contain no object to judge'],
  ['a: [', 'invalid YAML'],
  ['kind: Widget', 'standard input:1: apiVersion: is missing'],
  [rule({ group: 'example.com' }), 'standard input:1: spec.ready: is missing'],
  [rule({ group: 'example.com', ready: '(' }), 'HealthRule mine: ready does not parse'],
  [`${rule({ group: 'example.com', ready: '1' })}---\n${toYaml(UP)}`, 'ready gives neither true nor false'],
  [rule({ group: '', ready: 'true' }).replace('HealthRule', 'Healthrule'), 'no kind towline.dev/v1alpha1 Healthrule'],
  [rule({ group: '', ready: 'true' }).replace('.dev', '.io'), 'no kind towline.io/v1alpha1 HealthRule'],
  ['', 'cannot read absent.yaml', ['-f', 'absent.yaml']],
  ['', 'Allowed choices', ['-o', 'xml']],
])('the input %j is an error: %s', async ([input, cause, args = []]) => {
  expect(await health(input, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test('a warning goes to standard error, and changes neither the output nor the exit code', async () => {
  const input = `${rule({ group: 'example.com', kind: 'widget', ready: 'false' })}---\n${toYaml(UP)}`;
  const { code, stdout, stderr } = await health(input, '-o', 'json');
  expect([code, JSON.parse(stdout)]).toEqual([0, [expect.objectContaining({ health: 'Healthy' })]]);
  expect(stderr).toBe(
    'towline: warning: HealthRule mine: no object has the group "example.com" and the kind widget. The files have Widget.example.com\n',
  );
});

test('the example of docs/health.md prints what the page says', async () => {
  const page = readFileSync(packagePath('docs/health.md'), 'utf8');
  const cwd = temporaryFolder();
  for (const [, text = '', name = ''] of page.matchAll(/^```yaml\n(# (\S+\.yaml)\n.*?)^```$/gms)) {
    writeFileSync(join(cwd, name), text);
  }
  const script = `towline() { "$NODE" "$MAIN" "$@"; }\n${shellBlocksOf('docs/health.md')[0] ?? ''}`;
  const { code, stdout } = await run('bash', ['-c', script], { cwd, env: { NODE: process.execPath, MAIN } });
  expect(code).toBe(1);
  expect(page).toContain(`\`\`\`text\n${stdout}\`\`\``);
});
