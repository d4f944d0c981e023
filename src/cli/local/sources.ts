import { existsSync } from 'node:fs';
import { mkdtemp, realpath, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, posix, relative, resolve, sep } from 'node:path';
import type { FetchedSource } from '../../api/files.ts';
import type { References } from '../../api/references.ts';
import type { SourceSpec } from '../../api/spec/sources.ts';
import { folderTree } from '../../fetch/folder.ts';
import type { SourceHub } from '../../fetch/hub.ts';
import { cleanPath, mountsOf } from '../../fetch/paths.ts';
import { proxyFromEnvironment } from './proxy.ts';
import { cannotRead } from './read-input.ts';

/** Fetches as the agent does, with a cache that lasts for one command. */
export class Downloader {
  private opened: Promise<{ hub: SourceHub; cacheDir: string }> | undefined;

  constructor(
    private readonly references: References,
    private readonly signal: AbortSignal,
  ) {}

  readonly fetch = async (source: SourceSpec, where: string): Promise<FetchedSource> => {
    const { hub } = await (this.opened ??= openHub());
    return hub.fetchOne({ source, where, references: this.references, signal: this.signal });
  };

  async close(): Promise<void> {
    if (this.opened === undefined) return;
    const { hub, cacheDir } = await this.opened;
    await hub.close().finally(() => rm(cacheDir, { recursive: true, force: true }));
  }
}

async function openHub(): Promise<{ hub: SourceHub; cacheDir: string }> {
  const { SourceHub } = await import('../../fetch/hub.ts');
  const cacheDir = await mkdtemp(join(tmpdir(), 'towline-render-'));
  return { hub: new SourceHub({ cacheDir, proxy: proxyFromEnvironment() }), cacheDir };
}

/** A folder or a file. As for the agent, links and `../base` may lead anywhere within its repository. */
export async function folderSource(dir: string): Promise<FetchedSource & { top: string }> {
  const path = await realpath(dir).catch((error: unknown) => cannotRead(dir, error));
  const folder = (await stat(path)).isDirectory() ? path : dirname(path);
  const top = repositoryOf(folder) ?? folder;
  return { revision: '', tree: folderTree(top), root: relative(top, path).replaceAll(sep, '/'), mount: '', top };
}

/** The same for a folder that only some commit has. */
export async function committedFolder(dir: string): Promise<FetchedSource & { top: string }> {
  if (existsSync(dir)) return folderSource(dir);
  const parent = await committedFolder(dirname(resolve(dir)));
  return { ...parent, root: posix.join(parent.root, basename(resolve(dir))) };
}

/** An App's sources. `local` is a checkout that stands in for the repository of its first git source. */
export async function appSources(
  sources: readonly SourceSpec[],
  local: string | undefined,
  downloader: Downloader,
): Promise<FetchedSource[]> {
  const url = sources.find(({ git }) => git !== undefined)?.git?.url;
  if (local !== undefined && url === undefined)
    throw new Error('--local stands in for a git source, and the App has none');
  return sourcesWith(sources, downloader, ({ git }, where) =>
    local !== undefined && git?.url === url ? checkout(local, git?.subPath ?? '', where) : undefined,
  );
}

/** Files in the place of a source. Undefined leaves it to be downloaded. */
export type StandIn = (source: SourceSpec, where: string) => Promise<FetchedSource> | undefined;

export async function sourcesWith(
  sources: readonly SourceSpec[],
  downloader: Downloader,
  standIn?: StandIn,
): Promise<FetchedSource[]> {
  const mounts = mountsOf(sources);
  const fetched: FetchedSource[] = [];
  for (const [index, source] of sources.entries()) {
    const where = `spec.fetch[${index}].${Object.keys(source).find((key) => key !== 'path')}`;
    const files = await (standIn?.(source, where) ?? downloader.fetch(source, where));
    fetched.push({ ...files, mount: mounts[index] ?? '' });
  }
  return fetched;
}

async function checkout(dir: string, subPath: string, where: string): Promise<FetchedSource> {
  const tree = folderTree(await realpath(dir).catch((error: unknown) => cannotRead(dir, error)));
  const root = cleanPath(subPath, `${where}.subPath`);
  if ((await tree.kindOf(root)) !== undefined) return { revision: '', tree, root, mount: '' };
  throw new Error(`${dir} has no ${root}, which is ${where}.subPath. Give --local the top of the repository.`);
}

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}
