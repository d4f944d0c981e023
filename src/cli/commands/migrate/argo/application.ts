import type { JsonMap } from '../../../../api/json.ts';
import { helmFieldsOf } from './helm.ts';
import { newAccount, newKubeconfig, unlessEmpty, type ConversionContext, type Draft } from '../draft.ts';
import type { Field } from '../field.ts';
import { kustomizeSteps, subPathOf, type Image } from '../kustomize.ts';

const VERSION_RANGE = /[*^~<>=|\s]|^v?\d+(\.\d+)?\.x\b/i;
const IMAGE = /^(?:([^=]+)=)?(.+?)(?::([^:/@]+))?(?:@(.+))?$/;
const OWN_CLUSTER = /^(in-cluster|https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?)$/;
/** Sync options that ask for what every App does anyway. */
const IMPLIED_OPTION =
  /^(ServerSideApply|ApplyOutOfSyncOnly|RespectIgnoreDifferences|FailOnSharedResource|SkipDryRunOnMissingResource|Validate)=true$|^(CreateNamespace|PruneLast|Replace)=false$/;

export function fromArgo(object: Field, context: ConversionContext): Draft {
  const spec = object.at('spec');
  const destination = spec.at('destination');
  const defaultNamespace = destination.at('namespace').text();
  const cluster = destination.at(destination.at('server').isSet ? 'server' : 'name');
  const isLocal = OWN_CLUSTER.test(cluster.requiredText());
  const project = spec.at('project');
  if (project.text() !== 'default') project.drop("limit the App by its account's rights, and set its windows");
  spec.at('revisionHistoryLimit').drop('an App keeps its last 10 deploys');
  object.at('operation').drop('it is a sync that Argo CD has yet to finish');
  const { apply, ...policy } = policyOf(spec.at('syncPolicy'), object.at('metadata', 'finalizers'));
  const ignoreFields = unlessEmpty(spec.at('ignoreDifferences').items().flatMap(ignoredOf));
  const options = spec.at('syncPolicy', 'syncOptions').items();
  if (ignoreFields !== undefined && !options.some((option) => option.text() === 'RespectIgnoreDifferences=true')) {
    spec.at('ignoreDifferences').note('is taken as with RespectIgnoreDifferences: no commit changes those fields');
  }
  return {
    // Prefer the destination: Argo CD's own namespace contains its credentials, and is deleted with Argo CD.
    namespace: (isLocal && defaultNamespace) || context.namespace,
    spec: {
      ...(isLocal ? newAccount(spec, context) : newKubeconfig(cluster, context)),
      defaultNamespace,
      paused: object.at('metadata', 'annotations', 'argocd.argoproj.io/skip-reconcile').text() === 'true' || undefined,
      ...sourceFieldsOf(spec),
      ...policy,
      deploy: [{ apply: { adopt: true, ...apply, ignoreFields } }],
      descriptor: descriptorOf(spec.at('info')),
    },
  };
}

function policyOf(policy: Field, finalizers: Field): JsonMap & { apply: JsonMap } {
  const automated = policy.at('automated');
  const isAutomated = automated.isSet && automated.at('enabled').flag() !== false;
  const [prunes, heals, allowEmpty] = ['prune', 'selfHeal', 'allowEmpty'].map((key) => automated.at(key).flag());
  const apply: JsonMap = { prune: prunes === true, drift: isAutomated && heals ? 'correct' : 'report', allowEmpty };
  let cascades = finalizers.items().some((name) => name.text()?.startsWith('resources-finalizer.argocd.argoproj.io'));
  for (const option of policy.at('syncOptions').items()) {
    const text = option.text() ?? '';
    if (text === 'PruneLast=true') apply.pruneWhenHealthy = true;
    else if (/^Prune=(false|confirm)$/.test(text)) apply.prune = false;
    else if (/^Delete=(false|confirm)$/.test(text)) cascades = false;
    else if (text === 'CreateNamespace=true') option.drop('for a new cluster, add the Namespace to the source');
    else if (!IMPLIED_OPTION.test(text))
      option.drop('an App always uses a strict server-side apply and a plain delete');
  }
  if (cascades && !apply.prune) finalizers.drop('an App that does not prune also keeps its objects at teardown');
  if (!prunes) automated.at('prune').note('is off, so the App deletes nothing, and neither does deleting the App');
  if (apply.drift === 'report') automated.at('selfHeal').note('is off, so drift stays until towline sync --force');
  if (!isAutomated) automated.note('is off, so each deploy waits for towline approve, the first one too');
  policy.at('retry').drop('retries start after 1s, double up to the syncPeriod, and never end');
  policy.at('managedNamespaceMetadata').drop('add the Namespace to the source, with these labels and annotations');
  return { approval: isAutomated ? undefined : 'manual', noopDelete: !cascades || undefined, apply };
}

function ignoredOf(rule: Field): JsonMap[] {
  for (const key of ['jqPathExpressions', 'managedFieldsManagers']) {
    rule.at(key).dropAndPause('list those fields in ignoreFields, as JSON pointers');
  }
  for (const key of ['group', 'namespace']) rule.at(key).drop('ignoreFields chooses objects by kind and name');
  const [kind, name, paths] = [rule.at('kind').text(), rule.at('name').text(), rule.at('jsonPointers').take()];
  return paths === undefined ? [] : [{ kind: kind === '*' ? undefined : kind, name, paths }];
}

