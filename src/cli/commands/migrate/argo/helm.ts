import { posix } from 'node:path';
import { isMap, mergeValues, type JsonMap } from '../../../../api/json.ts';
import { typedValueOf } from '../../../../api/typed-text.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';
import { subPathOf } from '../kustomize.ts';

const MAX_PARAMETER_DEPTH = 32;
/** Helm reads such a number from `--set` as an integer, but from a values file as a float with an exponent. */
const LONG_INTEGER = /^-?[1-9]\d{6,}$/;

type SourceOf = (source: Field, subPath: string | undefined) => JsonMap;

/** A values file, by its path from the top of a source. */
interface ValuesFile {
  source: Field;
  path: string;
}

/** `all` may include sources that only provide values files for `main`. */
export function helmFieldsOf(main: Field, all: readonly Field[], sourceOf: SourceOf): JsonMap {
  const helm = main.at('helm');
  helm.at('skipTests').take();
  helm.at('version').drop('the agent has one helm');
  helm.at('passCredentials').drop("credentials go only to the repository's host");
  helm.at('skipSchemaValidation').drop('values are always checked');
  helm.at('ignoreMissingValueFiles').drop('a missing file is an error');
  helm.at('skipCrds').dropAndPause("the chart's crds/ are deployed");
  for (const key of ['kubeVersion', 'apiVersions']) helm.at(key).dropAndPause("a chart always sees the cluster's");

  const chartPath = main.at('chart').isSet ? undefined : subPathOf(main.at('path'));
  const valueFiles = helm.at('valueFiles').items();
  const files = valueFiles.flatMap((file) => valuesFileOf(file, main, all, chartPath ?? ''));
  const sources = [...new Set([main, ...files.map(({ source }) => source)])];
  // Steps see only what is under subPath, so it is set only if every file is there.
  const isWithin = files.every(({ source, path }) => source !== main || path.startsWith(`${chartPath}/`));
  const subPath = isWithin ? chartPath : undefined;
  const seenAt = ({ source, path }: ValuesFile): string => {
    const inSource = source === main ? posix.relative(`/${subPath ?? ''}`, `/${path}`) : path;
    return posix.join(sources.length > 1 ? String(sources.indexOf(source)) : '', inSource);
  };
  const path = seenAt({ source: main, path: chartPath ?? '' });
  const helmTemplate = {
    path: path === '.' ? undefined : path,
    name: helm.at('releaseName').text(),
    namespace: helm.at('namespace').text(),
    valuesFrom: unlessEmpty(files.map((file) => ({ path: seenAt(file) }))),
  };
  const layers = [...valuesOf(helm), ...helm.at('parameters').items().flatMap(parameterOf)];
  return {
    fetch: sources.map((source) => sourceOf(source, source === main ? subPath : undefined)),
    values: unlessEmpty(layers)?.reduce((under, over) => mergeValues(under, over, true)),
    template: [{ helmTemplate }],
  };
}

function valuesFileOf(file: Field, main: Field, all: readonly Field[], chartPath: string): ValuesFile[] {
  const text = file.requiredText();
  const [, ref, path = ''] = /^(?:\$([\w-]+)(?=\/))?(.*)$/s.exec(text) ?? [];
  const source = ref === undefined ? main : all.find((one) => one.at('ref').text() === ref);
  if (source !== undefined && !/[$*?[]|:\/\//.test(path)) {
    return [{ source, path: posix.resolve(`/${chartPath}`, path).slice(1) }];
  }
  file.dropAndPause('valuesFrom takes no URL, pattern or variable');
  return [];
}

function valuesOf(helm: Field): JsonMap[] {
  const [object, text] = [helm.at('valuesObject'), helm.at('values')];
  if (object.isSet) {
    text.drop('valuesObject overrides it');
    return [object.map() ?? {}];
  }
  return parseYamlDocuments(text.text() ?? '', text.name, { laterKeyWins: true }).map(({ value }) => {
    if (isMap(value)) return value;
    throw new Error(`${text.name} is not a map`);
  });
}

/** Parses a parameter as `helm --set` does. */
function parameterOf(parameter: Field): JsonMap[] {
  const [name, text] = [parameter.at('name').requiredText(), parameter.at('value').text() ?? ''];
  const keys = name.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
  if (keys.length > MAX_PARAMETER_DEPTH || keys.some((key) => /^$|[[\\,=]/.test(key)) || /[$\\]/.test(text)) {
    parameter.dropAndPause('it has a list index, an escape or a variable. Write it in values.');
    return [];
  }
  const isString = parameter.at('forceString').flag();
  const read = (item: string): unknown => {
    if (isString) return item;
    if (!LONG_INTEGER.test(item)) return typedValueOf(item);
    parameter.note('is a long number, and becomes a string, or the chart would print it with an exponent', true);
    return item;
  };
  const value = /^\{.*\}$/s.test(text) ? text.slice(1, -1).split(',').map(read) : read(text);
  return [keys.reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as JsonMap];
}
