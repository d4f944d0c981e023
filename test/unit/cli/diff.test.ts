import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { reportOf, type PlannedChange, type Report } from '../../../src/apply/diff/report.ts';
import { operandsOf, type DiffFlags } from '../../../src/cli/commands/diff/flags.ts';
import { markdownOf } from '../../../src/cli/commands/diff/markdown.ts';
import { MAX_MARKDOWN_LENGTH } from '../../../src/cli/output/markdown.ts';
import { textOf } from '../../../src/cli/commands/diff/text.ts';
import { towline } from '../../support/commands.ts';
import { annotated, configMap, job, secret } from '../../support/manifests.ts';
import { commitAll } from '../../support/towline.ts';
import { folderWith } from '../render/rig.ts';

function reportWith(...changes: PlannedChange[]): Report {
  return reportOf({ title: 'shop', changes, notes: [], secretTexts: [] });
}

function creating(object: PlannedChange['object'], note?: string): PlannedChange {
  return { action: 'create', object, after: object, pending: true, note };
}

test('two refs of a folder are compared with no cluster', async () => {
  const cwd = await folderWith({ 'README.md': 'Nothing yet' });
  await commitAll(cwd);
  const files = {
    'a.yaml': toYaml(configMap('gone')),
    'b.yaml': toYaml(secret('login', { a: 'old-password' })),
    'c.yaml': toYaml(configMap('same')),
  };
  cpSync(await folderWith(files), join(cwd, 'config'), { recursive: true });
  await commitAll(cwd);
  rmSync(join(cwd, 'config/a.yaml'));
  writeFileSync(join(cwd, 'config/b.yaml'), toYaml(secret('login', { a: 'new-password' })));
  writeFileSync(join(cwd, 'config/c.yaml'), `\uFEFF# The same\r\n${files['c.yaml'].replaceAll('\n', '\r\n')}---\r\n`);
  writeFileSync(join(cwd, 'config/d.yaml'), toYaml(annotated(job('migrate'), { 'towline.dev/hook': 'pre-upgrade' })));

  const [changed, fresh, unknown] = await Promise.all([
    towline(['diff', 'config', '--from', 'HEAD'], { cwd }),
    towline(['diff', 'config', '--from', 'HEAD~1', '--to', 'HEAD'], { cwd }),
    towline(['diff', 'config', '--from', 'absent'], { cwd }),
  ]);
  expect(changed).toMatchObject({ code: 1, stderr: '' });
  expect(changed.stdout.match(/^\w.*|^.  a: .*/gm)).toEqual([
    'change Secret login',
    '-  a: "[redacted]"',
    '+  a: "[redacted]"',
    'create Job migrate (runs at pre-upgrade)',
    'remove ConfigMap gone',
    'config from HEAD to config: 1 to create, 1 to change, 1 to remove, 1 unchanged',
  ]);
  expect(fresh.stdout).toMatch(/Note: HEAD~1 has no config, so all objects are new\n.*: 3 to create\n$/);
  expect(unknown).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('has no commit "absent"') });

  rmSync(join(cwd, 'config'), { recursive: true });
  const [removed, typo] = await Promise.all(
    ['config', 'cnofig'].map((dir) => towline(['diff', dir, '--from', 'HEAD'], { cwd })),
  );
  expect(removed).toMatchObject({ code: 1, stdout: expect.stringMatching(/has no config, so all.*: 3 to remove\n$/s) });
  expect(typo).toMatchObject({ code: 2, stderr: expect.stringContaining('has no cnofig') });
});

test.for([
  ['--help', 0, 'Examples:'],
  ['--colour', 2, 'unknown option'],
  ['a b c', 2, 'too many arguments'],
  ['shop -o yaml', 2, 'text, json, markdown'],
  ['shop --ref a --from b', 2, 'cannot be used with'],
  ['', 2, 'name an App first'],
] as const)('diff %s exits %d', async ([args, code, words]) => {
  const result = await towline(['diff', ...args.split(' ').filter(Boolean)]);
  expect([result.code, code === 0 ? result.stdout : result.stderr]).toEqual([code, expect.stringContaining(words)]);
});

test.for<[string[], Partial<DiffFlags>, string]>([
  [['./config'], {}, 'name an App first'],
  [['shop'], { ref: '' }, '--ref is empty'],
  [['shop', ''], {}, 'an argument is empty'],
  [['shop'], { to: 'main' }, '--to needs --from'],
  [['shop', '.'], { from: 'main' }, 'name only a folder'],
  [['shop', '.'], { filename: ['app.yaml'] }, 'name only a folder'],
  [['shop'], { kubeVersion: 'v1.34.0' }, '--kube-version needs --from'],
])('%j with %j is refused', ([args, flags, words]) => {
  expect(() => operandsOf(args, { output: 'text', ...flags })).toThrow(words);
});

test('text stays text in Markdown and on a terminal', () => {
  const hostile = '`` @all <img src=x> [a](b)\n# title\u001b[2J';
  const report = reportWith(creating(configMap(hostile, { file: '```\n````\n@all\n' }), hostile));
  const markdown = markdownOf(report);
  const outsideCode = markdown.replace(/^(`{3,})diff\n.*?\n\1$/gms, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(outsideCode.replace(/\s+/g, ' ')).toBe(
    '### Towline diff of 1 to create <details><summary>Objects (1)</summary> - **create** : </details> ',
  );
  expect(markdown).toContain('`````diff\n');
  expect(markdown + textOf(report, (_colour, text) => text)).not.toMatch(/[^\P{Cc}\n]|^# title/mu);
});

test('Markdown fits in a comment, and never leaves out a deletion', () => {
  const many = Array.from({ length: 2000 }, (_, index) => creating(configMap(`map-${index}`)));
  const markdown = markdownOf(reportWith(...many, { action: 'prune', object: configMap('last'), pending: true }));
  expect(markdown.length).toBeLessThan(MAX_MARKDOWN_LENGTH);
  expect(markdown).toMatch(/2000 to create, 1 to prune.*\*\*prune\*\* `ConfigMap last`.*2000 of these are left out/s);
});
