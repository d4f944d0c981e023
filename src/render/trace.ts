import type { FetchedSource, FileTree } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import type { SourceSpec } from '../api/spec/sources.ts';
import { MAX_DOWNLOADS, tooLarge } from './limits.ts';
import { below } from './paths.ts';
import type { RenderRequest } from './request.ts';

interface Probe {
  /** The index of the source. */
  source: number;
  question: 'kindOf' | 'digest';
  path: string;
  answer: string | undefined;
}

export interface Download {
  source: SourceSpec;
  where: string;
  /** It names content that does not change, so the host need not be asked again. */
  pinned: boolean;
}

/** What a render met that its request does not show. It is filled in whether the render succeeds or fails. */
export class Trace {
  /** Must reach no status, Event or log. */
  readonly secretTexts = new Set<string>();
  /** The output could depend on `.Release.Revision`, `.IsInstall` or `.IsUpgrade`. Set before helm runs. */
  readsRelease = false;
  /** Where a chart calls a function that uses randomness or the clock. Values and files need `tpl` to run it. */
  readonly randomCalls = new Set<'template' | 'data'>();
  private readonly probes = new Map<string, Probe>();
  private readonly downloads = new Map<string, Download & { revision: string }>();
  private readonly fetched = new Map<string, FetchedSource>();

  /** The render's key does not cover all that it read. */
  get reachesOutside(): boolean {
    return this.probes.size > 0 || this.downloads.size > 0;
  }

  /** Stands for the downloads, and the files outside each source's root. */
  get digest(): string {
    const probes = [...this.probes].map(([key, { answer }]) => `${key} ${answer}`);
    return digestOf([...probes, ...[...this.downloads].map(([key, { revision }]) => `${key} ${revision}`)].sort());
  }

  get followsDownloads(): boolean {
    return [...this.downloads.values()].some(({ pinned }) => !pinned);
  }

  /** The source's tree, noting what is asked of it outside its root. */
  watch({ tree, root }: FetchedSource, source: number): FileTree {
    const noted = async (question: Probe['question'], path: string): Promise<FileTree> => {
      const key = `${source} ${question} ${path}`;
      if (below(root, path) === undefined && !this.probes.has(key)) {
        this.probes.set(key, { source, question, path, answer: await ask(tree, question, path) });
      }
      return tree;
    };
    return {
      kindOf: async (path) => (await noted('kindOf', path)).kindOf(path),
      list: async (path) => (await noted('digest', path)).list(path),
      read: async (path) => (await noted('digest', path)).read(path),
      digest: (path) => tree.digest(path),
    };
  }

  /** Each download happens once in a render. Messages call its files `label`. */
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

  /** Downloaded files can be read only for a short while. */
  releaseDownloads(): void {
    this.fetched.clear();
  }

  async filesAreUnchanged(sources: readonly FetchedSource[]): Promise<boolean> {
    for (const { source, question, path, answer } of this.probes.values()) {
      const tree = sources[source]?.tree;
      if (tree === undefined || (await ask(tree, question, path)) !== answer) return false;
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

/** A bad link is an answer too: mending it must bring a new render. */
function ask(tree: FileTree, question: Probe['question'], path: string): Promise<string | undefined> {
  return tree[question](path).catch(() => 'unreadable');
}
