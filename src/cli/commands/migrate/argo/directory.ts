import type { JsonMap } from '../../../../api/json.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';

export const SUBFOLDERS = '*/**';
const MAX_PATTERNS = 32;

/** A source's `include` and `exclude` for Argo CD's `directory`. */
export function patternsOf(directory: Field): JsonMap {
  if (directory.at('jsonnet').keys().length > 0) directory.at('jsonnet').dropAndPause('Towline has no Jsonnet');
  const subfolders = directory.at('recurse').flag() ? [] : [SUBFOLDERS];
  return {
    include: unlessEmpty(translated(directory.at('include'))),
    exclude: unlessEmpty([...subfolders, ...translated(directory.at('exclude'))]),
  };
}

/** In Argo CD's patterns, `*` also crosses folders. */
function translated(field: Field): string[] {
  let patterns = field.isSet ? [field.requiredText()] : [];
  while (patterns.length <= MAX_PATTERNS && patterns.some((pattern) => /\{[^{}]*\}/.test(pattern))) {
    patterns = patterns.flatMap((pattern) => {
      const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(pattern) ?? [];
      return choices?.split(',').map((choice) => `${before}${choice}${after}`) ?? pattern;
    });
  }
  if (patterns.length > MAX_PATTERNS || patterns.some((pattern) => /[[\\{]/.test(pattern))) {
    field.dropAndPause(`a source's patterns have no classes or escapes, and at most ${MAX_PATTERNS} choices`);
    return [];
  }
  // A pattern that names a folder matches nothing under Argo CD, but all below it in a source.
  const ofFiles = patterns.filter(
    (pattern) => /\.(ya?ml|json)$|[*?][^/]*$/.test(pattern) && !/^(\.?\/| )/.test(pattern),
  );
  if (ofFiles.length === 0 && field.name.endsWith('include')) field.dropAndPause('it matches no manifest');
  return ofFiles
    .map((pattern) => pattern.replace(/\*+(\/?)/g, (_, slash: string) => (slash ? '*/**/' : '**')))
    .map((pattern) => (/^[^*/][^/]*$/.test(pattern) && /[*?]/.test(pattern) ? `/${pattern}` : pattern));
}
