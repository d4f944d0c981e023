import { mkdir, readFile, realpath, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { canonicalJson, valueAt, type JsonMap } from '../../src/api/json.ts';
import { packagePath } from '../../src/host/package.ts';
import { NPM_ENVIRONMENT } from './checkout.ts';
import { temporaryFolder } from './processes.ts';
import { outputOf } from './run.ts';

/** The commits that were released. An upgrade from each of them is tested. */
export const RELEASED_COMMITS = ['cf17923'];

/** Builds a commit from this checkout's history, in a folder that goes with the test. Gives the path of its CLI. */
export async function buildCommit(commit: string): Promise<string> {
  const folder = temporaryFolder();
  const [archive, root] = [join(folder, 'source.tar'), join(folder, 'towline')];
  await outputOf('git', ['archive', '--output', archive, commit], { cwd: packagePath('') });
  await mkdir(root);
  await outputOf('tar', ['-xf', archive, '-C', root]);
  const npm = (...args: string[]): Promise<string> => outputOf('npm', args, { cwd: root, env: NPM_ENVIRONMENT });
  if (await checkoutHasPackagesOf(root)) {
    await symlink(await realpath(packagePath('node_modules')), join(root, 'node_modules'));
  } else {
    await npm('ci', '--include=dev', '--ignore-scripts');
  }
  await npm('run', 'build');
  return join(root, 'dist/cli/main.js');
}

async function checkoutHasPackagesOf(root: string): Promise<boolean> {
  const [wanted, installed] = await Promise.all([lockedPackages(root), lockedPackages(packagePath(''))]);
  // The entry without a path is the project itself.
  return Object.keys(wanted).every(
    (path) => path === '' || canonicalJson(wanted[path]) === canonicalJson(installed[path]),
  );
}

async function lockedPackages(root: string): Promise<JsonMap> {
  return valueAt(JSON.parse(await readFile(join(root, 'package-lock.json'), 'utf8')), 'packages') as JsonMap;
}
