import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { generatedChangeOf, type DiffReport, type Earlier } from '../../../src/cli/commands/diff/generated.ts';
import { markdownOf } from '../../../src/cli/commands/diff/markdown.ts';
import { MAX_MARKDOWN_LENGTH } from '../../../src/cli/output/markdown.ts';
import { towline } from '../../support/commands.ts';
import { appOf, configMap, secret, withMetadata } from '../../support/manifests.ts';
import { Forge } from '../../support/servers/forge.ts';
import { commitAll } from '../../support/towline.ts';
import { folderWith } from '../render/rig.ts';

/** Nothing listens there, so a command that asks this host fails. */
const NO_HOST = 'http://127.0.0.1:1/team/fleet.git';
const FOLDERS = { folders: { match: ['apps/*', '!apps/old'], targetPath: 'apps' } };
const CLUSTERS = { clusters: { selector: { matchLabels: { ring: 'one' } }, targetPath: 'apps' } };
const RENDER = ['render', '-f', 'parent.yaml', '--local', '.'];

function filesOf(...valuesFrom: JsonMap[]): Record<string, string> {
  const fetch = [{ git: { url: NO_HOST, subPath: 'root' } }];
  const child = toYaml(appOf('{{ app.name | slug }}', { fetch }));
  return {
    'parent.yaml': toYaml(appOf('fleet', { fetch, valuesFrom })),
    'root/apps.yaml.njk': `{% for app in values.apps %}\n---\n${child}{% endfor %}`,
    ...Object.fromEntries(['db', 'old', 'web'].map((name) => [`apps/${name}/a.yaml`, toYaml(configMap(name))])),
  };
}

function namesIn(manifests: string): string[] {
  return [...manifests.matchAll(/^ {2}name: (.*)$/gm)].map(([, name = '']) => name);
}

