import { posix } from 'node:path';
import type { GeneratorSpec } from '../../api/spec/generators.ts';
import type { SourceContext } from '../source.ts';
import type { Generator } from './generator.ts';
import { openMatches } from './matches.ts';

export function openFolders({ match }: GeneratorSpec<'folders'>, { remotes }: SourceContext): Generator {
  let known = new Map<string, { name: string; path: string }>();
  return openMatches({
    match,
    kind: 'folder',
    limits: remotes.services.limits,
    async itemsOf(paths) {
      known = new Map(paths.map((path) => [path, known.get(path) ?? { name: posix.basename(path), path }]));
      return [...known.values()];
    },
  });
}
