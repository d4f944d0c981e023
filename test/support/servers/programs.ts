import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { condaFolder } from '../../../src/sandbox/tool-cache.ts';

/** `tools-setup.ts` sees to Debian's, before any test. */
const CONDA_PACKAGES = {
  helm: 'kubernetes-helm',
  crane: 'crane',
  cosign: 'cosign',
  flux: 'flux=2.8.8',
  gitea: 'gitea',
  prometheus: 'prometheus=2.34.0',
  sshd: 'openssh',
  'ssh-keygen': 'openssh',
  gpg: 'gnupg',
  zip: 'zip',
  actionlint: 'actionlint',
  shellcheck: 'shellcheck',
  'docker-registry': undefined,
  chromium: undefined,
};
type Name = keyof typeof CONDA_PACKAGES;

const found = new Map<Name, Promise<string>>();

/** The path of a program, from PATH or else conda-forge. A test that cannot have it fails. */
export function program(name: Name): Promise<string> {
  const path = found.get(name) ?? obtain(name);
  found.set(name, path);
  return path;
}

export function installedProgram(name: Name): string | undefined {
  return findProgram(name, [...pathFolders(process.env), '/usr/sbin']);
}

async function obtain(name: Name): Promise<string> {
  const conda = CONDA_PACKAGES[name];
  const install = async (): Promise<string | undefined> => {
    const set = conda && { title: conda, name: `test-${conda.replace('=', '-')}`, packages: [conda], programs: [name] };
    const folder = set && (await condaFolder(set, { env: process.env, progress: console.error }));
    return folder && findProgram(name, [folder]);
  };
  const path = installedProgram(name) ?? (await install());
  if (path) return path;
  const remedy = conda === undefined ? `Debian's package is ${name}` : 'with micromamba the tests fetch it themselves';
  throw new Error(`This test needs ${name} on PATH: ${remedy}.`);
}
