import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { Failure } from '../../api/failure.ts';
import type { HelmSpec } from '../../api/spec/steps.ts';
import type { Step, StepContext } from '../engine.ts';
import { MAX_OUTPUT_LENGTH, MIB, tooLarge } from '../limits.ts';
import { CHART_FILE, cleanPath, joinPath } from '../paths.ts';
import { kindAt, nameOf, within, type Place } from '../place.ts';
import { noFiles } from '../problem.ts';
import { releaseNameOf, type RenderRequest } from '../request.ts';
import type { SourceFile } from '../source-file.ts';
import { rootWith, valuesFileOf } from '../tools/inputs.ts';
import type { Job } from '../tools/job.ts';
import { readToolOutput } from '../tools/objects.ts';
import { valuesOf } from '../values/layers.ts';
import { ChartLoader, IGNORE_FILE } from './chart.ts';
import { deployable } from './deployable.ts';
import { asChartFolder, runHelm } from './run.ts';

const TEMPLATE_IN_MESSAGE = /[\s(][\w.-]+\/((?:charts\/[\w.-]+\/)*templates\/[\w./-]+(?::\d+)?)/;

export function helmStep(spec: HelmSpec, field: string): Step {
  return {
    takesValues: true,
    async run(context, previous) {
      const { request, tools } = context;
      const folder = await chartFolder(context, spec, field);
      const where = nameOf(within(folder, CHART_FILE));
      const loader = new ChartLoader(context);
      const chart = await loader.load(folder);
      // It has done its work on a published chart, and would now also hit the subcharts.
      if (isPublished(request, folder)) chart.delete(IGNORE_FILE);
      const files = asChartFolder(await loader.withRevision(chart, request.release?.revision ?? 1, where));
      // helm reads the chart's own values.yaml and schema.
      const values = await valuesFileOf(context, await valuesOf(context, [], spec.valuesFrom, field), true);
      files.set('values.yaml', await loader.scan(Buffer.from(values ?? '{}'), 'data'));

      const { name, namespace } = releaseNameOf(request.app);
      const release = { name: spec.name ?? name, namespace: spec.namespace ?? namespace };
      const written = await tools.use('helm', files, request, async (job) => {
        await runHelm(job, release, where, request).catch((error: unknown) => {
          throw atItsTemplate(error, nameOf(folder));
        });
        return outputOf(job, nameOf(folder));
      });
      return [...previous, ...deployable(await readToolOutput(context, written, { laterKeyWins: true }))];
    },
  };
}

/** helm names the template under the chart's name, and the outermost first. Its lines of YAML are those of the output. */
function atItsTemplate(error: unknown, chartPath: string): unknown {
  if (!(error instanceof Failure) || error.details.reason !== 'TemplateFailed') return error;
  const [, path] = TEMPLATE_IN_MESSAGE.exec(error.details.cause) ?? [];
  return path === undefined ? error : new Failure({ ...error.details, where: joinPath(chartPath, path) });
}

async function chartFolder({ workspace }: StepContext, { path }: HelmSpec, field: string): Promise<Place> {
  const start = path === undefined ? await rootWith(workspace, [CHART_FILE], field) : cleanPath(path);
  const folder = start === undefined ? undefined : workspace.placeOf(start);
  if (folder !== undefined && (await kindAt(within(folder, CHART_FILE))) === 'file') return folder;
  const cause = `there is no ${CHART_FILE} at ${path ?? 'the root'}`;
  throw noFiles(path === undefined ? field : `${field}.path`, cause, workspace.roots);
}

function isPublished({ app, sources }: RenderRequest, { source }: Place): boolean {
  return app.spec.fetch[sources.findIndex(({ mount }) => mount === source.mount)]?.helmChart !== undefined;
}

/** One file for each template, under a folder that is named after the chart. */
async function outputOf(job: Job, chartPath: string): Promise<SourceFile[]> {
  const top = job.path('out');
  const files: SourceFile[] = [];
  let size = 0;
  for (const entry of await readdir(top, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const file = join(entry.parentPath, entry.name);
    const path = joinPath(chartPath, relative(top, file).split(sep).slice(2).join('/'));
    size += (await stat(file)).size;
    if (size > MAX_OUTPUT_LENGTH) throw tooLarge(path, `the objects add up to over ${MAX_OUTPUT_LENGTH / MIB} MiB`);
    files.push({ path, bytes: new Uint8Array(await readFile(file)) });
  }
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}
