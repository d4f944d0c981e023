import { posix } from 'node:path';
import type { JsonMap } from '../../../api/json.ts';
import { unlessEmpty } from './draft.ts';
import type { Field } from './field.ts';

export type Image = Record<'name' | 'newName' | 'newTag' | 'digest', string | undefined>;

/** Returns undefined for the top of the repository. */
export function subPathOf(path: Field): string | undefined {
  return posix.join('/', path.text() ?? '').replace(/^\/|\/$/g, '') || undefined;
}

/**
 * Converts the settings that Argo CD writes into a kustomization to a kustomize step, if there are any.
 * `settings` are further fields of the step.
 */
export function kustomizeSteps(spec: Field, images: Image[], settings: JsonMap): JsonMap[] {
  spec.at('ignoreMissingComponents').drop('remove the components that the repository lacks');
  if (images.some(({ newTag, digest }) => (newTag ?? digest) === undefined)) {
    spec.at('images').note('has an entry with no tag, so a tag that the kustomization gives that image stays', true);
  }
  const kustomize = {
    ...settings,
    namePrefix: spec.at('namePrefix').text(),
    nameSuffix: spec.at('nameSuffix').text(),
    components: spec.at('components').take(),
    patches: unlessEmpty(spec.at('patches').items().flatMap(patchesOf)),
    // Argo CD replaces the kustomization's entry, while a step would keep its newName. So always set one.
    images: unlessEmpty(images.map((image) => ({ ...image, newName: image.newName ?? image.name }))),
  };
  return Object.values(kustomize).some((value) => value !== undefined) ? [{ kustomize }] : [];
}

/** An App's patches are nunjucks templates, so template syntax in the old patch must be escaped. */
export function asTemplate(text: string): string {
  if (!/\{[{%#]|#\}/.test(text)) return text;
  // nunjucks would take a raw tag within a raw block for its own, so that tag's brace goes into a block of its own.
  return text
    .split(/(?<=\{)(?=%-?\s*(?:end)?raw)/)
    .map((part) => `{% raw %}${part}{% endraw %}`)
    .join('');
}

function patchesOf(entry: Field): JsonMap[] {
  const text = entry.at('patch').text();
  if (text !== undefined) return [{ patch: asTemplate(text), target: entry.at('target').take() }];
  entry.dropAndPause('move it into the kustomization in git');
  return [];
}
