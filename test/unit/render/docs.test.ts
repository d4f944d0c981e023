import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { MAX_LOOKUPS } from '../../../src/app/observe/lookup-server.ts';
import { packagePath } from '../../../src/host/package.ts';
import * as limits from '../../../src/render/limits.ts';
import { MAX_NESTING } from '../../../src/render/substitute/parse.ts';
import { Substitution } from '../../../src/render/substitute/substitution.ts';
import { RENDER_TOOLS } from '../../../src/sandbox/render-tools.ts';
import { towline } from '../../support/commands.ts';
import { folderWith, outcomeOf, type Files } from './rig.ts';

const page = readFileSync(packagePath('docs/templating.md'), 'utf8');
const groupsOf = (text: string, pattern: RegExp): [string, string][] =>
  Array.from(text.matchAll(pattern), ([, first = '', second = '']) => [first, second]);

const enginesPage = readFileSync(packagePath('docs/engines.md'), 'utf8');
const kustomizePage = readFileSync(packagePath('docs/kustomize.md'), 'utf8');
const filesOf = (text: string): Files => Object.fromEntries(groupsOf(text, /^```\w+ title="(.+)"\n([^]*?)^```$/gm));
const files = filesOf(page);

function rowsUnder(heading: string): [string, unknown][] {
  const tables = page.split('\n\n').filter((block) => block.startsWith(`| ${heading} |`));
  const rows = tables.flatMap((table) => table.split('\n').slice(2));
  return rows.map((row) => {
    const [, input = '', result = ''] = /^\| `(.+?)` \| `(.+?)` \|/.exec(row) ?? [];
    return [input.replaceAll('\\|', '|'), JSON.parse(result)];
  });
}

describe.each(Object.entries({ templating: page, engines: enginesPage, kustomize: kustomizePage }))(
  '%s.md',
  (_, text) => {
    const commands = groupsOf(text, /^```console\n\$ towline (.+)\n([^]*?)^```$/gm);

    test('every block of the page is a file or a command that is run here', () => {
      expect(text.match(/^```\w/gm)).toHaveLength(Object.keys(filesOf(text)).length + commands.length);
    });

    test.each(commands)('towline %s', async (command, output) => {
      const { code, stdout, stderr } = await towline(command.split(' '), { cwd: await folderWith(filesOf(text)) });
      expect(stdout + stderr).toBe(output);
      expect(code).toBe(output.startsWith('towline: ') ? 1 : 0);
    });
  },
);

test.each(rowsUnder('Template'))('%s', async (template, result) => {
  expect(await outcomeOf(template, {}, { 'values.yaml': files['values.yaml'] ?? '' })).toEqual(result);
});

test.each(rowsUnder('YAML'))('the scalar %s', (text, result) => {
  expect(parseYamlDocuments(text, 'a.yaml')[0]?.value).toBe(result);
});

test('each form of substitute gives what its table says', () => {
  const rows = groupsOf(enginesPage.slice(enginesPage.indexOf('| Form |')), /^\| `(\$.+?)` \| `(.+?)` \|/gm);
  const substitution = new Substitution(new Map([['V', 'a.b.c']]));
  expect(rows).toHaveLength(9);
  expect(rows.map(([form]) => [form, substitution.apply(form)])).toEqual(rows);
  expect(enginesPage).toContain(`nest at most ${MAX_NESTING} deep`);
  expect(enginesPage).toContain(`read and write ${limits.MAX_OUTPUT_LENGTH / limits.MIB} MiB`);
});

test('the limits are those in force', () => {
  const mib = (bytes: number): string => `${bytes / limits.MIB} MiB`;
  for (const row of [
    `Time for the templates of one step | ${limits.TEMPLATE_TIME_MS / 1000} s`,
    `Memory for the templates of one step | ${mib(limits.TEMPLATE_MEMORY_BYTES)}`,
    `plain manifests | ${limits.MANIFEST_TIME_MS / 1000} s`,
    `parse YAML | ${mib(limits.WORKER_HEAP_BYTES)}`,
    `reads | ${limits.MAX_FILES.toLocaleString('en')}, and ${mib(limits.MAX_INPUT_BYTES)}`,
    `values, as JSON | ${mib(limits.MAX_VALUES_LENGTH)}`,
    `Objects | ${limits.MAX_OBJECTS.toLocaleString('en')}, and ${mib(limits.MAX_OUTPUT_LENGTH)}`,
    `One object, as JSON | ${mib(limits.MAX_OBJECT_LENGTH)}`,
  ]) {
    expect(page).toContain(row);
  }
});

test("the tools' limits and versions are those in force, and the image has those versions", () => {
  for (const row of [
    `run of a tool | ${limits.TOOL_TIME_MS / 1000} s`,
    `at once | ${limits.TOOLS_AT_ONCE}, and ${limits.TOOLS_PER_NAMESPACE} for`,
    `one render | ${limits.MAX_DOWNLOADS} |`,
    `looks up | ${MAX_LOOKUPS} |`,
    `charts | ${limits.MAX_CHART_DEPTH} deep`,
    ...RENDER_TOOLS.packages.map((name) => name.replace(/^(?:kubernetes-)?(.*)=/, '`$1` | ')),
  ]) {
    expect(enginesPage).toContain(row);
  }
  expect(kustomizePage).toContain(`at most ${limits.MAX_CHARTS} charts`);
  expect(readFileSync(packagePath('Dockerfile'), 'utf8')).toContain(`conda-forge ${RENDER_TOOLS.packages.join(' ')}\n`);
});
