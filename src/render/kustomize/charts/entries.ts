import { z } from 'zod';
import { isMap, textAt, type JsonMap } from '../../../api/json.ts';
import { callsRandomFunction } from '../../helm/random.ts';
import { invalid } from '../../errors.ts';
import { lowerCased, unknownField, type Field } from '../fields.ts';

export const CHART_GENERATOR = 'HelmChartInflationGenerator';

/** Unlike a chart, a name template has Sprig's functions for the environment and for DNS. */
const READS_OUTSIDE = /\b(env|expandenv|getHostByName)\b/;

const text = z
  .string('must be a string, so put it in quotes')
  .max(2048)
  .regex(/^[^\0]*$/, 'must be text');
const texts = (max: number): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(text, 'must be a list').max(max, `must have at most ${max} entries`).default([]);
const flag = z.boolean('must be true or false').default(false);

const chart = z.object({
  name: text.default('').refine(Boolean, 'is missing'),
  version: text.optional(),
  repo: text.optional(),
  devel: flag,
  releaseName: text.optional(),
  nameTemplate: text
    .refine((template) => !READS_OUTSIDE.test(template), 'may not read the environment or look up a host')
    .refine((template) => !callsRandomFunction(template), 'would give each release another name')
    .optional(),
  namespace: text.optional(),
  valuesFile: text.optional(),
  additionalValuesFiles: texts(64),
  valuesInline: z.custom<JsonMap>(isMap, 'must be a map').default({}),
  valuesMerge: z.enum(['override', 'merge', 'replace'], 'must be override, merge or replace').default('override'),
  includeCRDs: flag,
  skipHooks: flag,
  skipTests: flag,
  apiVersions: texts(1024),
  kubeVersion: text.optional(),
  debug: flag,
});

/** One chart to render. `where` names its entry, for messages. */
export type ChartEntry = z.output<typeof chart> & { chartHome: string; where: string };

/** The fields of `helmChartInflationGenerator` that kustomize still reads, with their names in `helmCharts`. */
const RENAMED = {
  chartName: 'name',
  chartVersion: 'version',
  chartRepoUrl: 'repo',
  values: 'valuesFile',
  valuesLocal: 'valuesInline',
  valuesMerge: 'valuesMerge',
  releaseName: 'releaseName',
};
const OLD_FIELDS = [
  ...Object.keys(RENAMED),
  ...'chartHome chartRepoName helmBin helmHome releaseNamespace extraArgs'.split(' '),
];
const FIELDS = Object.keys(chart.shape);
const GLOBALS = ['chartHome', 'configHome'];

/** The entries of `helmCharts` and `helmChartInflationGenerator`. `namespace` is for those that name none. */
export function chartEntriesOf(fields: readonly Field[], namespace: string | undefined, file: string): ChartEntry[] {
  const valueOf = (field: string): unknown => fields.findLast(({ name }) => name === field)?.value;
  const listed = (field: string, names: readonly string[]): { settings: JsonMap; where: string }[] => {
    const entries = valueOf(field) ?? [];
    if (!Array.isArray(entries)) throw invalid('InvalidKustomization', file, `${field} must be a list`);
    return entries.map((entry, index) => {
      const where = `${file}: ${field}[${index}]`;
      return { settings: settingsIn(entry, names, where), where };
    });
  };
  const old = listed('helmChartInflationGenerator', OLD_FIELDS);
  const renamed = old.map(({ settings, where }) => ({
    settings: Object.fromEntries(Object.entries(RENAMED).map(([before, name]) => [name, settings[before]])),
    where,
  }));
  const globals = valueOf('helmGlobals');
  const { chartHome } =
    globals === undefined
      ? (old.findLast(({ settings }) => settings.chartHome)?.settings ?? {})
      : settingsIn(globals, GLOBALS, `${file}: helmGlobals`);
  return [...listed('helmCharts', FIELDS), ...renamed].map(({ settings, where }) =>
    entryOf({ namespace, ...settings, chartHome }, where),
  );
}

/** As in kustomize, a generator takes neither `helmGlobals` nor the kustomization's namespace. */
export function chartEntryOfGenerator(generator: JsonMap, file: string): ChartEntry {
  const where = `${file}: ${CHART_GENERATOR} ${textAt(generator, 'metadata', 'name') ?? ''}`;
  return entryOf(settingsIn(generator, [...FIELDS, ...GLOBALS, 'apiVersion', 'kind', 'metadata'], where), where);
}

/** kustomize ignores the letter case of fields, and takes null or an empty string as not set. */
function settingsIn(entry: unknown, names: readonly string[], where: string): JsonMap {
  if (!isMap(entry)) throw invalid('InvalidKustomization', where, 'this is not a map', 'Write key: value lines.');
  const settings = Object.entries(entry).map(([key, value]) => {
    const name = names.find((known) => known.toLowerCase() === lowerCased(key, where));
    if (name === undefined) throw unknownField(key, where);
    return [name, value] as const;
  });
  return Object.fromEntries(settings.filter(([, value]) => value !== null && value !== ''));
}

function entryOf(settings: JsonMap, where: string): ChartEntry {
  const { data, error } = chart.extend({ chartHome: text.default('charts') }).safeParse(settings);
  if (data !== undefined) return { ...data, where };
  const [issue] = error.issues;
  throw invalid('InvalidKustomization', where, `${issue?.path.join('.')} ${issue?.message}`);
}
