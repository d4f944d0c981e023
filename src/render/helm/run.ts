import { mkdir, readdir, readFile, stat } from 'node:fs/promises';
import { Failure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import type { StepContext } from '../engine.ts';
import { retriable } from '../errors.ts';
import type { FileOutput } from '../manifests/output.ts';
import { displayPath, type Location, CHART_FILE, joinPath } from '../paths.ts';
import type { ChartApis, RenderRequest } from '../request.ts';
import type { Files, Invocation, ToolFolder } from '../tools/tool-folder.ts';
import type { ChartFiles } from './archive.ts';
import { inCrdsFolders } from './crds.ts';
import { droppedHooksIn, readOutputDir } from './output.ts';

const TEMPLATE_IN_MESSAGE = /[\s(][\w.-]+\/((?:charts\/[\w.-]+\/)*templates\/[\w./-]+(?::\d+)?)/;
const VALUES_IN_MESSAGE = /(?<=failed to parse )values-(\d+)\.yaml/;

/** Major versions, by the program's path and change time. */
const majors = new Map<string, number>();

export interface HelmRun {
  /** Where the chart is in its source. */
  folder: Location;
  files: ChartFiles;
  /** Later files override earlier ones. */
  values: readonly SourceFile[];
  /** Without a name, helm takes that of `--name-template`, or `release-name`. */
  release: { name: string | undefined; namespace: string };
  flags: readonly string[];
  apis: ChartApis;
}

export interface HelmOutput {
  /** The text that each template gave. */
  written: SourceFile[];
  dropped: FileOutput[];
}

export async function helmTemplate(context: StepContext, run: HelmRun): Promise<FileOutput[]> {
  const { written, dropped } = await runHelm(context, run);
  return [...(await objectsOf(context, run, written)), ...dropped];
}

/** For a tool that reads helm's text itself. */
export async function helmOutput(context: StepContext, run: HelmRun): Promise<HelmOutput> {
  const output = await runHelm(context, run);
  await objectsOf(context, run, inCrdsFolders(output.written, run.folder));
  return output;
}

/** Also notes which of them come from `crds/`. */
async function objectsOf(context: StepContext, { folder }: HelmRun, files: SourceFile[]): Promise<FileOutput[]> {
  const objects = await context.workers.run('generated', { files, laterKeyWins: true }, context);
  await context.chartCrds.add(inCrdsFolders(objects, folder));
  return objects;
}

async function runHelm(context: StepContext, run: HelmRun): Promise<HelmOutput> {
  const chartPath = displayPath(run.folder);
  const files = asChartFolder(run.files);
  for (const [index, { bytes }] of run.values.entries()) files.set(`values-${index}.yaml`, bytes);
  const dropped: FileOutput[] = [];
  const onLog = (log: string): void => void dropped.push(...droppedHooksIn(log, chartPath));
  const written = await context.tools.use('helm', files, context.request, async (tool) => {
    await runTemplate(tool, run, context.request, onLog).catch((error: unknown) => {
      if (!(error instanceof Failure) || error.details.reason !== 'TemplateFailed') throw error;
      // The first template that helm's message names is the outermost one.
      const [, path] = TEMPLATE_IN_MESSAGE.exec(error.details.cause) ?? [];
      throw path === undefined ? error : new Failure({ ...error.details, where: joinPath(chartPath, path) });
    });
    return readOutputDir(tool.path('out'), chartPath);
  });
  return { written, dropped };
}

/**
 * Renders `chart/` into `out/`. With `--output-dir` helm has no manifest to check against the cluster, so it can use
 * the cluster's capabilities and still render a kind whose CRD is yet to be applied.
 */
async function runTemplate(
  tool: ToolFolder,
  run: HelmRun,
  request: RenderRequest,
  onLog: Invocation['onLog'],
): Promise<void> {
  const { folder, release, apis, values } = run;
  const where = joinPath(displayPath(folder), CHART_FILE);
  const major = await majorOf(tool, where);
  // The output goes one level down, since a chart may be named "..".
  await mkdir(tool.path('out/release'), { recursive: true });
  const template = async (flags: readonly string[], hidden = ''): Promise<void> => {
    const input = [`--namespace=${release.namespace}`, ...values.map((_, index) => `--values=values-${index}.yaml`)];
    const names = release.name === undefined ? ['./chart'] : [release.name, './chart'];
    const args = ['template', '--output-dir=out/release', ...run.flags, ...flags, ...input, '--', ...names];
    const rewritePaths = (message: string): string =>
      message.replaceAll(hidden, '').replace(VALUES_IN_MESSAGE, (name, at: string) => values[Number(at)]?.path ?? name);
    await tool.run({ args, where, rewritePaths, onLog });
  };

  const endpoint = await request.openCluster?.();
  if (endpoint === undefined) {
    const { version, groupVersions = [] } = request.cluster ?? {};
    const own = apis.crds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
    const flags = [...new Set([...groupVersions, ...own])].map((api) => `--api-versions=${api}`);
    return template(version === undefined ? flags : [`--kube-version=${version}`, ...flags]);
  }
  try {
    endpoint.setChartApis(apis);
    await tool.write(new Map([['kubeconfig', kubeconfigFor(endpoint.url)]]));
    const flags = ['--kubeconfig=kubeconfig', '--dry-run=server', '--disable-openapi-validation'];
    await template(major === 3 ? [...flags, '--validate'] : flags, endpoint.url);
  } finally {
    await endpoint.close();
  }
}

function asChartFolder(chart: ChartFiles): Files {
  return new Map([...chart].map(([path, bytes]) => [`chart/${path}`, bytes]));
}

/** Only helm knows exactly what a `.helmignore` leaves out. */
export function packageChart({ tools, request }: StepContext, chart: ChartFiles, where: string): Promise<Uint8Array> {
  return tools.use('helm', asChartFolder(chart), request, async (tool) => {
    await tool.run({ args: ['package', '--destination=out', './chart'], where });
    const [name = ''] = await readdir(tool.path('out'));
    return readFile(tool.path(`out/${name}`));
  });
}

async function majorOf(tool: ToolFolder, where: string): Promise<number> {
  const { program } = tool.options;
  const key = `${program} ${(await stat(program)).ctimeMs}`;
  const known = majors.get(key);
  if (known !== undefined) return known;
  const version = Buffer.from(await tool.run({ args: ['version', '--short'], where })).toString();
  const [, major = 0, minor = 0] = /v(\d+)\.(\d+)/.exec(version)?.map(Number) ?? [];
  if (major !== 4 && !(major === 3 && minor >= 19)) {
    const hint = 'Install helm 4, or helm 3 from 3.19 on.';
    throw retriable('ToolNotFound', undefined, `${program} is helm ${version.trim()}`, hint);
  }
  majors.set(key, major);
  return major;
}

function kubeconfigFor(server: string): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'app', cluster: { server } }],
    contexts: [{ name: 'app', context: { cluster: 'app' } }],
    'current-context': 'app',
  });
}
