import type { JsonMap } from '../../../api/json.ts';
import { sourceFieldsOf } from './argo-sources.ts';
import { newAccount, newKubeconfig, unlessEmpty, type ConversionContext, type Draft } from './draft.ts';
import type { Field } from './field.ts';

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
