import { forEachInSlices, mapInSlices } from '../../host/concurrency.ts';
import type { Limits } from '../limits.ts';
import { submoduleNode, type FolderNode, type Summary, type TreeNode, tooDeep, tooMany } from '../tree/nodes.ts';
import { asyncCache } from './async-cache.ts';
import { type GitObject, type TreeEntry, entriesOfTree, malformed } from './objects.ts';

export interface ObjectSource {
  /** Separates the caches of repositories. Otherwise a crafted tree could name an object of another repository. */
  scope: string;
  /** Undefined for an object that the remote did not send, or that was too large to keep. */
  read(id: string): Promise<GitObject | undefined>;
}

const CACHE_BYTES = 8 * 2 ** 20;

/** Presents stored trees as folders. Caches are keyed by tree id, so an unchanged folder is not read again. */
export class StoredTrees {
  private readonly folders = asyncCache<Map<string, TreeEntry>>(CACHE_BYTES, ({ size }) => 400 + 200 * size);
  private readonly summaries = asyncCache<Summary>(CACHE_BYTES, ({ links }) =>
    links.reduce((bytes, link) => bytes + 50 + link.length, 300),
  );

  constructor(private readonly limits: Limits) {}

  folder(objects: ObjectSource, id: string): FolderNode {
    return {
      kind: 'folder',
      child: async (name) => {
        const entry = (await this.entries(objects, id)).get(name);
        return entry && this.node(objects, entry);
      },
      children: async () =>
        mapInSlices(await this.entries(objects, id), ([name, entry]) => [name, this.node(objects, entry)]),
      summary: () => this.summary(objects, id, 0),
    };
  }

  private node(objects: ObjectSource, { kind, id }: TreeEntry): TreeNode {
    const read = async (): Promise<Buffer | undefined> => (await objects.read(id))?.content;
    if (kind === 'folder') return this.folder(objects, id);
    if (kind === 'file') return { kind, read, id: async () => id };
    // A link whose blob is missing gets the target NUL, which matches no file.
    if (kind === 'link') return { kind, target: async () => (await read())?.toString() ?? '\0' };
    return submoduleNode(id);
  }

  private entries(objects: ObjectSource, id: string): Promise<Map<string, TreeEntry>> {
    return this.folders(`${id}${objects.scope}`, async () => {
      const tree = await objects.read(id);
      if (!tree) throw malformed();
      const entries = new Map<string, TreeEntry>();
      await forEachInSlices(entriesOfTree(tree), ([name, entry]) => {
        // Git's own commands disagree on which of two entries with one name counts.
        if (entries.has(name)) throw malformed();
        entries.set(name, entry);
      });
      return entries;
    });
  }

  private summary(objects: ObjectSource, id: string, depth: number): Promise<Summary> {
    return this.summaries(`${id}${objects.scope}`, async () => {
      if (depth > this.limits.depth) throw tooDeep(this.limits);
      const links: string[] = [];
      for (const [name, entry] of await this.entries(objects, id)) {
        if (entry.kind === 'link') links.push(name);
        if (entry.kind !== 'folder') continue;
        for (const link of (await this.summary(objects, entry.id, depth + 1)).links) links.push(`${name}/${link}`);
        if (links.length > this.limits.files) throw tooMany(this.limits);
      }
      return { id, links };
    });
  }
}
