// Turns the places that a render names into files and lines of the checkout.
import { posix } from 'node:path';
import type { FileTree } from '../../../../api/files.ts';
import type { RenderedObject } from '../../../../api/object.ts';
import { countNewlines, splitDocuments } from '../../../../api/yaml/split.ts';
import { below, cleanPath, isManifestName } from '../../../../render/paths.ts';
import type { Location } from '../report.ts';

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

/** The line of a field such as `spec.fetch[0].git` in the object that starts at `at`, or of as much of it as is found. */
export async function fieldIn(tree: FileTree, at: Location, field: string): Promise<Location> {
  const { file, line } = at;
  if (file === undefined || line === undefined) return { file, line };
  const lines = (await textIn(tree, file)).split('\n', line + 1000).slice(line - 1);
  const end = lines.findIndex((text) => text.startsWith('---'));
  let found = 0;
  // Which lines belong to a later item of a list cannot be told without parsing.
  for (const key of field.replace(/\[[1-9].*/s, '').match(/[A-Za-z][\w-]*/g) ?? []) {
    const pattern = new RegExp(`(^|[\\s{,"])${key}"?:`);
    const next = lines.findIndex((text, index) => index >= found && (end < 0 || index < end) && pattern.test(text));
    if (next < 0) break;
    found = next;
  }
  return { file, line: line + found };
}

function textIn(tree: FileTree, file: string): Promise<string> {
  return tree.read(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    () => '',
  );
}
