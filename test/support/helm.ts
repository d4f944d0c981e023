import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { kubeconfigOf, type ClusterAccess } from '../../src/sandbox/control-plane/access.ts';
import { cluster } from './cluster.ts';
import { temporaryFolder } from './processes.ts';
import { run, type RunResult } from './run.ts';

/** Runs helm against the shared cluster as an admin, in a new folder that holds `files`. */
export async function helm(
  namespace: string,
  args: readonly string[],
  files: Readonly<Record<string, string>> = {},
  access: ClusterAccess = cluster.access,
  program = 'helm',
): Promise<RunResult> {
  const [cwd, home] = [temporaryFolder(), temporaryFolder()];
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(cwd, path)), { recursive: true });
    await writeFile(join(cwd, path), text);
  }
  const KUBECONFIG = join(home, 'kubeconfig');
  await writeFile(KUBECONFIG, kubeconfigOf(access));
  const folders = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home, KUBECACHEDIR: home };
  return run(program, [...args, '--namespace', namespace], { cwd, env: { ...folders, KUBECONFIG } });
}
