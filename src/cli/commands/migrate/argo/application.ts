import type { JsonMap } from '../../../../api/json.ts';
import { slug } from '../../../../render/nunjucks/slug.ts';
import { newAccount, newKubeconfig, unlessEmpty, type ConversionContext, type Draft } from '../draft.ts';
import type { Field } from '../field.ts';
import { ignoringOf } from './differences.ts';
import { sourceFieldsOf } from './sources.ts';

export const OWN_CLUSTER = /^(in-cluster|https?:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?)$/;
const KUBECONFIG =
  "Put a kubeconfig for this destination of Argo CD's under the key value. If it is the agent's own cluster, give the App an account instead.";
const CREATE_NAMESPACE = 'CreateNamespace=true';
/** Sync options that ask for what every App does anyway. */
const IMPLIED_OPTION =
  /^(ServerSideApply|ApplyOutOfSyncOnly|RespectIgnoreDifferences|FailOnSharedResource|SkipDryRunOnMissingResource|Validate|Prune|Delete)=true$|^(CreateNamespace|PruneLast|Replace|Force)=false$|^PrunePropagationPolicy=/;

export function fromArgo(object: Field, context: ConversionContext): Draft {
  const spec = object.at('spec');
  const destination = spec.at('destination');
  const defaultNamespace = destination.at('namespace').text();
  const cluster = destination.at(destination.at('server').isSet ? 'server' : 'name');
  const isLocal = OWN_CLUSTER.test(cluster.requiredText());
  const [project, isInCheckout] = [spec.at('project'), context.account === undefined];
  // In a checkout, all Apps of a cluster share its kubeconfig, and the AppProject itself is read.
  const kubeconfig = isInCheckout && !isLocal ? slug(cluster.requiredText()) : undefined;
  if (project.text() !== 'default' && !isInCheckout)
    project.drop("limit the App by its account's rights, and set its windows");
  spec.at('revisionHistoryLimit').drop('an App keeps its last 10 deploys');
  object.at('operation').drop('it is a sync that Argo CD has yet to finish');
  const { apply, ...policy } = policyOf(spec.at('syncPolicy'), object.at('metadata', 'finalizers'));
  const createsNamespaces = namespacesOf(spec.at('syncPolicy'), defaultNamespace, context);
  const ignoring = ignoringOf(spec, apply.drift);
  return {
    // Prefer the destination: Argo CD's own namespace contains its credentials, and is deleted with Argo CD.
    namespace: (isLocal && defaultNamespace) || context.namespace,
    createsNamespaces,
    needs: kubeconfig === undefined ? [] : [{ kind: 'Secret', name: kubeconfig, note: KUBECONFIG }],
    spec: {
      ...(isLocal ? newAccount(spec, context) : !isInCheckout && newKubeconfig(cluster, context)),
      ...(kubeconfig !== undefined && { cluster: { kubeconfigSecretRef: { name: kubeconfig } } }),
      defaultNamespace,
      paused: object.at('metadata', 'annotations', 'argocd.argoproj.io/skip-reconcile').text() === 'true' || undefined,
      ...sourceFieldsOf(spec),
      ...policy,
      deploy: [{ apply: { adopt: true, ...apply, ...ignoring } }],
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
    else if (text !== CREATE_NAMESPACE && !IMPLIED_OPTION.test(text))
      option.drop(`an App has no ${text}, and always uses a strict server-side apply and a plain delete`);
  }
  if (!prunes) automated.at('prune').note('is off, so the App deletes nothing, and neither does deleting the App');
  if (apply.drift === 'report') automated.at('selfHeal').note('is off, so drift stays until towline sync --force');
  if (!isAutomated) automated.note('is off, so each deploy waits for towline approve, the first one too');
  policy.at('retry').drop('retries start after 1s, double up to the syncPeriod, and never end');
  return { approval: isAutomated ? undefined : 'manual', noopDelete: !cascades || undefined, apply };
}

/** Only a written tree, where no account is given, has a place for the Namespace. */
function namespacesOf(
  policy: Field,
  name: string | undefined,
  { account }: ConversionContext,
): Draft['createsNamespaces'] {
  const metadata = policy.at('managedNamespaceMetadata');
  const option = policy
    .at('syncOptions')
    .items()
    .find((one) => one.text() === CREATE_NAMESPACE);
  if (account !== undefined) {
    option?.drop('for a new cluster, add the Namespace to the source');
    metadata.drop('add the Namespace to the source, with these labels and annotations');
    return undefined;
  }
  const [labels, annotations] = ['labels', 'annotations'].map(
    (key) => metadata.at(key).map() as Record<string, string> | undefined,
  );
  return option && name !== undefined ? [{ name, labels, annotations }] : undefined;
}

function descriptorOf(info: Field): JsonMap | undefined {
  const entries = info.items().map((entry) => [entry.at('name').text() ?? '', entry.at('value').text() ?? ''] as const);
  const isLink = ([, value]: readonly [string, string]): boolean => /^https?:\/\//.test(value);
  const links = entries.filter(isLink).map(([description, url]) => ({ description, url }));
  const lines = entries.filter((entry) => !isLink(entry)).map((entry) => entry.join(': '));
  return info.isSet ? { links: unlessEmpty(links), notes: unlessEmpty(lines)?.join('\n') } : undefined;
}
