import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { cachePath, installInto } from '../../../src/sandbox/tool-cache.ts';
import { outputOf } from '../run.ts';
import { installedProgram } from './programs.ts';

/** Needs no right to install a package. It is given the folder for downloads, the target, and the packages. */
const UNPACK = `mkdir -p "$1/lists/partial"; cd "$1"
apt="apt-get -qq -o Dir::State::Lists=$1/lists -o Dir::Cache=$1"
target=$2; shift 2
$apt update; $apt download "$@"
for package in ./*.deb; do dpkg-deb --extract "$package" "$target"; done`;

/** Unpacking will not do for these: run as root, sshd needs the package's account, and Chromium needs its libraries. */
const INSTALLED = [
  ['sshd', 'openssh-server'],
  ['chromium', 'chromium'],
] as const;

/** Gets what conda-forge cannot give, where apt is at hand. Resolves with a folder to add to PATH, if there is one. */
export async function obtainDebianPrograms(): Promise<string | undefined> {
  const { env } = process;
  if (findProgram('apt-get', pathFolders(env)) === undefined) return undefined;
  const missing = INSTALLED.flatMap(([name, packages]) => (installedProgram(name) === undefined ? packages : []));
  if (process.getuid?.() === 0 && missing.length > 0) {
    console.error(`Installing ${missing.join(', ')} with apt-get. This happens once.`);
    const install = 'apt-get update -qq && apt-get install -qq --no-install-recommends "$@"';
    await outputOf('sh', ['-c', install, 'sh', ...missing], { env: { DEBIAN_FRONTEND: 'noninteractive' } });
  }
  if (installedProgram('docker-registry') !== undefined) return undefined;
  return join(await unpackedPackages(['docker-registry']), 'usr/bin');
}

/** A folder in the cache with the files of these packages. Nothing is installed, so no service starts. */
export async function unpackedPackages(packages: readonly string[]): Promise<string> {
  const { env } = process;
  const target = cachePath(`${packages.join('-')}-${process.arch}`, env);
  if (!existsSync(target)) {
    console.error(`Unpacking Debian's ${packages.join(', ')} into ${target}. This happens once.`);
    const plan = (prefix: string, downloads: string): { args: string[] } => ({
      args: ['-ec', UNPACK, 'sh', downloads, prefix, ...packages],
    });
    await installInto(target, { command: '/bin/sh', plan }, { env, progress: console.error });
  }
  return target;
}
