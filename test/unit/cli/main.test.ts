import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { appNameFrom } from '../../../src/api/app.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { installManifests } from '../../../src/host/manifests.ts';
import { VERSION } from '../../../src/host/package.ts';
import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { shellWord } from '../../../src/host/suggest.ts';
import { agentEnvironment } from '../../../src/sandbox/dev-sandbox.ts';
import { towline } from '../../support/commands.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { outputOf, start, type RunResult } from '../../support/run.ts';
import { commitAll, MAIN } from '../../support/towline.ts';

const refusal = (words: string | RegExp): object => ({ code: 1, stdout: '', stderr: expect.stringMatching(words) });

test('--version prints the version alone', async () => {
  expect(await towline(['--version'])).toEqual({ code: 0, stdout: `${VERSION}\n`, stderr: '' });
});

test.for([[[]], [['dev']], [['install']]])('towline %j --help has examples', async ([command = []]) => {
  const { code, stdout } = await towline([...command, '--help']);
  expect(code).toBe(0);
  expect(stdout).toContain(`Examples:\n  ${['towline', ...command].join(' ')}`);
});

test('a mistyped command gets a suggestion', async () => {
  expect(await towline(['instal'])).toMatchObject(refusal('Did you mean install'));
});

describe('towline install', () => {
  const image = 'registry.example.com:5000/towline@sha256:0123';

  test('prints YAML or JSON with no cluster', async () => {
    const items = installManifests({ image });
    const yaml = await towline(['install', '--dry-run', '--image', image]);
    expect(yaml.stdout).toContain(`image: ${image}\n`);
    expect(parseYamlDocuments(yaml.stdout, 'stdout').map(({ value }) => value)).toEqual(items);
    const json = await towline(['install', '-o', 'json', '--image', image]);
    expect(JSON.parse(json.stdout)).toEqual({ apiVersion: 'v1', kind: 'List', items });
  });

  test('-n moves everything, and sets no policy on a namespace that others may use', async () => {
    const { stdout } = await towline(['install', '--dry-run', '-n', 'platform']);
    expect(stdout).toContain('namespace: platform');
    expect(stdout).not.toMatch(/towline-system|pod-security/);
  });

  test('exits quietly when stdout is closed', async () => {
    const { child, done } = start(process.execPath, [MAIN, 'install', '--dry-run']);
    child.stdout?.destroy();
    expect(await done).toMatchObject({ code: 0, stderr: '' });
  });

  test.for([
    [['--image', ''], 'REGISTRY/NAME:TAG'],
    [['--image', 'registry.example.com/towline:'], 'REGISTRY/NAME:TAG'],
    [['-n', 'My Team'], 'lower-case'],
    [['-o', 'xml'], 'yaml, json'],
    [[], 'there is no kubeconfig at'],
  ] as const)('refuses %j', async ([args, words]) => {
    expect(await towline(['install', ...args])).toMatchObject(refusal(words));
  });
});

describe('towline dev', () => {
  /** On a machine that has only the named programs. */
  function dev(args: string[], programs = ['git']): Promise<RunResult> {
    const home = temporaryFolder();
    for (const name of programs) symlinkSync(findProgram(name, pathFolders(process.env)) ?? name, join(home, name));
    const env = { PATH: home, HOME: home, XDG_CACHE_HOME: home, KUBEBUILDER_ASSETS: undefined };
    return towline(['dev', ...args], { env });
  }

  test('refuses a folder with no commits before it looks for a control plane', async () => {
    const dir = temporaryFolder();
    expect(await dev([join(dir, 'absent')])).toMatchObject(refusal('absent is not a folder'));
    expect(await dev([dir])).toMatchObject(refusal('run git init in'));
    writeFileSync(join(dir, 'README.md'), '');
    await commitAll(dir);
    mkdirSync(join(dir, 'new'));
    expect(await dev([join(dir, 'new')])).toMatchObject(refusal('new is committed yet'));
    expect(await dev([dir, '--tour'])).toMatchObject(refusal('Leave out --tour or the folder'));
  });

  test('names the programs that are missing', async () => {
    expect(await dev([], [])).toMatchObject(refusal('needs git on PATH'));
    expect(await dev([])).toMatchObject(refusal(/KUBEBUILDER_ASSETS.*micromamba.*Docker/s));
  });

  test.for([
    ['config', 'config'],
    ['My Shop_v2.', 'my-shop-v2'],
    ['2048', 'app-2048'],
    ['日本語', 'app'],
    [`${'a'.repeat(39)}-b`, 'a'.repeat(39)],
  ] as const)('names the App of %s %s', ([folder, name]) => {
    expect(appNameFrom(folder)).toBe(name);
  });

  test("gives the agent the user's proxy except for loopback, and not the user's cluster", () => {
    const direct = '127.0.0.1,.corp';
    expect(agentEnvironment({ HTTPS_PROXY: 'http://proxy.corp', NO_PROXY: '.corp', KUBECONFIG: 'mine' })).toEqual({
      HTTPS_PROXY: 'http://proxy.corp',
      NO_PROXY: direct,
      no_proxy: direct,
    });
  });

  test.for(['/tmp/plain', "it's a $HOME `id` \\ *", ''])(
    'prints the path %j so that a shell reads it',
    async (path) => {
      expect(await outputOf('/bin/sh', ['-c', `printf '[%s]' ${shellWord(path)}`])).toBe(`[${path}]`);
    },
  );
});
