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
 * Converts the settings that Flux and Argo CD write into a kustomization to a kustomize step, if there are any.
 * `settings` has the fields that only one of the two tools has.
 */
export function kustomizeSteps(spec: Field, images: Image[], settings: JsonMap): JsonMap[] {
  spec.at('components').dropAndPause('list them in the kustomization in git');
  spec.at('ignoreMissingComponents').drop('it goes with components');
  if (images.some(({ newTag, digest }) => (newTag ?? digest) === undefined)) {
    spec.at('images').note('has an entry with no tag, so a tag that the kustomization gives that image stays', true);
  }
  const kustomize = {
    ...settings,
    namePrefix: spec.at('namePrefix').text(),
    nameSuffix: spec.at('nameSuffix').text(),
    patches: unlessEmpty(spec.at('patches').items().flatMap(patchesOf)),
    // Flux and Argo CD replace the kustomization's entry, while a step would keep its newName. So always set one.
    images: unlessEmpty(images.map((image) => ({ ...image, newName: image.newName ?? image.name }))),
  };
  return Object.values(kustomize).some((value) => value !== undefined) ? [{ kustomize }] : [];
}

/** An App's patches are nunjucks templates, so template syntax in the old patch must be escaped. */
function patchesOf(entry: Field): JsonMap[] {
  const text = entry.at('patch').text();
  if (text === undefined || /\{%-?\s*(end)?raw/.test(text)) {
    entry.dropAndPause('move it into the kustomization in git');
    return [];
  }
  const patch = /\{[{%#]|#\}/.test(text) ? `{% raw %}${text}{% endraw %}` : text;
  return [{ patch, target: entry.at('target').take() }];
}
