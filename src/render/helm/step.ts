import { Failure } from '../../api/failure.ts';
import type { HelmSpec } from '../../api/spec/steps.ts';
import type { Step } from '../engine.ts';
import type { FileOutput } from '../manifests/output.ts';
import { CHART_FILE, joinPath } from '../paths.ts';
import { nameOf, within, type Place } from '../place.ts';
import { releaseNameOf, type CrdKind, type RenderRequest } from '../request.ts';
import { folderWith, valuesFileOf } from '../tools/inputs.ts';
import { readToolOutput } from '../tools/objects.ts';
import { valuesOf } from '../values/layers.ts';
import type { ChartFiles } from './archive.ts';
import { ChartLoader, IGNORE_FILE, withoutTemplates } from './chart.ts';
import { byPath, kindsDefinedBy, readOutputDir, withoutRepeats, withoutTests } from './output.ts';
import { asChartFolder, runHelm } from './run.ts';

const TEMPLATE_IN_MESSAGE = /[\s(][\w.-]+\/((?:charts\/[\w.-]+\/)*templates\/[\w./-]+(?::\d+)?)/;

export function helmStep(spec: HelmSpec, field: string): Step {
  return {
    takesValues: true,
    async run(context, previous) {
      const { request, tools, workspace } = context;
      const folder = await folderWith(workspace, CHART_FILE, spec.path, field);
      const where = nameOf(within(folder, CHART_FILE));
      const loader = new ChartLoader(context);
      const chart = await loader.load(folder);
      // Packaging has already applied a published chart's .helmignore, which would now also match its subcharts' files.
      if (isPublished(request, folder)) chart.delete(IGNORE_FILE);
      // helm reads the chart's own values.yaml and schema.
      const merged = await valuesFileOf(context, await valuesOf(context, [], spec.valuesFrom, field), true);
      const values = await loader.scan(Buffer.from(merged ?? '{}'), 'data');
      const { name, namespace } = releaseNameOf(request.app);
      const release = { name: spec.name ?? name, namespace: spec.namespace ?? namespace };

      const template = async (files: ChartFiles, flags: string[], crds: CrdKind[]): Promise<FileOutput[]> => {
        const written = await tools.use(
          'helm',
          asChartFolder(files).set('values.yaml', values),
          request,
          async (job) => {
            const apis = { crds, kindNames: loader.kindNames };
            await runHelm(job, { release, where, flags, apis }, request).catch((error: unknown) => {
              throw locateInTemplate(error, nameOf(folder));
            });
            return readOutputDir(job.path('out'), nameOf(folder));
          },
        );
        return readToolOutput(context, written, { laterKeyWins: true });
      };
      // As under helm install, crds/ comes first and the templates see its kinds. Only helm knows which subcharts are on.
      const crds = loader.hasCrds
        ? withoutRepeats(await template(await withoutTemplates(chart), ['--include-crds'], []))
        : [];
      const { revision = 1, isUpgrade = false } = request.release ?? {};
      const numbered = await loader.withRevision(chart, revision, where);
      const templates = await template(numbered, isUpgrade ? ['--is-upgrade'] : [], kindsDefinedBy(crds));
      return [...previous, ...withoutTests([...crds, ...templates]).sort(byPath)];
    },
  };
}

/** Points a failure at the first template that helm's message names, which is the outermost one. */
function locateInTemplate(error: unknown, chartPath: string): unknown {
  if (!(error instanceof Failure) || error.details.reason !== 'TemplateFailed') return error;
  const [, path] = TEMPLATE_IN_MESSAGE.exec(error.details.cause) ?? [];
  return path === undefined ? error : new Failure({ ...error.details, where: joinPath(chartPath, path) });
}

function isPublished({ app, sources }: RenderRequest, { source }: Place): boolean {
  return app.spec.fetch[sources.findIndex(({ mount }) => mount === source.mount)]?.helmChart !== undefined;
}
