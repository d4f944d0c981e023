import { posix } from 'node:path';
import type { FileTree, SourceFile } from '../../api/files.ts';
import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { forEachInSlices, pauses, untilAborted } from '../../host/concurrency.ts';
import type { SourceContext } from '../source.ts';
import { SizeCheck } from './file-sizes.ts';
import type { Generator } from './generator.ts';
import { openMatches } from './matches.ts';

const EXTENSION = /\.(ya?ml|json)$/i;

interface Parsed {
  digest: string;
  /** Of the file or of its content as JSON, whichever is larger. */
  size: number;
  item: { name: string; path: string; folder: string; content: unknown };
}

export function openFiles({ match }: GeneratorSpec<'files'>, { remotes }: SourceContext): Generator {
  const { limits, tasks } = remotes.services;
  let known = new Map<string, Parsed>();

  /** Reads and parses only the files that have changed since the last call. */
  const itemsOf = async (paths: readonly string[], tree: FileTree, signal: AbortSignal): Promise<object[]> => {
    const parsed = new Map<string, Parsed>();
    const changed: (SourceFile & { digest: string })[] = [];
    const [sizes, pause] = [new SizeCheck(), pauses()];
    for (const path of paths) {
      await pause();
      signal.throwIfAborted();
      const [digest, before] = [await tree.digest(path), known.get(path)];
      if (before?.digest === digest) {
        sizes.add(path, before.size);
        parsed.set(path, before);
        continue;
      }
      const bytes = await tree.read(path);
      sizes.add(path, bytes.length);
      // A view is copied, or its whole buffer would be sent to the worker.
      changed.push({ path, digest, bytes: new Uint8Array(bytes) });
    }
    const parse = (): Promise<string[]> => untilAborted(tasks.run('parseContents', changed, match.join()), signal);
    const contents = changed.length > 0 ? await parse() : [];
    await forEachInSlices(changed.entries(), ([index, { path, digest, bytes }]) => {
      const [name, folder] = [posix.basename(path).replace(EXTENSION, ''), posix.dirname(path)];
      const json = contents[index] ?? '';
      const size = Math.max(bytes.length, json.length);
      sizes.add(path, size - bytes.length);
      parsed.set(path, { digest, size, item: { name, path, folder, content: JSON.parse(json) } });
    });
    known = parsed;
    return paths.flatMap((path) => parsed.get(path)?.item ?? []);
  };
  return openMatches({ match, kind: 'file', names: EXTENSION, limits, itemsOf });
}
