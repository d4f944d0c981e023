import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../../src/host/package.ts';
import type { Environment } from '../../../src/host/subprocess.ts';
import { run } from '../run.ts';

/** When the first process of a PID namespace ends, the kernel ends all others, and the mounts and interfaces go too. */
const UNSHARE = ['--net', '--mount', '--pid', '--uts', '--ipc', '--mount-proc', '--kill-child'];

/**
 * Removes the cgroups that it is given, once stdin closes, which the kernel sees to however this process dies. A cgroup
 * is busy until its last process has ended.
 */
const REMOVE_CGROUPS = `
trap '' HUP INT TERM
read -r _
for cgroup in "$@"; do
  tries=300
  while [ -d "$cgroup" ] && ! find "$cgroup" -depth -type d -exec rmdir {} + 2>/dev/null; do
    [ $((tries -= 1)) -gt 0 ] || { echo "cannot remove the cgroup $cgroup" >&2; status=1; break; }
    sleep 0.1
  done
done
exit \${status:-0}
`;

interface Hierarchy {
  mountPoint: string;
  /** The folder below which this run makes its cgroup. */
  parent: string;
  isWritable: boolean;
}

/** Under cgroup v1 the run stays within the limits of its caller. Under v2 a cgroup with processes can have no such child. */
function cgroupHierarchies(): Hierarchy[] {
  const rows = (file: string, separator: string): string[][] =>
    readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => line.split(separator));
  const own = rows('/proc/self/cgroup', ':');
  return rows('/proc/self/mountinfo', ' ').flatMap((fields) => {
    const [, , , root = '', mountPoint = '', flags = ''] = fields;
    const [type = '', , options = ''] = fields.slice(-3);
    if (!/^cgroup2?$/.test(type) || !mountPoint.startsWith('/sys/fs/cgroup')) return [];
    const isMounted = ([, controllers = '']: string[]): boolean =>
      controllers.split(',').every((name) => options.split(',').includes(name));
    const path = own.find(isMounted)?.[2] ?? root;
    return { mountPoint, parent: join(mountPoint, path.slice(root.length)), isWritable: flags.startsWith('rw') };
  });
}

/** Why this machine does not allow a node in namespaces of its own. Undefined if it does. */
export async function whyNotIsolated(): Promise<string | undefined> {
  if (process.platform !== 'linux') return `they need Linux, and this is ${process.platform}.`;
  if (process.getuid?.() !== 0) return 'they need root, for namespaces and containers.';
  const { code, stderr } = await run('unshare', [...UNSHARE, '--cgroup', 'true']);
  if (code !== 0) return `this machine refuses new namespaces (${stderr.trim()}).`;
  if (!cgroupHierarchies().some(({ isWritable }) => isWritable)) return 'this machine refuses new cgroups.';
  return undefined;
}

/** Runs a command in the namespaces that `isolate.sh` furnishes, which do not outlive this process. Gives its exit code. */
export async function runIsolated(command: readonly string[], env: Environment): Promise<number> {
  const name = `towline-node-${randomBytes(6).toString('hex')}`;
  const cgroups = cgroupHierarchies().map(({ mountPoint, parent }) => ({ mountPoint, path: join(parent, name) }));
  const cleaner = spawn('/bin/sh', ['-c', REMOVE_CGROUPS, 'towline-cleanup', ...cgroups.map(({ path }) => path)], {
    stdio: ['pipe', 'ignore', 'inherit'],
    detached: true,
  });
  const cleaned = once(cleaner, 'exit');
  const isolate = ['/bin/sh', packagePath('test/support/node/isolate.sh'), ...command];
  const child = spawn('setpriv', ['--pdeathsig', 'KILL', 'unshare', ...UNSHARE, ...isolate], {
    stdio: ['ignore', 'inherit', 'inherit'],
    env: { ...env, CGROUPS: cgroups.map(({ mountPoint, path }) => `${mountPoint} ${path}`).join('\n') },
  });
  const [code] = (await once(child, 'exit').finally(() => cleaner.stdin.end())) as [number | null];
  const [cleanerCode] = (await cleaned) as [number | null];
  return (code ?? 1) || (cleanerCode ?? 1);
}
