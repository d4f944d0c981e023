import type { FetchedSource, FileTree } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import type { RenderedObject } from '../api/object.ts';
import type { SourceSpec } from '../api/spec/sources.ts';
import { MAX_DOWNLOADS, tooLarge } from './limits.ts';
import { below } from './paths.ts';
import type { RenderRequest } from './request.ts';
import { leavesOf } from './values/secret-texts.ts';

interface Probe {
  /** The index of the source. */
  source: number;
  method: 'kindOf' | 'digest';
  path: string;
  result: string | undefined;
}

/** A call in `data`, which is a value or a file outside `templates/`, runs only if the chart passes it to `tpl`. */
export type RandomCallIn = 'template' | 'data';

export interface Download {
  source: SourceSpec;
  where: string;
  /** The source names immutable content, so it need not be polled. */
  pinned: boolean;
}

/** Records what a render read beyond its request. It is filled in even if the render fails. */
export class Trace {
  /** Texts to redact from status, Events and logs. */
  readonly secretTexts = new Set<string>();
  /** The output could depend on `.Release.Revision`, `.IsInstall` or `.IsUpgrade`. Set before helm runs. */
  readsRelease = false;
  /** Where a chart calls a function that uses randomness or the clock. */
  readonly randomCalls = new Set<RandomCallIn>();
  /** What each varying field holds when the random functions are stubs, by `fieldKey`. */
  readonly stubbedValues = new Map<string, unknown>();
  /** The templates of charts that may ask the cluster, by `lookup` or for its APIs, with the lines that do. */
  readonly clusterQuestions = new Map<string, number[]>();
  private readonly probes = new Map<string, Probe>();
  private readonly downloads = new Map<string, Download & { revision: string }>();
  private readonly fetched = new Map<string, FetchedSource>();

  /** The render's key does not cover all that it read. */
  get reachesOutside(): boolean {
    return this.probes.size > 0 || this.downloads.size > 0;
  }

  /** A digest of the downloads, and of the files that were read outside each source's root. */
  get digest(): string {
    const probes = [...this.probes].map(([key, { result }]) => `${key} ${result}`);
    return digestOf([...probes, ...[...this.downloads].map(([key, { revision }]) => `${key} ${revision}`)].sort());
  }

  /** A digest of the files that were read outside one source's root. */
  digestOutside(source: number): string {
    const probes = [...this.probes.values()].filter((one) => one.source === source);
    return digestOf(probes.map(({ method, path, result }) => `${method} ${path} ${result}`).sort());
  }

  get followsDownloads(): boolean {
    return [...this.downloads.values()].some(({ pinned }) => !pinned);
  }

  noteSecretsIn(objects: readonly RenderedObject[]): void {
    for (const { kind, data, stringData } of objects.map(({ manifest }) => manifest)) {
      if (kind === 'Secret') for (const text of leavesOf([data, stringData])) this.secretTexts.add(text);
    }
  }

  /** Wraps a source's tree to record each access outside the source's root. */
  watch({ tree, root }: FetchedSource, source: number): FileTree {
    const record = async (method: Probe['method'], path: string): Promise<FileTree> => {
      const key = `${source} ${method} ${path}`;
      if (below(root, path) === undefined && !this.probes.has(key)) {
        this.probes.set(key, { source, method, path, result: await probe(tree, method, path) });
      }
      return tree;
    };
    return {
      kindOf: async (path) => (await record('kindOf', path)).kindOf(path),
      list: async (path) => (await record('digest', path)).list(path),
      read: async (path) => (await record('digest', path)).read(path),
      digest: (path) => tree.digest(path),
    };
  }

  /** Downloads a source once for each render. `label` is its folder's name in messages. */
  async download(download: Download, label: string, request: RenderRequest): Promise<FetchedSource> {
    const key = digestOf(download.source);
    const known = this.fetched.get(key);
    if (known !== undefined) return known;
    if (this.fetched.size >= MAX_DOWNLOADS) {
      throw tooLarge(download.where, `there are more than ${MAX_DOWNLOADS} downloads`);
    }
    const fetched = { ...(await request.download(download.source, download.where)), mount: label };
    if (!this.downloads.has(key)) this.downloads.set(key, { ...download, revision: fetched.revision });
    this.fetched.set(key, fetched);
    return fetched;
  }

  /** A trace is kept with its render, while downloaded files can be read only until the run ends. */
  releaseDownloads(): void {
    this.fetched.clear();
  }

  async filesAreUnchanged(sources: readonly FetchedSource[]): Promise<boolean> {
    for (const { source, method, path, result } of this.probes.values()) {
      const tree = sources[source]?.tree;
      if (tree === undefined || (await probe(tree, method, path)) !== result) return false;
    }
    return true;
  }

  async downloadsAreUnchanged({ download }: RenderRequest): Promise<boolean> {
    for (const { source, where, pinned, revision } of this.downloads.values()) {
      if (!pinned && (await download(source, where)).revision !== revision) return false;
    }
    return true;
  }
}

/** An error counts as a result, so that fixing a broken link causes a new render. */
function probe(tree: FileTree, method: Probe['method'], path: string): Promise<string | undefined> {
  return tree[method](path).catch(() => 'unreadable');
}