describe('render', () => {
  test('prints the objects, and on stderr what was found, as text', async () => {
    const cwd = await folderWith({ ...filesOf(FOLDERS), 'apps/x\x1b[2J\ntowline: \u202ey/a.yaml': '' });
    const { code, stdout, stderr } = await towline(RENDER, { cwd });
    expect(stderr).toBe(
      'towline: values.apps: 3 folders found (apps/*, !apps/old)\n  apps/db\n  apps/web\n  apps/x\\x1b[2J towline: \\u202ey\n',
    );
    expect([code, namesIn(stdout)]).toEqual([0, ['db', 'web', expect.stringMatching(/^x-/)]]);
  });

  test("names a child's mistake, which the API server would refuse", async () => {
    const child = toYaml(appOf('web', { fetch: [{ git: { url: NO_HOST } }], promotion: { soak: 10 } }));
    const cwd = await folderWith({ ...filesOf(FOLDERS), 'root/stage.yaml': child });
    const { stderr } = await towline(RENDER, { cwd });
    expect(stderr.match(/App .* is not valid.*/g)).toEqual([expect.stringMatching(/web \(stage.yaml.*promotion.soak/)]);
  });

  test('picks one of the stages in a file by its name and namespace', async () => {
    const stage = (name: string, namespace: string): string => {
      const fetch = [{ inline: { paths: { 'a.yaml': toYaml(configMap(`${namespace}-${name}`)) } } }];
      return toYaml(withMetadata(appOf(name, { fetch }), { namespace }));
    };
    const cwd = await folderWith({ 'a.yaml': [stage('web', 'a'), stage('web', 'b'), stage('db', 'b')].join('---\n') });
    const render = async (...flags: string[]): Promise<string> => {
      const { stdout, stderr } = await towline(['render', '-f', 'a.yaml', ...flags], { cwd });
      return namesIn(stdout).join() + stderr;
    };
    expect(await render('-n', 'a')).toBe('a-web');
    expect(await render('-n', 'b', '--name', 'db')).toBe('b-db');
    expect(await render('--name', 'web')).toMatch('3 Apps in a.yaml: a/web, b/web');
  });

  test('says what was found before the error of a template', async () => {
    const cwd = await folderWith({ ...filesOf(FOLDERS), 'root/bad.yaml.njk': 'a: {{ values.apps[0].nmae }}' });
    expect((await towline(RENDER, { cwd })).stderr).toMatch(/2 folders found.*\ntowline: render: bad\.yaml\.njk/s);
  });

  test('warns of two different Apps with one name', async () => {
    const twin = toYaml(appOf('web', { fetch: [{ inline: {} }] }));
    const { stderr } = await towline(RENDER, { cwd: await folderWith({ ...filesOf(FOLDERS), 'root/web.yaml': twin }) });
    expect(stderr).toMatch(
      /\ntowline: App.* web is in apps\.yaml\.njk.* and differently in web\.yaml.*DuplicateObject\n$/,
    );
  });

  test('takes clusters from the Secrets in the files, and refuses to take none for an empty list', async () => {
    const cluster = (name: string, ring: string, namespace?: string): string =>
      toYaml(withMetadata(secret(name), { namespace, labels: { 'towline.dev/cluster': '', ring } }));
    const secrets = [cluster('eu', 'one'), cluster('us', 'two'), cluster('far', 'one', 'other'), toYaml(secret('s'))];
    const files = filesOf(CLUSTERS);
    const cwd = await folderWith({
      ...files,
      'parent.yaml': files['parent.yaml']?.replace('metadata:', 'metadata:\n  namespace: fleet') ?? '',
      'secrets.yaml': secrets.join('---\n'),
    });
    const found = await towline([...RENDER, '-f', 'secrets.yaml'], { cwd });
    expect(namesIn(found.stdout), found.stderr).toEqual(['eu']);
    expect(found.stderr).toMatch(/^towline: values.apps: 1 cluster found \(.*ring.*\)\n {2}eu\n$/);
    expect(await towline(RENDER, { cwd })).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/no Secret .* has the label towline.dev\/cluster.*another -f/),
    });
  });

  test('needs no host and no login for what the command line gives', async () => {
    const secretRef = { name: 'absent' };
    const pullRequests = { provider: 'gitea', url: NO_HOST, secretRef, targetPath: 'apps' };
    const imageTag = { url: '127.0.0.1:1/shop', semver: { constraints: '1.x' }, targetPath: 'shop.image' };
    const cwd = await folderWith({
      ...filesOf({ pullRequests }, { imageTag }),
      'root/tag.yaml.njk': toYaml(configMap('v{{ values.shop.image.tag }}')),
      'given.yaml': 'apps: [{name: preview}]',
    });
    const given = [...RENDER, '--values', 'given.yaml', '--set'];
    const { stdout, stderr } = await towline([...given, 'shop.image.tag=2'], { cwd });
    expect(namesIn(stdout), stderr).toEqual(['preview', 'v2']);
    expect(stderr).toMatch(/values.apps comes from the command line.*\n.*values.shop.image comes from/);

    const beside = await towline([...given, 'shop.image.pullPolicy=Always'], { cwd });
    expect(beside).toMatchObject({ code: 1, stderr: expect.stringMatching(/valuesFrom\[1\]\.imageTag.*127\.0\.0\.1/) });
    expect((await towline([...given, 'apps=[]'], { cwd })).stderr).toMatch('apps must be a list');
  });
});

