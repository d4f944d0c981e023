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

/** A values file, by its path from the top of a source. */
export interface ValuesFile {
  source: Field;
  path: string;
}

export interface HelmSettings {
  options: JsonMap;
  files: ValuesFile[];
  /** True if a missing file gives no values. */
  optional: true | undefined;
  values: JsonMap | undefined;
}

/** `all` may include sources that only provide values files for `main`. */
export function helmSettingsOf(main: Field, all: readonly Field[]): HelmSettings {
  const helm = main.at('helm');
  for (const key of ['skipTests', 'version']) helm.at(key).take();
  helm.at('passCredentials').drop("credentials go only to the repository's host");
  helm.at('skipSchemaValidation').drop('values are always checked');
  for (const key of ['kubeVersion', 'apiVersions']) helm.at(key).dropAndPause("a chart always sees the cluster's");
  const layers = [...valuesOf(helm), ...helm.at('parameters').items().flatMap(parameterOf)];
  return {
    options: {
      name: helm.at('releaseName').text(),
      namespace: helm.at('namespace').text(),
      skipCrds: helm.at('skipCrds').flag() || undefined,
    },
    files: helm
      .at('valueFiles')
      .items()
      .flatMap((file) => valuesFileOf(file, main, all)),
    optional: helm.at('ignoreMissingValueFiles').flag() || undefined,
    values: unlessEmpty(layers)?.reduce((under, over) => mergeValues(under, over, true)),
  };
}

function valuesFileOf(file: Field, main: Field, all: readonly Field[]): ValuesFile[] {
  const [, ref, written = ''] = /^(?:\$([\w-]+)(?=\/))?(.*)$/s.exec(file.requiredText()) ?? [];
  const source = ref === undefined ? main : all.find((one) => one.at('ref').text() === ref);
  if (source === undefined || /[$*?[]|:\/\//.test(written)) {
    file.dropAndPause('valuesFrom takes no URL, pattern or variable');
    return [];
  }
  const [folder, path] = [main.at('chart').isSet ? undefined : subPathOf(main.at('path')), posix.normalize(written)];
  // A `..` stays, since in an ApplicationSet the chart's path may be one expression that stands for several folders.
  return [
    { source, path: path.startsWith('/') || folder === undefined ? path.replace(/^\//, '') : `${folder}/${path}` },
  ];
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
