import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { APP_API_VERSION } from '../../src/api/app.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import type { CheckReport } from '../../src/cli/commands/check/report.ts';
import { packagePath } from '../../src/host/package.ts';
import { Scratch } from '../../src/host/scratch.ts';
import { isolatedEnvironment, runGit } from '../../src/sandbox/git.ts';
import { account, binding, manifest, namespace, role, withMetadata } from '../../test/support/manifests.ts';
import { outputOf } from '../../test/support/run.ts';
import type { Options } from '../options.ts';
import { slowest, under, type Figure } from '../report.ts';
import { secondsOf } from '../rig/timing.ts';
import { folderOf, foldersOf, namesOf } from '../workload.ts';

const REPOSITORY = 'http://127.0.0.1:1/fleet.git';
const DEPLOYER = { namespace: 'fleet', name: 'deployer' };
const RUNS = 3;

/** `towline check --base` as a new process, in a checkout with one root App, its children, and an edit to one of them. */
export async function check({ checkApps }: Options): Promise<Figure[]> {
  const scratch = new Scratch('bench-check');
  try {
    const folders = namesOf(checkApps).map((name) => `apps/${name}`);
    await writeAll(scratch, { ...appsOf(folders), ...foldersOf(folders) });
    for (const args of [['init'], ['add', '--all'], ['commit', '--message', 'Add the fleet']])
      await runGit(args, scratch.dir, isolatedEnvironment(process.env));
    await writeAll(scratch, folderOf(folders.at(-1) ?? '', { version: 'v1' }));

    const timesOf = async (...flags: string[]): Promise<number[]> => {
      const times: number[] = [];
      while (times.length < RUNS) times.push(await secondsOf(() => runCheck(scratch.dir, flags, checkApps)));
      return times;
    };
    return [
      under(5, slowest(`a change to one of ${checkApps} Apps`, await timesOf())),
      under(30, slowest('the same with --sandbox', await timesOf('--sandbox'))),
    ];
  } finally {
    await scratch.remove();
  }
}

/** Throws unless all was checked and the one change was found, so that no figure is that of a short cut. */
async function runCheck(dir: string, flags: readonly string[], children: number): Promise<void> {
  const args = [packagePath('dist/cli/main.js'), 'check', dir, '--repo', REPOSITORY, '--base', 'HEAD', '-o', 'json'];
  const { apps, findings, changes } = JSON.parse(await outputOf(process.execPath, [...args, ...flags])) as CheckReport;
  if (apps.length !== children + 1 || findings.length > 0 || changes?.apps.length !== 1)
    throw new Error(`check gave ${JSON.stringify({ apps: apps.length, findings, changes })}`);
}

function appsOf(folders: readonly string[]): Record<string, string> {
  const appAt = (subPath: string): KubeObject =>
    manifest(APP_API_VERSION, 'App', subPath.replace('apps/', ''), {
      spec: { serviceAccountName: DEPLOYER.name, fetch: [{ git: { url: REPOSITORY, subPath } }] },
    });
  const byHand = [
    account(DEPLOYER.name),
    role('apps', [{ apiGroups: ['towline.dev'], resources: ['apps'], verbs: ['*'] }]),
    binding('apps', 'Role/apps', DEPLOYER),
    binding('edit', 'ClusterRole/edit', DEPLOYER),
    appAt('root'),
  ].map((object) => withMetadata(object, { namespace: DEPLOYER.namespace }));
  return {
    'root.yaml': [namespace(DEPLOYER.namespace), ...byHand].map((object) => toYaml(object)).join('---\n'),
    ...Object.fromEntries(folders.map((folder) => [`${folder.replace('apps', 'root')}.yaml`, toYaml(appAt(folder))])),
  };
}

async function writeAll(scratch: Scratch, files: Readonly<Record<string, string>>): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(scratch.path(path)), { recursive: true });
    await writeFile(scratch.path(path), text);
  }
}
