import { digestOf } from '../api/json.ts';
import type { InlineSpec } from '../api/spec/sources.ts';
import type { Limits } from './limits.ts';
import { cleanPath } from './paths.ts';
import { invalid } from './problem.ts';
import type { Source, SourceContext } from './source.ts';
import { NodeTree } from './tree/node-tree.ts';
import { type FileNode, type FolderNode, joinPath, tooDeep } from './tree/nodes.ts';

interface InlineFile {
  path: string;
  content: Uint8Array;
  /** Identifies the content in digests. For a Secret it must not derive from the content. */
  id: string;
  field: string;
}

class MemoryFolder implements FolderNode {
  readonly kind = 'folder';
  readonly entries = new Map<string, FileNode | MemoryFolder>();
  child: FolderNode['child'] = async (name) => this.entries.get(name);
  children: FolderNode['children'] = async () => [...this.entries];
}

export function openInline({ paths = {}, pathsFrom = [] }: InlineSpec, { remotes, references }: SourceContext): Source {
  const { limits } = remotes.services;
  const files: InlineFile[] = Object.entries(paths).map(([path, text]) => ({
    path: cleanPath(path, 'paths'),
    content: Buffer.from(text),
    id: digestOf(text),
    field: 'paths',
  }));
  for (const [index, { secretRef, configMapRef }] of pathsFrom.entries()) {
    const from = secretRef ?? configMapRef;
    if (!from) continue;
    const field = `pathsFrom[${index}]`;
    const kind = secretRef ? 'Secret' : 'ConfigMap';
    const { data, version } = references(kind, from.name);
    for (const [key, content] of data) {
      const path = cleanPath(joinPath(from.directoryPath ?? '', key), field);
      files.push({ path, content, id: digestOf([kind, from.name, key, version]), field });
    }
  }
  const top = new MemoryFolder();
  for (const file of files) add(top, file, limits);
  const revision = digestOf(Object.fromEntries(files.map(({ path, id }) => [path, id])));
  const snapshot = { revision, tree: new NodeTree(top, limits), root: '' };
  return { fetch: async () => snapshot, poll: async () => {}, close: () => {} };
}

function add(top: MemoryFolder, { path, content, id, field }: InlineFile, limits: Limits): void {
  const folders = path.split('/');
  const name = folders.pop();
  if (!name) throw invalid('InvalidPath', 'a file has no name', 'Name it, for example config.yaml.', field);
  if (folders.length > limits.depth) throw tooDeep(limits, field);
  const clash = (): never => {
    const cause = `${JSON.stringify(path)} clashes with another file or folder of this source`;
    throw invalid('PathClash', cause, 'Rename one, or set a directoryPath.', field);
  };
  let folder = top;
  for (const part of folders) {
    const next = folder.entries.get(part) ?? new MemoryFolder();
    folder.entries.set(part, next);
    folder = next.kind === 'folder' ? next : clash();
  }
  if (folder.entries.has(name)) clash();
  // Each read returns a copy, so that the reader may transfer it to a worker.
  folder.entries.set(name, { kind: 'file', read: async () => new Uint8Array(content), id: async () => id });
}
