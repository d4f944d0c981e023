import type { SourceFile } from '../../api/files.ts';
import { textAt } from '../../api/json.ts';
import { pauses } from '../../host/concurrency.ts';
import { refuseErrorPage } from '../../host/error-page.ts';
import type { StepContext } from '../engine.ts';
import { MAX_CHART_DEPTH, MAX_INPUT_BYTES, MIB, tooLarge } from '../limits.ts';
import { displayPath, type Location, CHART_FILE, joinPath } from '../paths.ts';
import { looksEncrypted, stillEncrypted } from '../sops/encrypted.ts';
import { parseConfig } from '../tools/inputs.ts';
import type { RandomCallIn } from '../trace.ts';
import { packChart, unpackChart, type ChartFiles } from './archive.ts';
import { dependenciesOf, locateDependency } from './dependencies.ts';
import type { ChartRepository } from './logins.ts';
import { BROAD_IGNORE_RULE, revisionTemplate } from './release.ts';
import { packageChart } from './run.ts';
import { linesAskingCluster, MAX_KIND_NAMES, scanFile } from './scan.ts';
import { withoutExternalRefs } from './schema.ts';

export const IGNORE_FILE = '.helmignore';

const SUBCHART = /^charts\/[^/._][^/]*(\.tgz|\/Chart\.yaml)$/;
const PACKAGED = /^(charts\/[^/]+\/)*charts\/[^/._][^/]*\.tgz$/;
const SCHEMA = /^(charts\/[^/]+\/)*values\.schema\.json$/;
const VALUES = /^(charts\/[^/]+\/)*values\.yaml$/;
const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;
const CRD = /^(charts\/[^/]+\/)*crds\//;
/** Larger files go to a worker. */
const MAX_MAIN_THREAD_BYTES = MIB / 4;
/** Larger files are not scanned. */
const MAX_SCANNED_BYTES = 4 * MIB;

/** Loads a chart with all its dependencies, so that helm has nothing to download. */
export class ChartLoader {
  /** The chart or one of its subcharts has a `crds/` folder. */
  hasCrds = false;
  /** A file or a value calls a function that uses randomness or the clock. */
  callsRandom = false;
  /** The words that could name a kind in `.Capabilities.APIVersions.Has`. */
  readonly kindNames = new Set<string>();
  /** No template of the chart or of its subcharts has more slashes in its path. */
  private templateDepth = 0;
  private readonly pause = pauses();
  private readonly budget = { bytes: MAX_INPUT_BYTES };

  constructor(
    private readonly context: StepContext,
    private readonly repositories: readonly ChartRepository[] = [],
  ) {}

  async load(folder: Location, depth = 0): Promise<ChartFiles> {
    const label = displayPath(folder);
    const files = await this.context.workspace.readFolder(folder);
    // A chart that many others depend on is read once, but copied for each.
    for (const bytes of files.values()) this.budget.bytes -= bytes.length + 512;
    if (this.budget.bytes < 0) throw tooLarge(label, 'the chart and its dependencies are too large');
    const present = await this.prepare(files, label, depth, 2 * depth);
    for (const [index, dependency] of (await dependenciesOf(this.context, files, label)).entries()) {
      if (present.has(dependency.name)) continue;
      const location = await locateDependency(this.context, dependency, folder, this.repositories);
      const loaded = await this.load(location, depth + 1);
      const hasIgnored = dependency.repository.startsWith('file://') && loaded.has(IGNORE_FILE);
      const packed = hasIgnored ? packageChart(this.context, loaded, dependency.where) : packChart(loaded);
      files.set(`charts/dependency-${index}.tgz`, await packed);
    }
    return files;
  }

  /** Makes the loaded chart see this `.Release.Revision`. */
  async withRevision(chart: ChartFiles, revision: number, where: string): Promise<ChartFiles> {
    if (revision === 1) return chart;
    const template = revisionTemplate(revision, this.templateDepth);
    if (!BROAD_IGNORE_RULE.test(Buffer.from(chart.get(IGNORE_FILE) ?? []).toString())) return chart.set(...template);
    // helm applies .helmignore to the chart's own files first, so that it cannot hide the added template.
    const kept = await unpackChart(await packageChart(this.context, chart, where), where, { bytes: MAX_INPUT_BYTES });
    kept.delete(IGNORE_FILE);
    return kept.set(...template);
  }

