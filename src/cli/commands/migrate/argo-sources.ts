import type { JsonMap } from '../../../api/json.ts';
import { helmFieldsOf } from './argo-helm.ts';
import { unlessEmpty } from './draft.ts';
import type { Field } from './field.ts';
import { kustomizeSteps, subPathOf, type Image } from './kustomize.ts';

const VERSION_RANGE = /[*^~<>=|\s]|^v?\d+(\.\d+)?\.x\b/i;
const IMAGE = /^(?:([^=]+)=)?(.+?)(?::([^:/@]+))?(?:@(.+))?$/;

/** The App's `fetch`, `template` and `values`. */
export function sourceFieldsOf(spec: Field): JsonMap {
  const listed = spec.at('sources').items();
  if (listed.length > 0) spec.at('source').drop('sources overrides it');
  else if (!spec.at('source').isSet) throw new Error('it has neither source nor sources');
  const all = listed.length > 0 ? listed : [spec.at('source')];
  const rendered = all.filter((one) => !one.at('ref').isSet || one.at('path').isSet || one.at('chart').isSet);
  const [main, ...others] = rendered;
  if (main === undefined) throw new Error('none of its sources has a path or a chart');
  const usesTool = (source: Field): boolean => source.at('helm').isSet || source.at('kustomize').isSet;
  if (others.length > 0 && rendered.some(usesTool)) {
    throw new Error('it renders several sources, some with Helm or kustomize settings. Split it into one for each.');
  }
  if (main.at('helm').isSet) return helmFieldsOf(main, all, sourceOf);
  if (!main.at('kustomize').isSet) return { fetch: rendered.map(inferredSourceOf) };
  return { fetch: [sourceOf(main, subPathOf(main.at('path')))], template: unlessEmpty(stepsOf(main.at('kustomize'))) };
}

function inferredSourceOf(source: Field): JsonMap {
  const directory = source.at('directory');
  if (!source.at('chart').isSet && !directory.at('recurse').flag()) {
    directory.at('recurse').note('is off, but an App reads plain manifests in subfolders too. The diff shows any.');
  }
  for (const key of ['include', 'exclude']) directory.at(key).dropAndPause('list the files in a kustomization');
  if (directory.at('jsonnet').keys().length > 0) directory.at('jsonnet').dropAndPause('Towline has no Jsonnet');
  return sourceOf(source, subPathOf(source.at('path')));
}

function sourceOf(source: Field, subPath: string | undefined): JsonMap {
  if (source.at('plugin').isSet) throw new Error(`${source.at('plugin').name} is a program that Towline cannot run`);
  const [url, revision] = [source.at('repoURL').requiredText(), source.at('targetRevision').text()];
  source.at('name').drop("an App's sources have no names");
  source.at('repoURL').note('comes without credentials. If it needs them, add a secretRef.');
  const chart = source.at('chart').text();
  if (chart !== undefined) {
    return {
      helmChart: { name: chart, version: revision, repository: { url: url.includes('://') ? url : `oci://${url}` } },
    };
  }
  if (url.startsWith('oci://')) throw new Error('its source is an OCI artifact. Write an image or helmChart source.');
  if (VERSION_RANGE.test(revision ?? '')) {
    return { git: { url, refSelection: { semver: { constraints: revision } }, subPath } };
  }
  return { git: { url, ref: revision === 'HEAD' ? undefined : revision, subPath } };
}

function stepsOf(spec: Field): JsonMap[] {
  for (const key of ['version', 'kubeVersion', 'apiVersions']) spec.at(key).drop('the agent has one kustomize');
  for (const key of ['forceCommonLabels', 'forceCommonAnnotations']) spec.at(key).take();
  spec.at('commonAnnotationsEnvsubst').dropAndPause("nothing fills in Argo CD's variables");
  const pairs = spec.at('commonLabels').map();
  if (JSON.stringify(pairs ?? {}).includes('$'))
    spec.at('commonLabels').note('has variables that nothing fills in', true);
  const includeSelectors = !spec.at('labelWithoutSelector').flag();
  const includeTemplates = spec.at('labelIncludeTemplates').flag() ?? false;
  return kustomizeSteps(spec, spec.at('images').items().map(imageOf), {
    namespace: spec.at('namespace').text(),
    labels: pairs && [{ pairs, includeSelectors, includeTemplates }],
    commonAnnotations: spec.at('commonAnnotations').map(),
    replicas: unlessEmpty(spec.at('replicas').items().map(replicasOf)),
  });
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
