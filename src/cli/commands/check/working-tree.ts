// Where a working tree differs from what a commit of it would hold.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { FileTree } from '../../../api/files.ts';
import { workingTree } from '../../../fetch/folder.ts';
import { submoduleNode } from '../../../fetch/tree/nodes.ts';
import { askGit, type Checkout } from '../../local/checkout.ts';
import type { CheckedApp } from './apps.ts';
import type { Finding } from './report.ts';
import { pathsAbove } from './walk/deployers.ts';
import type { Visitor } from './walk/visit.ts';

/** The working tree without the files of submodules, and with the line ends that git would commit. */
export async function asCommitted(checkout: Checkout): Promise<Required<FileTree>> {
  const { top } = checkout;
  const entries = existsSync(join(top, '.gitmodules')) ? await linesOf(top, 'ls-files', '-z', '--stage') : [];
  const submodules = entries.flatMap((line) => {
    const [, commit = '', path] = /^160000 (\w+) \d\t(.+)/s.exec(line) ?? [];
    return path === undefined ? [] : [[path, submoduleNode(commit)] as const];
  });
  const tree = submodules.length > 0 ? await workingTree(top, new Map(submodules)) : checkout.tree;
  let converted: Promise<Set<string>> | undefined;
  return {
    kindOf: (path) => tree.kindOf(path),
    list: (path) => tree.list(path),
    digest: (path) => tree.digest(path),
    entries: (path) => (tree as Required<FileTree>).entries(path),
    read: async (path) => {
      const bytes = await tree.read(path);
      const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      if (!buffer.includes('\r\n') || !(await (converted ??= convertedFilesIn(top))).has(path)) return bytes;
      return Buffer.from(buffer.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
    },
  };
}

async function convertedFilesIn(top: string): Promise<Set<string>> {
  const [setting = ''] = await linesOf(top, 'config', '-z', '--get', 'core.autocrlf');
  const attributes = /^(true|input|yes|on|1)$/i.test(setting) ? '(?!-text)' : 'text';
  const pattern = new RegExp(`^i/lf +w/(?:crlf|mixed) +attr/${attributes}[^\t]*\t(.+)`, 's');
  return new Set((await linesOf(top, 'ls-files', '-z', '--eol')).flatMap((line) => pattern.exec(line)?.[1] ?? []));
}

/** Throws if a sparse checkout lacks a file of one of the Apps, since that file would count as deleted. */
export async function sparseCheckout(
  { top }: Checkout,
  apps: readonly CheckedApp[],
  visitor: Visitor,
): Promise<Finding[]> {
  if ((await linesOf(top, 'config', '-z', '--bool', '--get', 'core.sparseCheckout'))[0] !== 'true') return [];
  const missing = (await linesOf(top, 'ls-files', '-z', '-t')).flatMap((line) => /^S (.+)/s.exec(line)?.[1] ?? []);
  const used = new Set(
    apps.flatMap(({ file = [], manifest, render }) =>
      [file, visitor.foldersOf(manifest), [...(render?.reads.files ?? [])]].flat(),
    ),
  );
  const needed = missing.find((file) => pathsAbove(file).some((path) => used.has(path)));
  if (needed !== undefined)
    throw new Error(`this sparse checkout lacks ${needed}, which an App needs. Add it with git sparse-checkout add`);
  const message = `this sparse checkout lacks ${missing.length} files, which are not searched for Apps`;
  return missing.length === 0 ? [] : [{ level: 'notChecked', reason: 'SparseCheckout', message }];
}

async function linesOf(top: string, ...args: string[]): Promise<string[]> {
  const output = existsSync(join(top, '.git')) ? await askGit(top, '-c', 'core.fsmonitor=', ...args) : undefined;
  return output?.split('\0') ?? [];
}
