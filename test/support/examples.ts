import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { packagePath } from '../../src/host/package.ts';
import type { GitRepository } from './git-repository.ts';

/** Commits a folder of this repository to a copy. `read` gives a file of the checkout with the URL of that copy. */
export async function copyExample(
  folder: string,
  repository: GitRepository,
): Promise<{ read: (file: string) => string; revision: string }> {
  const read = (file: string): string =>
    readFileSync(packagePath(file), 'utf8').replaceAll('https://git.example.com/towline.git', repository.url);
  const files = readdirSync(packagePath(folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(packagePath(''), join(parentPath, name)));
  return { read, revision: await repository.commit(Object.fromEntries(files.map((file) => [file, read(file)]))) };
}
