import type { JsonMap } from '../../../../api/json.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';
import { kustomizeSteps, type Image } from '../kustomize.ts';

const IMAGE = /^(?:([^=]+)=)?(.+?)(?::([^:/@]+))?(?:@(.+))?$/;

/** The options of the kustomize step for a source's `kustomize`. */
export function kustomizeOptionsOf(spec: Field): JsonMap {
  for (const key of ['version', 'kubeVersion', 'apiVersions']) spec.at(key).drop('the agent has one kustomize');
  for (const key of ['forceCommonLabels', 'forceCommonAnnotations']) spec.at(key).take();
  spec.at('commonAnnotationsEnvsubst').dropAndPause("nothing fills in Argo CD's variables");
  const pairs = spec.at('commonLabels').map();
  if (JSON.stringify(pairs ?? {}).includes('$'))
    spec.at('commonLabels').note('has variables that nothing fills in', true);
  const includeSelectors = !spec.at('labelWithoutSelector').flag();
  const includeTemplates = spec.at('labelIncludeTemplates').flag() ?? false;
  const [step] = kustomizeSteps(spec, spec.at('images').items().map(imageOf), {
    namespace: spec.at('namespace').text(),
    labels: pairs && [{ pairs, includeSelectors, includeTemplates }],
    commonAnnotations: spec.at('commonAnnotations').map(),
    replicas: unlessEmpty(spec.at('replicas').items().map(replicasOf)),
  });
  return { ...(step?.kustomize as JsonMap | undefined) };
}

function replicasOf(entry: Field): JsonMap {
  return { name: entry.at('name').text(), count: Number(entry.at('count').take()) };
}

/** Parses an image as `kustomize edit set image` does. */
function imageOf(field: Field): Image {
  const text = field.requiredText();
  if (/[$*]/.test(text)) field.note('has a variable or a wildcard, which nothing fills in', true);
  const [, old, name, newTag, digest] = IMAGE.exec(text.slice(0, 2048)) ?? [];
  return { name: old ?? name, newName: old && name, newTag, digest };
}
