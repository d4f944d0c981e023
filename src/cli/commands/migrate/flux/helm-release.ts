import { posix } from 'node:path';
import { numberAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { HELM_HOOK } from '../../../../api/other-tools/table.ts';
import { shortReleaseName } from '../../../../apply/helm-release/flux.ts';
import { joinPath } from '../../../../render/paths.ts';
import { unlessEmpty, type Draft } from '../draft.ts';
import type { Field } from '../field.ts';
import { asTemplate } from '../kustomize.ts';
import { chartOf, type Chart } from './chart.ts';
import type { Cluster, SpecReader } from './cluster.ts';
import { deletingOverlay, FLUX_SYSTEM } from './kinds.ts';
import { fetchOf } from './layout.ts';
import * as settings from './settings.ts';
import { valuesOf, type Values } from './values.ts';

const CHART = 'chart';
const DELETE_HOOKS = '(pre-delete,post-delete)';
/** The settings of Helm's actions that change no object, and that an App has nothing for. */
const OF_HELM_ITSELF = [
  'cleanupOnFail',
  'disableOpenAPIValidation',
  'disableSchemaValidation',
  'disableTakeOwnership',
  'disableWaitForJobs',
  'serverSideApply',
  'chartNameChangeStrategy',
  'replace',
  'force',
  'maxHistory',
  'persistentClient',
  'waitStrategy',
  'rollback',
  'keepHistory',
  'deletionPropagation',
];

export async function fromHelmRelease(reader: SpecReader, cluster: Cluster): Promise<Draft> {
  const { spec, context, sources } = reader;
  const { name, namespace = FLUX_SYSTEM } = context;
  const [install, upgrade] = [spec.at('install'), spec.at('upgrade')];
  const chart = await chartOf(reader, cluster);
  const { values, layers, given } = await valuesOf(spec, namespace, cluster);
  const { fetch, path, valuesFrom } = sourcesOf(chart, layers);
  const target = spec.at('targetNamespace').text();
  const helmTemplate = {
    path,
    name: shortReleaseName(spec.at('releaseName').text() ?? (target ? `${target}-${name}` : name)),
    namespace: target ?? namespace,
    skipCrds: skipsCrds(install, upgrade) || undefined,
  };
  const { steps, patches } = postRenderersOf(spec);
  const deploy = [{ apply: applyOf(spec) }];
  const overlays = [...patches, ...settings.commonMetadataOf(spec.at('commonMetadata')), ...withoutHooks(spec)];
  spec.at('interval').drop("the source's interval is the syncPeriod");
  upgrade.at('preserveValues').dropAndPause('the App has only the values in git');
  const [test, uninstall] = [spec.at('test'), spec.at('uninstall')];
  if (test.at('enable').flag()) test.note("is left out: an App runs no chart's tests");
  test.take();
  const unused = [spec, install, upgrade, uninstall].flatMap((part) => OF_HELM_ITSELF.map((key) => part.at(key)));
  unused.push(uninstall.at('timeout'), uninstall.at('disableWait'));
  const names = unused.filter((field) => field.take()).map((field) => field.name.replace(/^spec\./, ''));
  if (names.length > 0) spec.note(`has settings for Helm itself, which change no object: ${names.join(', ')}`);
  return {
    namespace,
    needs: sources.needs,
    given,
    createsNamespaces: install.at('createNamespace').flag() && target ? [{ name: target }] : undefined,
    helmRelease: { namespace, storageNamespace: spec.at('storageNamespace').text() ?? namespace },
    spec: {
      ...settings.identityOf(spec, context),
      defaultNamespace: helmTemplate.namespace,
      syncPeriod: sources.syncPeriod,
      paused: spec.at('suspend').flag() || sources.isSuspended || undefined,
      fetch,
      template: [{ helmTemplate }, ...steps],
      overlays: unlessEmpty(overlays),
      deploy,
      valuesFrom: unlessEmpty(valuesFrom),
      values,
    },
  };
}

/** A values file from outside the chart is a source of its own. */
function sourcesOf(chart: Chart, layers: Values['layers']): { fetch: JsonMap[]; path?: string; valuesFrom: JsonMap[] } {
  const all = [...chart.valuesFiles, ...layers];
  const path = all.some((layer) => 'file' in layer && typeof layer.file !== 'string') ? CHART : undefined;
  const fetch = [fetchOf(chart.folder, path)];
  const valuesFrom = all.map((layer) => {
    if ('origin' in layer) return layer.origin;
    if (typeof layer.file === 'string') return { path: joinPath(path ?? '', layer.file), optional: layer.optional };
    const folder = `values-${fetch.length}`;
    fetch.push(fetchOf(layer.file, folder));
    return { path: joinPath(folder, posix.basename(layer.file.from)) };
  });
  return { fetch, path, valuesFrom };
}

/** Patches alone become overlays, which are no templates. */
function postRenderersOf(spec: Field): { steps: JsonMap[]; patches: JsonMap[] } {
  const renderers = spec
    .at('postRenderers')
    .items()
    .map((entry) => entry.at('kustomize'))
    .map((one) => ({ patches: settings.patchesIn(one), images: one.at('images').items().map(settings.imageOf) }));
  const strategy = spec.at('postRenderStrategy');
  if (strategy.text() === 'nohooks' && renderers.length > 0)
    strategy.dropAndPause("the App's patches also reach hooks");
  const stepCount = renderers.findLastIndex(({ images }) => images.length > 0) + 1;
  const steps = renderers.slice(0, stepCount).map(({ patches, images }) => ({
    kustomize: {
      patches: unlessEmpty(patches.map((one) => ({ ...one, patch: asTemplate(one.patch) }))),
      images: unlessEmpty(images),
    },
  }));
  return { steps, patches: renderers.slice(stepCount).flatMap(({ patches }) => patches) };
}

function skipsCrds(install: Field, upgrade: Field): boolean {
  const atInstall = install.at('crds').text() ?? (install.at('skipCRDs').flag() ? 'Skip' : 'Create');
  const atUpgrade = upgrade.at('crds').text() ?? 'Skip';
  install.at('skipCRDs').take();
  const skips = atInstall === 'Skip' && atUpgrade === 'Skip';
  if (!skips && atUpgrade !== 'CreateReplace') {
    upgrade.at('crds').note("is not CreateReplace, but an App also upgrades what is in a chart's crds/");
  }
  return skips;
}

function withoutHooks(spec: Field): JsonMap[] {
  const [install, upgrade, uninstall] = ['install', 'upgrade', 'uninstall'].map((key) => spec.at(key, 'disableHooks'));
  const isOff = (field?: Field): boolean => field?.flag() ?? false;
  if (isOff(install) !== isOff(upgrade)) {
    (isOff(install) ? install : upgrade)?.dropAndPause('hooks can be left out only for both install and upgrade');
  }
  const selectors = [
    ...(isOff(install) && isOff(upgrade) ? [`${HELM_HOOK},${HELM_HOOK} notin ${DELETE_HOOKS}`] : []),
    ...(isOff(uninstall) ? [`${HELM_HOOK} in ${DELETE_HOOKS}`] : []),
  ];
  return selectors.map((annotationSelector) => deletingOverlay({ annotationSelector }));
}

function applyOf(spec: Field): JsonMap {
  const [install, upgrade, drift] = [spec.at('install'), spec.at('upgrade'), spec.at('driftDetection')];
  const [remediation, strategy] = [upgrade.at('remediation').take(), upgrade.at('strategy').take()];
  // An App retries a failed deploy without end, which is what the other settings ask for.
  for (const key of ['remediation', 'strategy']) install.at(key).take();
  const remediates = valueAt(remediation, 'remediateLastFailure') ?? (numberAt(remediation, 'retries') ?? 0) !== 0;
  const rollsBack = remediates === true && valueAt(strategy, 'name') !== 'RetryOnFailure';
  if (rollsBack && valueAt(remediation, 'strategy') === 'uninstall') {
    upgrade.at('remediation').note('uninstalls after a failure, where the App rolls back');
  }
  const [waitsNot] = [upgrade, install].map((action) => action.at('disableWait').flag());
  const timeouts = [upgrade, spec, install].map((part) => settings.timeoutOf(part.at('timeout')));
  const mode = drift.at('mode').text();
  return {
    adopt: true,
    wait: waitsNot ? false : undefined,
    timeout: timeouts.find(Boolean),
    drift: mode === 'enabled' ? 'correct' : 'report',
    ignoreFields:
      mode === 'enabled' || mode === 'warn' ? settings.ignoredFieldsOf(drift.at('ignore')) : void drift.take(),
    healthChecks: settings.healthChecksOf(spec),
    rollbackOnFailure: rollsBack || undefined,
  };
}
