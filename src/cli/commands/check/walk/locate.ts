// Turns the places that a render names into files and lines of the checkout.
import { posix } from 'node:path';
import type { FileTree } from '../../../../api/files.ts';
import type { RenderedObject } from '../../../../api/object.ts';
import { countNewlines, splitDocuments } from '../../../../api/yaml/split.ts';
import { below, cleanPath, isManifestName } from '../../../../render/paths.ts';
import type { Location } from '../report.ts';

/** A field further down than this is shown at the field that holds it. */
const MAX_OBJECT_LINES = 1000;

/** A source of the App that is read from the checkout. */
export interface Mounted {
  mount: string;
  root: string;
}

export class Locator {
  private documents: Promise<Map<string, Location & { length: number }>> | undefined;

  /** `files` are those that the render read. */
  constructor(
    private readonly tree: FileTree,
    private readonly sources: readonly Mounted[],
    private readonly files: ReadonlySet<string>,
  ) {}

  /** For `path`, `path:line` or `Kind name (path:line)`, each maybe followed by more. */
  place(where: string): Location | undefined {
    const [, inner = where] = /^\w+ \S+ \((.*)\)$/s.exec(where) ?? [];
    const [, path = '', line] = /^(.*?)(?::(\d+))?(?:$|:| \()/s.exec(inner) ?? [];
    for (const { mount, root } of this.sources) {
      const relative = below(mount, path) ?? posix.relative(`/${mount}`, '/') + `/${path}`;
      // A subPath may be one file.
      const names = [posix.join(root, relative), posix.join(root, '..', relative)].flatMap(
        (name) => cleanPath(name) ?? [],
      );
      const file = names.find((name, index) => (index === 0 || name === root) && this.files.has(name));
      const stored = file ?? names[0]?.replace(/\.ya?ml$/, '.sops$&');
      if (stored !== undefined && this.files.has(stored))
        return { file: stored, line: line ? Number(line) : undefined };
    }
    return undefined;
  }

  /** kustomize does not say which file gave an object, so that is sought by the object's kind and name. */
  async object({ manifest, origin }: RenderedObject): Promise<Location> {
    const place = this.place(origin);
    if (place?.line !== undefined) return place;
    const { file, line } =
      (await (this.documents ??= this.index())).get(`${manifest.kind} ${manifest.metadata.name}`) ?? {};
    return file === undefined ? (place ?? {}) : { file, line };
  }

  /** Of an object and its patches, the longest is taken for the object. */
  private async index(): Promise<Map<string, Location & { length: number }>> {
    const found = new Map<string, Location & { length: number }>();
    for (const file of [...this.files].filter(isManifestName)) {
      for (const { text, line } of splitDocuments(await textIn(this.tree, file))) {
        const kind = /^kind: *["']?(\w+)/m.exec(text)?.[1];
        const name = /[\s{]name: *(?:&\S+ +)?["']?([\w.:-]+)/.exec(text.slice(text.search(/^metadata:/m)))?.[1];
        if ((found.get(`${kind} ${name}`)?.length ?? 0) >= text.length) continue;
        const start = countNewlines(text.slice(0, Math.max(0, text.search(/^\w/m))));
        found.set(`${kind} ${name}`, { file, line: line + start, length: text.length });
      }
    }
    return found;
  }
}

/** The line of a field such as `spec.fetch[1].git` in the object that starts at `at`, or of as much of it as is found. */
export async function fieldIn(tree: FileTree, at: Location, field: string, name?: string): Promise<Location> {
  const { file, line } = at;
  const path = field.match(/[\w-]+/g) ?? [];
  if (file === undefined || line === undefined || path.length === 0) return { file, line };
  const lines = (await textIn(tree, file)).split('\n', line + MAX_OBJECT_LINES).slice(line - 1);
  const end = lines.findIndex((text, index) => index > 0 && text.startsWith('---'));
  const text = lines.slice(0, end < 0 ? undefined : end).join('\n');
  // This parser knows positions, and reads on past the tags of a template.
  const { isMap, isNode, isScalar, isSeq, parseDocument } = await import('yaml');
  let node: unknown = parseDocument(text, { uniqueKeys: false }).contents;
  const items = isMap(node) && node.get('kind') === 'List' && node.get('items');
  if (isSeq(items)) node = items.items.find((item) => isMap(item) && item.getIn(['metadata', 'name']) === name);
  let offset = 0;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    const start = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return { file, line: line + countNewlines(text.slice(0, offset)) };
}

function textIn(tree: FileTree, file: string): Promise<string> {
  return tree.read(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    () => '',
  );
}