describe('diff', () => {
  test.for(['.', 'copy'])(
    'of two refs names the folders and files behind a change, for a checkout at %s',
    async (dir) => {
      const files = {
        ...filesOf(FOLDERS, { files: { match: ['*.json'], targetPath: 'settings' } }),
        'eu.json': '{"a": 1}',
        'us.json': '{"a": 1}',
      };
      const top = await folderWith(
        Object.fromEntries(Object.entries(files).map(([path, text]) => [join(dir, path), text])),
      );
      await commitAll(top);
      const cwd = join(top, dir);
      renameSync(join(cwd, 'apps/db'), join(cwd, 'apps/```'));
      writeFileSync(join(cwd, 'eu.json'), '{"a": 2}');
      const diff = async (format: string): Promise<string> => {
        const result = await towline(['diff', '-f', 'parent.yaml', '.', '--from', 'HEAD', '-o', format], { cwd });
        expect(result).toMatchObject({ code: 1, stderr: '' });
        return result.stdout;
      };
      expect((JSON.parse(await diff('json')) as DiffReport).generated).toEqual([
        {
          kind: 'folders',
          targetPath: 'apps',
          query: 'apps/*, !apps/old',
          count: 2,
          added: ['apps/```'],
          removed: ['apps/db'],
          changed: [],
        },
        {
          kind: 'files',
          targetPath: 'settings',
          query: '*.json',
          count: 2,
          added: [],
          removed: [],
          changed: ['eu.json'],
        },
      ]);
      if (dir !== '.') return;
      expect(await diff('text')).toMatch(
        /^remove App db\n.*found \(apps.*\)\n- apps\/db\n\+ apps\/```\n\n.*\n~ eu.json\n/ms,
      );
      expect(await diff('markdown')).toContain('(apps/*, !apps/old)`\n\n````diff\n- apps/db\n+ apps/```\n````\n');
    },
  );

  test('of two refs asks for pull requests once, so that one which opens meanwhile is on neither side', async () => {
    const forge = await new Forge('github').start();
    forge.open = [{ number: 1, title: '@everyone `x` \x1b[2J' }];
    const files = filesOf(FOLDERS, { pullRequests: { provider: 'github', url: forge.url, targetPath: 'pulls' } });
    const cwd = await folderWith({
      ...files,
      'root/pulls.yaml.njk': toYaml(configMap('n{{ values.pulls | length }}')),
    });
    await commitAll(cwd);
    forge.intercept = () => {
      if (forge.answers.length > 0) forge.open.push({ number: 2 });
    };
    const result = await towline(['diff', '-f', 'parent.yaml', '.', '--from', 'HEAD'], { cwd });
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('values.pulls: 1 pull request found') });
    expect(forge.answers).toEqual(['200 1']);
    expect((await towline(RENDER, { cwd })).stderr).toMatch(/\n {2}#1 topic\/1: @everyone `x` \[2J\n/);
  });

  test('of two refs says when removals would wait', async () => {
    const more = Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [`apps/more-${name}/README`, '']));
    const cwd = await folderWith({ ...filesOf(FOLDERS), ...more });
    await commitAll(cwd);
    const diff = async (...gone: string[]): Promise<string> => {
      for (const name of gone) rmSync(join(cwd, `apps/more-${name}`), { recursive: true });
      return (await towline(['diff', '-f', 'parent.yaml', '.', '--from', 'HEAD'], { cwd })).stdout;
    };
    expect(await diff('a', 'b', 'c')).toMatch(/more-c\n\nfleet from HEAD to \.: 3 to remove/);
    expect(await diff('d')).toMatch(/^Note: .*4 of 6 child Apps.*pruneLimit.*towline approve/m);
  });

  const now = {
    kind: 'clusters',
    targetPath: 'a',
    field: '',
    digest: '',
    query: '',
    items: ['a', 'b'],
    value: [1, 2],
  } as const;

  test.for<[string, Partial<Earlier> | undefined, unknown[]]>([
    ['nothing', undefined, [undefined, undefined, undefined]],
    ['the first items', { items: ['a'], count: 2 }, [undefined, undefined, undefined]],
    ['all items', { items: ['b', 'c'], count: 2 }, [['a'], ['c'], []]],
    ['the values', { items: ['b', 'a'], value: [2, 0] }, [[], [], ['a']]],
  ])('claims no more than it can tell from %s', ([, before, expected]) => {
    const { added, removed, changed } = generatedChangeOf(
      now,
      before && { kind: 'clusters', targetPath: 'a', items: [], ...before },
    );
    expect([added, removed, changed]).toEqual(expected);
  });

  test('fits 10,000 new folders in a comment', () => {
    const added = Array.from({ length: 10_000 }, (_, index) => `apps/service-${index}`);
    const change = { kind: 'folders', targetPath: 'apps', query: 'apps/*', count: added.length, added };
    const generated = Array.from({ length: 32 }, () => change);
    const text = markdownOf({ title: '', changed: true, summary: {}, objects: [], notes: [], generated });
    expect(text.length).toBeLessThan(MAX_MARKDOWN_LENGTH);
    expect(text).toMatch(/\+ apps\/service-0\n.* and 99\d\d more\n/s);
  });
});
