import { posix } from 'node:path';
import type { JsonMap } from '../../../../api/json.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';
import { subPathOf } from '../kustomize.ts';
import { patternsOf } from './directory.ts';
import { helmSettingsOf, type ValuesFile } from './helm.ts';
import { kustomizeOptionsOf } from './kustomize.ts';

const VERSION_RANGE = /[*^~<>=|\s]|^v?\d+(\.\d+)?\.x\b/i;

/** The App's `fetch`, `template` and `values`. */
export function sourceFieldsOf(spec: Field): JsonMap {
  const listed = spec.at('sources').items();
  if (listed.length > 0) spec.at('source').drop('sources overrides it');
  else if (!spec.at('source').isSet) throw new Error('it has neither source nor sources');
  const all = listed.length > 0 ? listed : [spec.at('source')];
  const rendered = all.filter((one) => !one.at('ref').isSet || one.at('path').isSet || one.at('chart').isSet);
  if (rendered.length === 0) throw new Error('none of its sources has a path or a chart');
  const usesTool = (source: Field): boolean => source.at('helm').isSet || source.at('kustomize').isSet;
  const fields = rendered.some(usesTool) ? withSteps(rendered, all) : { fetch: rendered.map(inferredSourceOf) };
  // A source that no values file names has no effect.
  for (const source of all) if (!rendered.includes(source)) source.take();
  return fields;
}

/** Names a step for each source. Those of kustomize come first, since they also change the objects before them. */
function withSteps(rendered: readonly Field[], all: readonly Field[]): JsonMap {
  const charts = rendered.filter((source) => source.at('helm').isSet || source.at('chart').isSet);
  const helm = new Map(charts.map((source) => [source, helmSettingsOf(source, all)]));
  const files = [...helm.values()].flatMap((settings) => settings.files);
  const sources = [...new Set([...rendered, ...files.map(({ source }) => source)])];
  const folderOf = (source: Field): string => (source.at('chart').isSet ? '' : (subPathOf(source.at('path')) ?? ''));
  // Steps see only what is under subPath, so it must hold every values file.
  const subPathFor = (source: Field): string => {
    const paths = files.filter((file) => file.source === source).map(({ path }) => path);
    const folder = rendered.includes(source) ? folderOf(source) : posix.dirname(paths[0] ?? '');
    // The folder of optional files may be missing too.
    if (!rendered.includes(source) && [...helm.values()].some(({ optional }) => optional)) return '';
    return paths.every((path) => path.startsWith(`${folder}/`) && !path.includes('../')) ? folder : '';
  };
  const seenAt = ({ source, path }: ValuesFile): string | undefined => {
    const subPath = subPathFor(source);
    const mount = sources.length > 1 ? String(sources.indexOf(source)) : '';
    return [mount, path.slice(subPath === '' ? 0 : subPath.length + 1)].filter(Boolean).join('/') || undefined;
  };
  const pathOf = (source: Field): string | undefined => seenAt({ source, path: folderOf(source) });

  const others = rendered.filter((source) => !helm.has(source));
  const kustomizations = others.filter((source) => source.at('kustomize').isSet);
  for (const source of kustomizations.slice(1)) {
    source.note('is a further kustomization, whose settings would also change the objects of the one before', true);
  }
  const template: JsonMap[] = [...new Set([...kustomizations, ...others])].map((source) => ({
    kustomize: {
      path: pathOf(source),
      ...(kustomizations.includes(source) && kustomizeOptionsOf(source.at('kustomize'))),
    },
  }));
  const inline: Record<string, string> = {};
  for (const [source, settings] of helm) {
    const valuesFrom: JsonMap[] = settings.files.map((file) => ({ path: seenAt(file), optional: settings.optional }));
    // spec.values would reach every chart.
    if (helm.size > 1 && settings.values !== undefined) {
      const name = `values-${sources.indexOf(source)}.yaml`;
      inline[name] = toYaml(settings.values);
      valuesFrom.push({ path: `${sources.length}/${name}` });
    }
    template.push({ helmTemplate: { path: pathOf(source), ...settings.options, valuesFrom: unlessEmpty(valuesFrom) } });
  }
  const fetch = sources.map((source) =>
    others.includes(source) && !kustomizations.includes(source) && subPathFor(source) === folderOf(source)
      ? inferredSourceOf(source)
      : sourceOf(source, subPathFor(source) || undefined),
  );
  for (const source of others.filter((one) => !kustomizations.includes(one) && subPathFor(one) !== folderOf(one))) {
    source.note('gives both manifests and values from outside its path. List it once for each.', true);
  }
  if (Object.keys(inline).length > 0) fetch.push({ inline: { paths: inline } });
  return { fetch, values: helm.size === 1 ? [...helm.values()][0]?.values : undefined, template };
}

function inferredSourceOf(source: Field): JsonMap {
  const patterns = source.at('chart').isSet ? {} : patternsOf(source.at('directory'));
  return { ...sourceOf(source, subPathOf(source.at('path'))), ...patterns };
}

function sourceOf(source: Field, subPath: string | undefined): JsonMap {
  if (source.at('plugin').isSet) throw new Error(`${source.at('plugin').name} is a program that Towline cannot run`);
  const [url, revision] = [source.at('repoURL').requiredText(), source.at('targetRevision').text()];
  for (const key of ['name', 'ref', 'path']) source.at(key).take();
  const chart = source.at('chart').text();
  const repository = { url: url.includes('://') ? url : `oci://${url}` };
  if (chart !== undefined) {
    // In a URL with the scheme oci://, Argo CD takes the chart's name to be there already.
    if (url.startsWith('oci://') && url.endsWith(`/${chart}`)) repository.url = url.slice(0, -chart.length - 1);
    return { helmChart: { name: chart, version: revision, repository } };
  }
  if (url.startsWith('oci://')) {
    if (!source.at('helm').isSet) throw new Error('its source is an OCI artifact. Write an image or helmChart source.');
    return { helmChart: { name: posix.basename(url), version: revision, repository: { url: posix.dirname(url) } } };
  }
  return { git: { url, ...refOf(revision), subPath } };
}

export function refOf(revision: string | undefined): JsonMap {
  if (VERSION_RANGE.test(revision ?? '')) return { refSelection: { semver: { constraints: revision } } };
  return { ref: revision === 'HEAD' ? undefined : revision };
}
