import type { JsonMap } from '../../api/json.ts';
import { invalid } from '../errors.ts';

/** The fields of a kustomization, by what they refer to. An unknown field might load anything, so it is refused. */
const FIELDS = {
  bases: ['resources', 'bases', 'components'],
  plugins: ['generators', 'transformers', 'validators'],
  files: ['crds', 'configurations'],
  patchesOrFiles: ['patchesStrategicMerge'],
  settings: ['openapi', 'patches', 'patchesJson6902', 'replacements', 'configMapGenerator', 'secretGenerator'],
  helm: ['helmCharts', 'helmChartInflationGenerator'],
  nothing: `apiVersion kind metadata namespace namePrefix nameSuffix commonLabels labels commonAnnotations images
    imageTags replicas vars sortOptions generatorOptions buildMetadata helmGlobals`.split(/\s+/),
};

export interface Field {
  name: string;
  role: keyof typeof FIELDS;
  value: unknown;
}

const BY_LOWER_CASE = new Map(
  Object.entries(FIELDS).flatMap(([role, names]) =>
    names.map((name) => [name.toLowerCase(), { name, role: role as Field['role'] }] as const),
  ),
);

/** kustomize ignores the letter case of fields. */
export function fieldsOf(kustomization: JsonMap, where: string): Field[] {
  return Object.entries(kustomization).flatMap(([key, value]) => {
    const field = BY_LOWER_CASE.get(lowerCased(key, where));
    if (field === undefined) throw unknownField(key, where);
    return value === null ? [] : [{ ...field, value }];
  });
}

/** Only letters and digits are allowed. kustomize could read another key as a merge key, or case-fold it to a field. */
export function lowerCased(key: string, where: string): string {
  if (!/^[A-Za-z0-9]+$/.test(key)) throw unknownField(key, where);
  return key.toLowerCase();
}

export function unknownField(key: string, where: string): Error {
  return invalid('InvalidKustomization', where, `there is no field ${JSON.stringify(key)}`, 'Check its spelling.');
}
