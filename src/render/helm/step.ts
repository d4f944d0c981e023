import type { HelmSpec } from '../../api/spec/steps.ts';
import { toYaml } from '../../api/yaml.ts';
import type { Engine, StepContext } from '../engine.ts';
import { byPath, type FileOutput } from '../manifests/output.ts';
import { displayPath, childOf, type Location, CHART_FILE } from '../paths.ts';
import { inReleaseNamespace } from '../release-namespace.ts';
import { releaseNameOf, type CrdKind, type RenderRequest } from '../request.ts';
import { requireStepFolder, valuesFileOf } from '../tools/inputs.ts';
import { valuesOf } from '../values/layers.ts';
import type { ChartFiles } from './archive.ts';
import { ChartLoader, IGNORE_FILE, withoutTemplates } from './chart.ts';
import { kindsDefinedBy, withoutRepeats, withoutTests } from './output.ts';
import { helmTemplate } from './run.ts';

const VALUES_FILE = 'values.yaml';

export const runHelm: Engine<HelmSpec> = async (spec, field, context, previous) => {
  const { request, workspace } = context;
  const folder = await requireStepFolder(workspace, CHART_FILE, spec.path, field);
  const loader = new ChartLoader(context, spec.repositories);
  const chart = await loader.load(folder);
  // Packaging has already applied a published chart's .helmignore, which would now also match its subcharts' files.
  if (isPublished(request, folder)) chart.delete(IGNORE_FILE);
  // A published chart is read as helm reads it, since its user cannot mend it.
  else await checkOwnValues(context, folder, chart.get(VALUES_FILE));
  const { name, namespace } = releaseNameOf(request.app);
  const release = { name: spec.name ?? name, namespace: spec.namespace ?? namespace };
  const given = request.helmValues?.get(`${release.namespace}/${release.name}`);
  // helm reads the chart's own values.yaml and schema.
  const merged = given
    ? toYaml(given)
    : await valuesFileOf(context, await valuesOf(context, [], spec.valuesFrom, field), true);
  const values = [{ path: VALUES_FILE, bytes: await loader.scan(Buffer.from(merged ?? '{}'), 'data') }];

  const template = (files: ChartFiles, flags: string[], crds: CrdKind[]): Promise<FileOutput[]> =>
    helmTemplate(context, { folder, files, values, release, flags, apis: { crds, kindNames: loader.kindNames } });

  // As under helm install, crds/ comes first and templates see its kinds. Only helm knows the enabled subcharts.
  const wantsCrds = loader.hasCrds && spec.skipCrds !== true;
  const crdFiles = wantsCrds ? await template(await withoutTemplates(chart), ['--include-crds'], []) : [];
  const crds = withoutRepeats(crdFiles);
  const { revision = 1, isUpgrade = false } = request.release ?? {};
  const numbered = await loader.withRevision(chart, revision, displayPath(childOf(folder, CHART_FILE)));
  const templates = await template(numbered, isUpgrade ? ['--is-upgrade'] : [], kindsDefinedBy(crds));
  const files = withoutTests([...crds, ...templates]).sort(byPath);
  return [...previous, ...(release.namespace === namespace ? files : inReleaseNamespace(files, release.namespace))];
};

function isPublished({ app, sources }: RenderRequest, { source }: Location): boolean {
  return app.spec.fetch[sources.findIndex(({ mount }) => mount === source.mount)]?.helmChart !== undefined;
}

async function checkOwnValues(context: StepContext, folder: Location, bytes: Uint8Array | undefined): Promise<void> {
  const path = displayPath(childOf(folder, VALUES_FILE));
  if (bytes !== undefined)
    await context.workers.run('lookalikes', { files: [{ path, bytes: new Uint8Array(bytes) }] }, context);
}