  /** Records what a file's template actions use. Returns the bytes for helm, with stubs if the render asks for them. */
  async scan(bytes: Uint8Array, kind: RandomCallIn): Promise<Uint8Array> {
    const { trace, stubs, workers } = this.context;
    trace.readsRelease ||= bytes.length > MAX_SCANNED_BYTES;
    if (bytes.length > MAX_SCANNED_BYTES) return bytes;
    await this.pause();
    const isLarge = bytes.length > MAX_MAIN_THREAD_BYTES;
    const found = isLarge ? await workers.run('scan', { bytes }, this.context) : scanFile(bytes);
    trace.readsRelease ||= found.readsRelease;
    for (const word of found.kindNames) if (this.kindNames.size < MAX_KIND_NAMES) this.kindNames.add(word);
    this.callsRandom ||= found.stubbed !== undefined;
    if (found.stubbed !== undefined) trace.randomCalls.add(kind);
    return (stubs.includes(kind) && found.stubbed) || bytes;
  }

  private async prepareSchema(file: SourceFile): Promise<Uint8Array> {
    await this.pause();
    if (file.bytes.length <= MAX_MAIN_THREAD_BYTES) return withoutExternalRefs(file);
    return this.context.workers.run('chartSchema', { file }, this.context);
  }

  /**
   * Checks and rewrites the files, also inside packaged subcharts, and returns the subcharts' names. `slashes` counts
   * the slashes in helm's path to this chart.
   */
  private async prepare(files: ChartFiles, label: string, depth: number, slashes: number): Promise<Set<unknown>> {
    if (depth > MAX_CHART_DEPTH) {
      throw tooLarge(label, `charts are nested more than ${MAX_CHART_DEPTH} deep`, 'Look for a dependency cycle.');
    }
    const names = new Set();
    for (const [name, bytes] of files) {
      const path = joinPath(label, name);
      let chartFile: Uint8Array | undefined = bytes;
      if (VALUES.test(name) && looksEncrypted(bytes)) throw stillEncrypted(path);
      if (VALUES.test(name)) refuseErrorPage({ path, bytes });
      if (SCHEMA.test(name)) files.set(name, await this.prepareSchema({ path, bytes }));
      else if (!PACKAGED.test(name)) files.set(name, await this.scan(bytes, TEMPLATE.test(name) ? 'template' : 'data'));
      const asking = TEMPLATE.test(name) ? linesAskingCluster(bytes) : [];
      if (asking.length > 0) this.context.trace.clusterQuestions.set(path, asking);
      this.hasCrds ||= CRD.test(name);
      const nesting = slashes + name.split('/').length;
      if (TEMPLATE.test(name)) this.templateDepth = Math.max(this.templateDepth, nesting);
      if (PACKAGED.test(name)) {
        const inner = await unpackChart(bytes, path, this.budget);
        await this.prepare(inner, path, depth + 1, nesting);
        files.set(name, await packChart(inner));
        chartFile = inner.get(CHART_FILE);
      }
      if (!SUBCHART.test(name) || chartFile === undefined) continue;
      names.add(textAt(await parseConfig(this.context, { path, bytes: new Uint8Array(chartFile) }), '0', 'name'));
    }
    return names;
  }
}

/** A copy of a loaded chart that renders only its `crds/`. */
export async function withoutTemplates(chart: ChartFiles): Promise<ChartFiles> {
  const files = new Map([...chart].filter(([name]) => !TEMPLATE.test(name)));
  for (const [name, bytes] of files) {
    if (!PACKAGED.test(name)) continue;
    const inner = await unpackChart(bytes, name, { bytes: 2 * MAX_INPUT_BYTES });
    files.set(name, await packChart(await withoutTemplates(inner)));
  }
  return files;
}
