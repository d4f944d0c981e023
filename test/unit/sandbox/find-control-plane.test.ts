import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findControlPlane, type ControlPlanePrograms } from '../../../src/sandbox/control-plane/find.ts';
import { eventually } from '../../support/eventually.ts';
import { temporaryFolder } from '../../support/processes.ts';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'];

/** A fake conda, since a real download would take longer than all other tests. `$4` is the prefix. */
const INSTALL = `
echo "$@" >> "$HOME/calls"
mkdir -p "$4/bin"
for name in ${PROGRAMS.join(' ')}; do touch "$4/bin/$name"; chmod +x "$4/bin/$name"; done
while [ -e "$HOME/wait" ]; do sleep 0.05; done`;

function folderWith(names: readonly string[], script = ''): string {
  const dir = temporaryFolder();
  for (const name of names)
    writeFileSync(join(dir, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
  return dir;
}

function machine(...path: string[]): {
  home: string;
  said: string[];
  cached: () => string[];
  calls: () => string[];
  find: (env?: Record<string, string>, signal?: AbortSignal) => Promise<ControlPlanePrograms>;
} {
  const home = temporaryFolder();
  const said: string[] = [];
  return {
    home,
    said,
    cached: () => readdirSync(join(home, '.cache', 'towline')),
    calls: () => readFileSync(join(home, 'calls'), 'utf8').trim().split('\n'),
    find: (env, signal) =>
      findControlPlane({
        env: { HOME: home, PATH: path.join(delimiter), ...env },
        progress: (line) => said.push(line),
        signal,
      }),
  };
}

test('KUBEBUILDER_ASSETS wins over PATH, and kubectl comes from beside the API server', async () => {
  const [onPath, assets] = [folderWith(PROGRAMS), folderWith(PROGRAMS)];
  const { find } = machine(folderWith(['kubectl']), onPath);
  expect(await find()).toMatchObject({ etcd: join(onPath, 'etcd'), kubectl: join(onPath, 'kubectl') });
  expect(await find({ KUBEBUILDER_ASSETS: assets })).toMatchObject({ apiServer: join(assets, 'kube-apiserver') });
});

test("envtest's assets, which lack the controller manager, are skipped with a message", async () => {
  const onPath = folderWith(PROGRAMS);
  const { find, said } = machine(onPath);
  const found = await find({ KUBEBUILDER_ASSETS: folderWith(['etcd', 'kube-apiserver', 'kubectl']) });
  expect(found).toMatchObject({ apiServer: join(onPath, 'kube-apiserver') });
  expect(said).toEqual([expect.stringContaining('does not hold all of')]);
});

test.for(['micromamba', 'mamba', 'conda'])('%s installs pinned versions from conda-forge, once', async (name) => {
  const { find, calls, said } = machine(folderWith([name], INSTALL));
  const found = await find();
  expect(existsSync(found.kubectl)).toBe(true);
  expect(await find({ PATH: '' })).toEqual(found);
  expect(calls()).toEqual([
    expect.stringMatching(/--override-channels --channel conda-forge kubernetes-server=1\.34\.3 .* etcd=3\.4\.16$/),
  ]);
  expect(said).toEqual([expect.stringContaining('Installing Kubernetes 1.34.3 from conda-forge')]);
});

test('two installs at once leave one copy', async () => {
  const { find, home, calls, cached } = machine(folderWith(['conda'], INSTALL));
  writeFileSync(join(home, 'wait'), '');
  const both = Promise.all([find(), find()]);
  await eventually(() => calls().length === 2);
  rmSync(join(home, 'wait'));
  const [first, second] = await both;
  expect(first).toEqual(second);
  expect(cached()).toHaveLength(1);
});

test('an interrupted install leaves nothing, and a damaged one is replaced', async () => {
  const { find, home, calls, cached } = machine(folderWith(['conda'], INSTALL));
  writeFileSync(join(home, 'wait'), '');
  const interrupt = new AbortController();
  const cut = find({}, interrupt.signal);
  await eventually(() => calls().length === 1);
  interrupt.abort(new Error('interrupted'));
  await expect(cut).rejects.toThrow('interrupted');
  expect(cached()).toEqual([]);

  rmSync(join(home, 'wait'));
  const { kubectl } = await find();
  rmSync(dirname(kubectl), { recursive: true });
  mkdirSync(dirname(kubectl));
  expect(existsSync((await find()).kubectl)).toBe(true);
});

test('with no way that works, one message lists the options and what failed', async () => {
  await expect(machine().find()).rejects.toThrow(/KUBEBUILDER_ASSETS.*\n.*micromamba, mamba or conda.*\n.*Docker/);
  const { find, cached } = machine(folderWith(['conda', 'docker', 'kubectl'], 'echo no network; exit 1'));
  await expect(find()).rejects.toThrow(
    /conda exited with code 1. Its log ends:\nno network\n\nDocker is installed, but/,
  );
  expect(cached()).toEqual([]);
});
