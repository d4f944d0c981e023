import { posix } from 'node:path';
import { Failure } from '../../../api/failure.ts';
import type { SourceFile } from '../../../api/files.ts';
import { canonicalJson } from '../../../api/json.ts';
import { source } from '../../../api/spec/sources.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import { refuseErrorPage } from '../../../host/error-page.ts';
import type { StepContext } from '../../engine.ts';
import { invalid } from '../../errors.ts';
import type { ChartFiles } from '../../helm/archive.ts';
import { ChartLoader, withoutTemplates } from '../../helm/chart.ts';
import { locateDependency } from '../../helm/dependencies.ts';
import type { ChartRepository } from '../../helm/logins.ts';
import { kindsDefinedBy } from '../../helm/output.ts';
import { helmOutput, helmTemplate, type HelmOutput, type HelmRun } from '../../helm/run.ts';
import { MAX_VALUES_LENGTH, valuesTooLarge } from '../../limits.ts';
import { CHART_FILE, childOf, displayPath, kindAt, type Location } from '../../paths.ts';
import { releaseNameOf } from '../../request.ts';
import { looksEncrypted, stillEncrypted } from '../../sops/encrypted.ts';
import { jsonAsYaml } from '../../tools/objects.ts';
import { locate } from '../locate.ts';
import type { ChartEntry } from './entries.ts';

const CHART_NAME = source.shape.helmChart.unwrap().shape.name;
/** The range that helm's `--devel` stands for. */
const ANY_VERSION = '>0.0.0-0';
const FLAGS = { includeCRDs: '--include-crds', skipHooks: '--no-hooks', skipTests: '--skip-tests' } as const;

export interface InflatedChart extends HelmOutput {
  folder: Location;
  callsRandom: boolean;
}

/** Does for one entry what kustomize's `--enable-helm` would. `home` is the folder of the entry's kustomization. */
export async function inflateChart(
  context: StepContext,
  entry: ChartEntry,
  home: Location,
  repositories: readonly ChartRepository[],
): Promise<InflatedChart> {
  const { request, trace } = context;
  const folder = await locateChart(context, entry, home, repositories);
  const { readsRelease } = trace;
  const loader = new ChartLoader(context, repositories);
  const files = await loader.load(folder);
  const { releaseName, nameTemplate, kubeVersion, apiVersions } = entry;
  const release = { name: releaseName, namespace: entry.namespace ?? releaseNameOf(request.app).namespace };
  const given = request.helmValues?.get(`${release.namespace}/${releaseName ?? 'release-name'}`);
  const unscanned = given
    ? [asValuesFile(entry.where, canonicalJson(given))]
    : await valuesOf(context, entry, home, folder);
  const values = await mapLimited(unscanned, 1, async ({ path, bytes }) => ({
    path,
    bytes: await loader.scan(bytes, 'data'),
  }));
  // Under kustomize a chart always sees an install at revision 1.
  trace.readsRelease = readsRelease;

  const pinsCluster = kubeVersion !== undefined || apiVersions.length > 0;
  const cluster = {
    version: kubeVersion ?? request.cluster?.version,
    groupVersions: apiVersions.length > 0 ? apiVersions : request.cluster?.groupVersions,
  };
  const own = pinsCluster ? { ...context, request: { ...request, cluster, openCluster: undefined } } : context;
  const flags = [
    ...Object.entries(FLAGS).flatMap(([field, flag]) => (entry[field as keyof typeof FLAGS] ? flag : [])),
    ...(nameTemplate === undefined ? [] : [`--name-template=${nameTemplate}`]),
  ];
  const run = (chart: ChartFiles, crds: HelmRun['apis']['crds']): HelmRun => {
    return { folder, files: chart, values, release, flags, apis: { crds, kindNames: loader.kindNames } };
  };
  // Otherwise the chart could not look up a kind that it is about to install.
  const addsKinds = entry.includeCRDs && loader.hasCrds && own.request.openCluster !== undefined;
  const crds = addsKinds ? kindsDefinedBy(await helmTemplate(own, run(await withoutTemplates(files), []))) : [];
  return { folder, callsRandom: loader.callsRandom, ...(await helmOutput(own, run(files, crds))) };
}

/** As in kustomize, a copy in `chartHome` wins over the repository. */
async function locateChart(
  context: StepContext,
  { name, version, repo, devel, chartHome, where }: ChartEntry,
  home: Location,
  repositories: readonly ChartRepository[],
): Promise<Location> {
  const path = posix.join(chartHome, repo && version ? `${name}-${version}` : '', name);
  try {
    const copy = context.workspace.resolve(home, path, where);
    if ((await kindAt(childOf(copy, CHART_FILE))) === 'file') return copy;
  } catch (error) {
    // A chartHome outside the source is only where kustomize would put its download.
    if (repo === undefined || !(error instanceof Failure) || error.details.reason !== 'InvalidPath') throw error;
  }
  if (repo === undefined) {
    throw invalid('FileNotFound', where, `there is no chart at ${path}`, 'Commit it there, or set repo.');
  }
  if (!/^(https?|oci):\/\//.test(repo)) {
    throw invalid('InvalidKustomization', where, 'repo must start with https://, http:// or oci://');
  }
  if (!CHART_NAME.safeParse(name).success) {
    throw invalid('InvalidKustomization', where, `${JSON.stringify(name)} is not the name of a chart`);
  }
  const dependency = { name, version: version ?? (devel ? ANY_VERSION : ''), repository: repo, where };
  return locateDependency(context, dependency, home, repositories);
}

/** The files that kustomize would pass to helm. The first is by default the chart's own `values.yaml`. */
async function valuesOf(
  context: StepContext,
  { valuesFile, additionalValuesFiles, valuesInline: inline, valuesMerge, where }: ChartEntry,
  home: Location,
  chart: Location,
): Promise<SourceFile[]> {
  const read = async (reference: string): Promise<SourceFile> => {
    const { location } = await locate(context, reference, { folder: home, where }, 'file');
    const file = await context.workspace.readAt(location);
    if (looksEncrypted(file.bytes)) throw stillEncrypted(file.path);
    refuseErrorPage(file);
    await context.workers.run('lookalikes', { files: [file] }, context);
    return file;
  };
  const readFirst = async (): Promise<SourceFile> => {
    if (valuesFile !== undefined) return read(valuesFile);
    const defaults = childOf(chart, 'values.yaml');
    if ((await kindAt(defaults)) === 'file') return context.workspace.readAt(defaults);
    return { path: displayPath(defaults), bytes: new Uint8Array() };
  };
  const withInline = async (): Promise<SourceFile> => {
    const task = valuesMerge !== 'replace' && { file: await readFirst(), inline, inlineWins: valuesMerge !== 'merge' };
    const json = task ? await context.workers.run('inlineValues', task, context) : canonicalJson(inline);
    return asValuesFile(`${where}.valuesInline`, json);
  };
  const first = await (Object.keys(inline).length > 0 ? withInline() : readFirst());
  const files = [first, ...(await mapLimited(additionalValuesFiles, 1, read))];
  if (files.reduce((sum, { bytes }) => sum + bytes.length, 0) > MAX_VALUES_LENGTH) throw valuesTooLarge();
  return files;
}

function asValuesFile(path: string, json: string): SourceFile {
  return { path, bytes: Buffer.from(`${jsonAsYaml(json)}\n`) };
}
