import { createHash } from 'node:crypto';
import { messageOf } from '../../../../api/failure.ts';
import type { FileTree, FolderEntries } from '../../../../api/files.ts';
import { digestOf } from '../../../../api/json.ts';
import { joinPath } from '../../../../render/paths.ts';

const MAX_KEPT_BYTES = 64 * 2 ** 20;

type Tree = Required<FileTree>;
type Method = 'kindOf' | 'list' | 'read' | 'entries';

/** One side's tree, which answers each question once. */
export function remembering(tree: FileTree): Tree {
  const once = <T>(ask: (path: string) => Promise<T>, answers = new Map<string, Promise<T>>()) => {
    return (path: string): Promise<T> => answers.get(path) ?? (answers.set(path, ask(path)).get(path) as Promise<T>);
  };
  const contents = new Map<string, Promise<Uint8Array>>();
  let kept = 0;
  const read = once(async (path) => {
    const bytes = await tree.read(path);
    if (kept + bytes.length > MAX_KEPT_BYTES) contents.delete(path);
    else kept += bytes.length;
    return bytes;
  }, contents);
  return {
    kindOf: once((path) => tree.kindOf(path)),
    list: once((path) => tree.list(path)),
    digest: once((path) => tree.digest(path)),
    entries: once((path) => (tree as Tree).entries(path)),
    // A reader may transfer its bytes to a worker.
    read: async (path) => new Uint8Array(await read(path)),
  };
}

/** What one render asked of the checkout. Any tree that gives the same answers gives the same render. */
export class Reads {
  /** The files that were read, in order. */
  readonly files = new Set<string>();
  private readonly answers = new Map<string, { method: Method; path: string; digest: Promise<string> }>();
  private readonly verdicts = new Map<Tree, boolean>();

  constructor(private readonly source: Tree) {
    this.verdicts.set(source, true);
  }

  readonly tree: Tree = {
    kindOf: (path) => this.recorded('kindOf', path, this.source.kindOf(path)),
    list: (path) => this.recorded('list', path, this.source.list(path)),
    entries: (path) => this.recorded('entries', path, this.source.entries(path)),
    read: (path) => (this.files.add(path), this.recorded('read', path, this.source.read(path))),
    // A digest reaches no object, and differs between a commit and a folder.
    digest: (path) => this.source.digest(path),
  };

  /** Makes any change at or below `root` count, for a render that ended before it knew what to read. */
  async include(root: string): Promise<void> {
    for (const name of await this.tree.list(root).catch(() => [''])) {
      const path = joinPath(root, name);
      await this.recorded('read', path, this.source.read(path)).catch(() => undefined);
    }
  }

  async areSameIn(tree: Tree): Promise<boolean> {
    const compare = async (): Promise<boolean> => {
      for (const { method, path, digest } of this.answers.values()) {
        if ((await digestOfAnswer(tree[method](path))) !== (await digest)) return false;
      }
      return true;
    };
    const verdict = this.verdicts.get(tree) ?? (await compare());
    this.verdicts.set(tree, verdict);
    return verdict;
  }

  private async recorded<T extends Answer>(method: Method, path: string, answer: Promise<T>): Promise<T> {
    const digest = digestOfAnswer(answer);
    this.answers.set(`${method} ${path}`, { method, path, digest });
    await digest;
    return answer;
  }
}

type Answer = string | undefined | string[] | Uint8Array | FolderEntries;

function digestOfAnswer(answer: Promise<Answer>): Promise<string> {
  return answer.then((value) => {
    if (value instanceof Uint8Array) return createHash('sha256').update(value).digest('hex');
    return digestOf([
      value instanceof Object && 'kinds' in value ? [value.realPath, value.kinds.map(String).sort()] : value,
    ]);
  }, messageOf);
}
