import { posix } from 'node:path';
import type { Failure } from '../api/failure.ts';
import type { FetchedSource, FileTree, SourceFile } from '../api/files.ts';
import { mapLimited } from '../host/concurrency.ts';
import { retriable, invalid } from './errors.ts';
import { MAX_FILES, MAX_INPUT_BYTES, MIB, tooLarge } from './limits.ts';
import { displayPath, childOf, type Location, below, cleanPath, hasNameStartingWith, joinPath } from './paths.ts';

const READS_AT_ONCE = 16;

interface MountedSource extends FetchedSource {
  /** If the source's root was one file, its name. `root` is then the folder that holds the file. */
  only?: string;
}

/** Presents the fetched sources as one folder, and enforces a render's limits on reading. */
export class Workspace {
  private constructor(
    private sources: readonly MountedSource[],
    private readonly signal: AbortSignal,
    /** The paths of the files that a `files` generator has read as values. */
    readonly generatorFiles: ReadonlySet<string>,
    /** The paths of the files that were decrypted as they were read. */
    readonly decrypted = new Set<string>(),
    private readonly leftOut = new Set<string>(),
    private readonly total = { paths: new Set<string>(), bytes: 0 },
  ) {}

  static async open(
    sources: readonly FetchedSource[],
    signal: AbortSignal,
    generatorFiles = new Set<string>(),
  ): Promise<Workspace> {
    const mounted = sources.map(async (source): Promise<MountedSource> => {
      if ((await source.tree.kindOf(source.root)) !== 'file') return source;
      const { dir, base } = posix.parse(source.root);
      return { ...source, root: dir, only: base };
    });
    return new Workspace(await Promise.all(mounted), signal, generatorFiles);
  }

  /** A workspace with only this source. Its reads count towards the same limits. */
  narrowedTo(source: FetchedSource): Workspace {
    return new Workspace([source], this.signal, this.generatorFiles, this.decrypted, this.leftOut, this.total);
  }

  /** The folder at which each source is mounted. They are never nested. */
  get roots(): string[] {
    return this.sources.map(({ mount }) => mount);
  }

  /** The files that the source at `root` has at or below `path`, sorted. Dot files, `generatorFiles` and those left out count only when named. */
  async list(root: string, path = root): Promise<string[]> {
    const source = this.sources.find(({ mount }) => mount === root);
    const start = below(path, root) === undefined ? below(root, path) : '';
    if (source === undefined || start === undefined) return [];
    const files = (await filesOf(source, start)).map((file) => joinPath(root, file));
    return files.filter((file) => file === path || !(this.generatorFiles.has(file) || this.leftOut.has(file)));
  }

  leaveOut(paths: readonly string[]): void {
    for (const path of paths) this.leftOut.add(path);
  }

  async find(path: string): Promise<SourceFile | undefined> {
    this.signal.throwIfAborted();
    for (const { tree, root, mount, only } of this.sources) {
      const inner = below(mount, path);
      if (inner === undefined || (only ?? inner) !== inner) continue;
      if ((await tree.kindOf(joinPath(root, inner))) !== 'file') return undefined;
      return this.checkLimits({ path, bytes: await tree.read(joinPath(root, inner)) });
    }
    return undefined;
  }

  /** Reads files that `list` returned. */
  async read(paths: readonly string[]): Promise<SourceFile[]> {
    if (paths.length > MAX_FILES) throw tooManyFiles();
    return mapLimited(paths, READS_AT_ONCE, async (path) => {
      const file = await this.find(path);
      if (file !== undefined) return file;
      const hint = 'If it is a link, point it at a file within the source.';
      throw retriable('FileNotFound', path, 'is not a readable file', hint);
    });
  }

  /** Maps a workspace path to its location in a source. */
  locate(path: string): Location | undefined {
    for (const source of this.sources) {
      const inner = below(source.mount, path);
      if (inner !== undefined) return { source, path: joinPath(source.root, inner) };
    }
    return undefined;
  }

  /** Resolves a reference from a file in `folder`: to another of the App's sources, or else within its own. */
  resolve(folder: Location, relative: string, where: string): Location {
    const { source } = folder;
    const seen = this.sources.includes(source) ? cleanPath(posix.join(displayPath(folder), relative)) : undefined;
    const neighbour = seen === undefined ? undefined : this.locate(seen);
    const path = cleanPath(posix.join(folder.path, relative));
    const location = neighbour ?? (path === undefined ? undefined : { source, path });
    if (location !== undefined && !relative.startsWith('/')) return location;
    throw invalid('InvalidPath', where, `${relative} leads outside the source`, 'Use a relative path within it.');
  }

  async readAt(location: Location): Promise<SourceFile> {
    this.signal.throwIfAborted();
    return this.checkLimits({ path: displayPath(location), bytes: await location.source.tree.read(location.path) });
  }

  /** Every file below a folder, dot files included, by relative path. */
  async readFolder(folder: Location): Promise<Map<string, Uint8Array>> {
    const names = await folder.source.tree.list(folder.path);
    if (names.length > MAX_FILES) throw tooManyFiles();
    const read = async (name: string) => [name, (await this.readAt(childOf(folder, name))).bytes] as const;
    return new Map(await mapLimited(names, READS_AT_ONCE, read));
  }

  /** Makes later steps read each source through another tree. */
  replaceTrees(treeOf: (source: FetchedSource) => FileTree): void {
    this.sources = this.sources.map((source) => ({ ...source, tree: treeOf(source) }));
  }

  private checkLimits({ path, bytes }: SourceFile): SourceFile {
    const { total } = this;
    if (!total.paths.has(path)) total.bytes += bytes.length;
    if (total.paths.add(path).size > MAX_FILES) throw tooManyFiles();
    if (total.bytes > MAX_INPUT_BYTES) throw tooLarge(path, `the files add up to over ${MAX_INPUT_BYTES / MIB} MiB`);
    // A view is copied, or its whole buffer would be sent to a worker.
    return { path, bytes: bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes) };
  }
}

async function filesOf({ tree, root, only }: MountedSource, start: string): Promise<string[]> {
  if (only !== undefined) return start === '' || start === only ? [only] : [];
  const kind = await tree.kindOf(joinPath(root, start));
  if (kind !== 'folder') return kind === 'file' ? [start] : [];
  const files = await tree.list(joinPath(root, start));
  return files.filter((file) => !hasNameStartingWith('.', file)).map((file) => joinPath(start, file));
}

function tooManyFiles(): Failure {
  return tooLarge(undefined, `there are more than ${MAX_FILES} files to read`, 'Narrow subPath, or split the App.');
}
