// Converts the chart of a HelmRelease, from any kind of source, with its `valuesFiles`.
import { posix } from 'node:path';
import { below, CHART_FILE, joinPath } from '../../../../render/paths.ts';
import type { Field } from '../field.ts';
import { moved, pathIn, type Artifact, type Mount } from './artifact.ts';
import type { Cluster, SpecReader } from './cluster.ts';
import { ociOf } from './sources.ts';

const DEFAULTS = 'values.yaml';

export interface ValuesFile {
  /** Its path in the chart, or a source of its own. */
  file: string | Pick<Mount, 'source' | 'from'>;
  optional?: boolean;
}

export interface Chart {
  /** The chart's folder in its source. */
  folder: Pick<Mount, 'source' | 'from'>;
  valuesFiles: ValuesFile[];
}

export async function chartOf(reader: SpecReader, cluster: Cluster): Promise<Chart> {
  const { spec, sources, context } = reader;
  if (!spec.at('chartRef').isSet) {
    const template = spec.at('chart');
    template.at('metadata').drop('there is no HelmChart');
    sources.follow(template.at('spec'));
    return fromHelmChart(template.at('spec'), context.namespace, reader, cluster);
  }
  const opened = sources.open(spec.at('chartRef'), context.namespace);
  if (opened.kind === 'HelmChart') return fromHelmChart(opened.spec, opened.namespace, reader, cluster);
  if (opened.kind !== 'OCIRepository') return fromArtifact(sources.artifactOf(opened), spec.at('chartRef'), cluster);
  const { source } = ociOf(opened.spec, sources.secretsIn(opened.namespace), true);
  if (!cluster.hasFlag('DisableChartDigestTracking=true')) noteVersion(spec.at('chartRef'));
  return { folder: { source, from: '' }, valuesFiles: [] };
}

async function fromHelmChart(
  chart: Field,
  namespace: string | undefined,
  { sources }: SpecReader,
  cluster: Cluster,
): Promise<Chart> {
  const opened = sources.open(chart.at('sourceRef'), namespace);
  const strategy = chart.at('reconcileStrategy');
  const isPublished = opened.kind === 'HelmRepository';
  const mounts = isPublished
    ? [{ at: '', from: '', source: sources.publishedChart(chart, namespace, opened) }]
    : sources.artifactOf(opened).mounts;
  const path = isPublished ? '' : pathIn(chart.at('chart'));
  const folder = moved(mounts, path, '').findLast(({ at }) => at === '');
  if (folder === undefined) throw new Error(`its source has no folder ${path}`);
  if (path.endsWith('.tgz')) throw new Error('its chart is an archive in git. Unpack it, or publish it.');
  if (!isPublished) {
    // Flux ignores the version of a chart in git.
    chart.at('version').take();
    if (strategy.text() === 'Revision') noteVersion(strategy);
    else strategy.note("is not Revision, but the App deploys every change of the chart's files, whatever its version");
    const files = await cluster.files.list(mounts, path);
    if (files?.some(({ name, isIgnored }) => isIgnored && /(^|\/)(templates|crds)\/.*\.(ya?ml|tpl)$/.test(name))) {
      chart.at('chart').note('has templates that Flux ignores. List them in .helmignore.', true);
    }
  }
  strategy.take();

  const list = chart.at('valuesFiles');
  const optional = chart.at('ignoreMissingValuesFiles').flag() || undefined;
  const valuesFiles: ValuesFile[] = [];
  for (const entry of [chart.at('valuesFile'), ...list.items()].filter(({ isSet }) => isSet)) {
    const file = moved(mounts, pathIn(entry), '').findLast(({ at }) => at === '');
    const inChart = below(path, pathIn(entry));
    // A source cannot be optional.
    const tree = file && optional && inChart === undefined ? await cluster.files.open(file.source) : undefined;
    if (file === undefined || (tree && (await tree.kindOf(file.from)) !== 'file')) entry.drop('there is no such file');
    else valuesFiles.push(inChart === undefined ? { file } : { file: inChart, optional });
  }
  if (valuesFiles.length > 0 && !valuesFiles.some(({ file }) => file === DEFAULTS)) {
    list.note(
      "lacks the chart's values.yaml, which Flux then leaves out. The App has those defaults under its values.",
      true,
    );
  }
  if (valuesFiles.length > 0 && strategy.text() !== 'Revision') noteVersion(list);
  return { folder, valuesFiles: valuesFiles[0]?.file === DEFAULTS ? valuesFiles.slice(1) : valuesFiles };
}

/** The chart is at the top of the artifact, or in its only folder. */
async function fromArtifact({ mounts, merges }: Artifact, ref: Field, cluster: Cluster): Promise<Chart> {
  const [first] = mounts;
  const files = (await cluster.files.list(mounts, ''))?.filter(({ isIgnored }) => !isIgnored);
  const charts = files
    ?.filter(({ name }) => posix.basename(name) === CHART_FILE)
    .sort((a, b) => a.name.length - b.name.length);
  const path = charts?.[0]?.name.replace(/\/?Chart\.yaml$/, '') ?? first?.at ?? '';
  const [folder] = moved(
    [charts?.[0]?.mount ?? first].flatMap((mount) => mount ?? []),
    path,
    '',
  );
  if (folder === undefined || charts?.length === 0) throw new Error('its ExternalArtifact holds no chart');
  const isMixed =
    mounts.length > 1 ||
    files?.length !==
      (await cluster.files.list([{ ...folder, keeps: undefined }], ''))?.filter(({ isIgnored }) => !isIgnored).length;
  if (isMixed || merges.some(({ at }) => at !== joinPath(path, DEFAULTS))) {
    ref.note("is made of more or less than one chart's folder and values, and the App has only those", true);
  }
  return { folder, valuesFiles: merges.filter(({ at }) => at === joinPath(path, DEFAULTS)).map((file) => ({ file })) };
}

function noteVersion(field: Field): void {
  field.note("has Flux add a suffix to the chart's version. Pods with that version in a label restart once.");
}
