import { posix } from 'node:path';
import type { JsonMap } from '../../../api/json.ts';
import { unlessEmpty } from './draft.ts';
import type { Field } from './field.ts';

export type Image = Record<'name' | 'newName' | 'newTag' | 'digest', string | undefined>;

/** Undefined for the top of the repository. */
export function subPathOf(path: Field): string | undefined {
  return posix.join('/', path.text() ?? '').replace(/^\/|\/$/g, '') || undefined;
}

/**
 * The step for what Flux and Argo CD write into a kustomization, if they write anything. `settings` holds the fields
 * that only one of them has.
 */
export function kustomizeSteps(spec: Field, images: Image[], settings: JsonMap): JsonMap[] {
  spec.at('components').lose('list them in the kustomization in git');
  spec.at('ignoreMissingComponents').drop('it goes with components');
  if (images.some(({ newTag, digest }) => (newTag ?? digest) === undefined)) {
    spec.at('images').remark('has an entry with no tag, so a tag that the kustomization gives that image stays', true);
  }
  const kustomize = {
    ...settings,
    namePrefix: spec.at('namePrefix').text(),
    nameSuffix: spec.at('nameSuffix').text(),
    patches: unlessEmpty(spec.at('patches').items().flatMap(patchesOf)),
    // Those tools replace the kustomization's entry, whose newName a step would keep.
    images: unlessEmpty(images.map((image) => ({ ...image, newName: image.newName ?? image.name }))),
  };
  return Object.values(kustomize).some((value) => value !== undefined) ? [{ kustomize }] : [];
}

/** An App's patches are templates, and these are not. */
function patchesOf(entry: Field): JsonMap[] {
  const text = entry.at('patch').text();
  if (text === undefined || /\{%-?\s*(end)?raw/.test(text)) {
    entry.lose('move it into the kustomization in git');
    return [];
  }
  const patch = /\{[{%#]|#\}/.test(text) ? `{% raw %}${text}{% endraw %}` : text;
  return [{ patch, target: entry.at('target').take() }];
}