function descriptorOf(info: Field): JsonMap | undefined {
  const entries = info.items().map((entry) => [entry.at('name').text() ?? '', entry.at('value').text() ?? ''] as const);
  const isLink = ([, value]: readonly [string, string]): boolean => /^https?:\/\//.test(value);
  const links = entries.filter(isLink).map(([description, url]) => ({ description, url }));
  const lines = entries.filter((entry) => !isLink(entry)).map((entry) => entry.join(': '));
  return info.isSet ? { links: unlessEmpty(links), notes: unlessEmpty(lines)?.join('\n') } : undefined;
}

/** The App's `fetch`, `template` and `values`. */
function sourceFieldsOf(spec: Field): JsonMap {
  const listed = spec.at('sources').items();
  if (listed.length > 0) spec.at('source').drop('sources overrides it');
  else if (!spec.at('source').isSet) throw new Error('it has neither source nor sources');
  const all = listed.length > 0 ? listed : [spec.at('source')];
  const rendered = all.filter((one) => !one.at('ref').isSet || one.at('path').isSet || one.at('chart').isSet);
  const [main, ...others] = rendered;
  if (main === undefined) throw new Error('none of its sources has a path or a chart');
  const usesTool = (source: Field): boolean => source.at('helm').isSet || source.at('kustomize').isSet;
  if (others.length > 0 && rendered.some(usesTool)) {
    throw new Error('it renders several sources, some with Helm or kustomize settings. Split it into one for each.');
  }
  if (main.at('helm').isSet) return helmFieldsOf(main, all, sourceOf);
  if (!main.at('kustomize').isSet) return { fetch: rendered.map(inferredSourceOf) };
  return { fetch: [sourceOf(main, subPathOf(main.at('path')))], template: unlessEmpty(stepsOf(main.at('kustomize'))) };
}

function inferredSourceOf(source: Field): JsonMap {
  const directory = source.at('directory');
  if (!source.at('chart').isSet && !directory.at('recurse').flag()) {
    directory.at('recurse').note('is off, but an App reads plain manifests in subfolders too. The diff shows any.');
  }
  for (const key of ['include', 'exclude']) directory.at(key).dropAndPause('list the files in a kustomization');
  if (directory.at('jsonnet').keys().length > 0) directory.at('jsonnet').dropAndPause('Towline has no Jsonnet');
  return sourceOf(source, subPathOf(source.at('path')));
}

function sourceOf(source: Field, subPath: string | undefined): JsonMap {
  if (source.at('plugin').isSet) throw new Error(`${source.at('plugin').name} is a program that Towline cannot run`);
  const [url, revision] = [source.at('repoURL').requiredText(), source.at('targetRevision').text()];
  source.at('name').drop("an App's sources have no names");
  source.at('repoURL').note('comes without credentials. If it needs them, add a secretRef.');
  const chart = source.at('chart').text();
  const repository = { url: url.includes('://') ? url : `oci://${url}` };
  if (chart !== undefined) return { helmChart: { name: chart, version: revision, repository } };
  if (url.startsWith('oci://')) throw new Error('its source is an OCI artifact. Write an image or helmChart source.');
  if (VERSION_RANGE.test(revision ?? '')) {
    return { git: { url, refSelection: { semver: { constraints: revision } }, subPath } };
  }
  return { git: { url, ref: revision === 'HEAD' ? undefined : revision, subPath } };
}

function stepsOf(spec: Field): JsonMap[] {
  for (const key of ['version', 'kubeVersion', 'apiVersions']) spec.at(key).drop('the agent has one kustomize');
  for (const key of ['forceCommonLabels', 'forceCommonAnnotations']) spec.at(key).take();
  spec.at('commonAnnotationsEnvsubst').dropAndPause("nothing fills in Argo CD's variables");
  const pairs = spec.at('commonLabels').map();
  if (JSON.stringify(pairs ?? {}).includes('$'))
    spec.at('commonLabels').note('has variables that nothing fills in', true);
  const includeSelectors = !spec.at('labelWithoutSelector').flag();
  const includeTemplates = spec.at('labelIncludeTemplates').flag() ?? false;
  return kustomizeSteps(spec, spec.at('images').items().map(imageOf), {
    namespace: spec.at('namespace').text(),
    labels: pairs && [{ pairs, includeSelectors, includeTemplates }],
    commonAnnotations: spec.at('commonAnnotations').map(),
    replicas: unlessEmpty(spec.at('replicas').items().map(replicasOf)),
  });
}

function replicasOf(entry: Field): JsonMap {
  return { name: entry.at('name').text(), count: Number(entry.at('count').take()) };
}

/** Parses an image as `kustomize edit set image` does. */
function imageOf(field: Field): Image {
  const text = field.requiredText();
  if (/[$*]/.test(text)) field.note('has a variable or a wildcard, which nothing fills in', true);
  const [, old, name, newTag, digest] = IMAGE.exec(text.slice(0, 2048)) ?? [];
  return { name: old ?? name, newName: old && name, newTag, digest };
}
