import { mkdir, readdir, readFile, stat } from 'node:fs/promises';
import type { AppName } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import type { StepContext } from '../engine.ts';
import type { ChartApis, RenderRequest } from '../request.ts';
import type { Files, Job } from '../tools/job.ts';
import type { ChartFiles } from './archive.ts';

/** Major versions, by the program's path and change time. */
const majors = new Map<string, number>();

interface HelmRun {
  release: AppName;
  where: string;
  flags: readonly string[];
  apis: ChartApis;
}

/**
 * Renders `chart/` into `out/`. With `--output-dir` helm has no manifest to check against the cluster, so it can use
 * the cluster's capabilities and still render a kind whose CRD is yet to be applied.
 */
export async function runHelm(job: Job, run: HelmRun, request: RenderRequest): Promise<void> {
  const { release, where, apis } = run;
  const major = await majorOf(job, where);
  // One level down, since a chart may call itself "..".
  await mkdir(job.path('out/release'), { recursive: true });
  const template = async (flags: readonly string[], reword?: (message: string) => string): Promise<void> => {
    const input = [`--namespace=${release.namespace}`, '--values=values.yaml', '--', release.name, './chart'];
    await job.run({ args: ['template', '--output-dir=out/release', ...run.flags, ...flags, ...input], where, reword });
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
    await job.write(new Map([['kubeconfig', kubeconfigFor(endpoint.url)]]));
    const flags = ['--kubeconfig=kubeconfig', '--dry-run=server', '--disable-openapi-validation'];
    await template(major === 3 ? [...flags, '--validate'] : flags, (message) => message.replaceAll(endpoint.url, ''));
  } finally {
    await endpoint.close();
  }
}

export function asChartFolder(chart: ChartFiles): Files {
  return new Map([...chart].map(([path, bytes]) => [`chart/${path}`, bytes]));
}

/** Only helm knows exactly what a `.helmignore` leaves out. */
export function packageChart({ tools, request }: StepContext, chart: ChartFiles, where: string): Promise<Uint8Array> {
  return tools.use('helm', asChartFolder(chart), request, async (job) => {
    await job.run({ args: ['package', '--destination=out', './chart'], where });
    const [name = ''] = await readdir(job.path('out'));
    return readFile(job.path(`out/${name}`));
  });
}

async function majorOf(job: Job, where: string): Promise<number> {
  const key = `${job.program} ${(await stat(job.program)).ctimeMs}`;
  const known = majors.get(key);
  if (known !== undefined) return known;
  const version = Buffer.from(await job.run({ args: ['version', '--short'], where })).toString();
  const [, major = 0, minor = 0] = /v(\d+)\.(\d+)/.exec(version)?.map(Number) ?? [];
  if (major === 4 || (major === 3 && minor >= 19)) return majors.set(key, major).get(key) ?? major;
  const cause = `${job.program} is helm ${version.trim()}`;
  throw new Failure({
    stage: 'render',
    reason: 'ToolNotFound',
    cause,
    hint: 'Install helm 4, or helm 3 from 3.19 on.',
  });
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
