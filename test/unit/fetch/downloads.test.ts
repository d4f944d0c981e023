import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../../src/fetch/limits.ts';
import { runGit } from '../../../src/sandbox/git.ts';
import { failureOf, serveFiles, startRig, textOf } from './rig.ts';

test('a repacked repository, with long chains of deltas, arrives intact', async () => {
  const common = randomBytes(2000).toString('hex');
  const files = Object.fromEntries(Array.from({ length: 1200 }, (_, n) => [`${n % 7}/${n}.yaml`, `${common}${n}`]));
  const { server, repository, url } = await serveFiles(files);
  await repository.git('repack', '-adf');
  const { tree } = await (await startRig()).git({ url });
  const read = await Promise.all((await tree.list('')).map(async (path) => [path, await textOf(tree, path)]));
  expect(Object.fromEntries(read)).toEqual(files);
  expect(server.requests.at(-1)?.bytesSent).toBeLessThan(200_000);
});

test('large files arrive intact, and serve as the base of later changes', async () => {
  const [one, two] = [randomBytes(2 ** 20 + 1), randomBytes(3 * 2 ** 20)];
  const { server, repository, url } = await serveFiles({ one, two });
  const rig = await startRig();
  await rig.git({ url });
  const changed = Buffer.concat([two, Buffer.from('!')]);
  await repository.commit({ two: changed });
  const { tree } = await rig.git({ url });
  expect([one.equals(await tree.read('one')), changed.equals(await tree.read('two'))]).toEqual([true, true]);
  expect(rig.count('download')).toBe(2);
  expect(server.requests.at(-1)?.bytesSent).toBeLessThan(2000);
});

test.each([true, false])('a file over the limit harms only its readers (host filters: %s)', async (filters) => {
  const large = Buffer.alloc(DEFAULT_LIMITS.fileBytes + 1, 'large');
  const { repository, url } = await serveFiles({ large, small: 'small' });
  await repository.git('config', 'uploadpack.allowFilter', String(filters));
  const rig = await startRig();
  const { tree } = await rig.git({ url });
  expect(await textOf(tree, 'small')).toBe('small');
  for (let round = 0; round < 3; round++) {
    expect(await failureOf(tree.read('large'))).toMatchObject({ reason: 'LimitExceeded', where: 'large' });
  }
  expect(rig.count('download')).toBeLessThanOrEqual(2);

  await repository.commit({ large: large.subarray(0, 2 ** 20) });
  expect(await (await rig.git({ url })).tree.read('large')).toHaveLength(2 ** 20);
});

test.each([
  [{ refsBytes: 20 }, 'sent more than the limit of 20 bytes'],
  [{ downloadBytes: 10_000 }, 'sent more than the limit of 10000 bytes'],
  [{ unpackedBytes: 2 ** 20 }, 'limit of 1 MiB once unpacked'],
  [{ objects: 3 }, 'limit of 3 objects'],
])('%j refuses a larger commit, and does not download it again', async (limits, words) => {
  const { server, url } = await serveFiles({ random: randomBytes(20_000), zeros: Buffer.alloc(2 ** 21) });
  const rig = await startRig({ limits });
  for (let round = 0; round < 2; round++) {
    const failure = await failureOf(rig.git({ url }));
    expect(failure).toMatchObject({ reason: 'LimitExceeded', cause: expect.stringContaining(words) });
  }
  expect(server.requests.filter(({ download }) => download).length).toBeLessThanOrEqual(1);
  expect(await rig.cachedFiles()).toEqual([]);
});

test('a submodule fails the folder that holds it, since its objects would be missing', async () => {
  const { repository, url, commit } = await serveFiles({ 'app/a.yaml': '' });
  const script = `commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\nfrom ${commit}\nM 160000 ${commit} vendor/lib\n`;
  await runGit(['fast-import'], repository.dir, { PATH: process.env.PATH }, Buffer.from(script));
  const { tree } = await (await startRig()).git({ url });
  expect(await tree.list('app')).toEqual(['a.yaml']);
  expect((await failureOf(tree.list(''))).message).toContain('vendor/lib: this is a submodule');
});

test('a Git LFS pointer in place of a manifest is reported as such, and one for a picture does no harm', async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 12\n`;
  const { url } = await serveFiles({ 'crds.yaml': pointer, 'logo.png': pointer, 'b.yaml': `# ${pointer}` });
  const { tree } = await (await startRig()).git({ url });
  expect(await failureOf(tree.read('crds.yaml'))).toMatchObject({ reason: 'LfsPointer', where: 'crds.yaml' });
  for (const path of ['logo.png', 'b.yaml']) expect(Buffer.from(await tree.read(path)).toString()).toContain(pointer);
});

test('a folder named ".." in a commit is refused', async () => {
  const { repository, url, commit } = await serveFiles();
  const entry = Buffer.from(`040000 tree ${await repository.git('rev-parse', `${commit}^{tree}`)}\t..\n`);
  const top = await runGit(['mktree'], repository.dir, { PATH: process.env.PATH }, entry);
  await repository.git('update-ref', 'refs/heads/main', await repository.git('commit-tree', '-m', 'Up', top));
  const { tree } = await (await startRig()).git({ url });
  expect((await failureOf(tree.list(''))).reason).toBe('InvalidRepository');
});

test('a SHA-256 repository is reported as unsupported', async () => {
  const { server, repository } = await serveFiles();
  await repository.git('init', '--bare', '--object-format=sha256', '../modern');
  const { url } = await server.serveExisting('modern', `${repository.dir}/../modern`);
  expect((await failureOf((await startRig()).git({ url }))).reason).toBe('UnsupportedRepository');
});
