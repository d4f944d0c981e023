// The refusals that may come from what the sandbox lacks, and so prove nothing about a real cluster.
import { canonicalJson, listAt, textAt, valueAt } from '../../../../api/json.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../../../api/object.ts';
import { ttlOf } from '../../../../apply/hooks/marks.ts';
import type { Deploy } from './deploy.ts';
import type { Entry, Layout } from './layout.ts';
import { nodePortsOf } from './services.ts';
import { POLICY, POLICY_BINDING } from './stored.ts';
import { isNamespaceUnknown, namedBy } from './unknowns.ts';
import { MUTATING, NAME_LABEL } from './webhooks.ts';
import type { Refusal } from './write.ts';

interface Case {
  deploy: Deploy;
  entry: Entry;
  refusal: Refusal;
  /** The webhook configurations that would see the object. */
  webhooks: readonly KubeObject[];
}

const DOUBTS: ((given: Case) => string | false | undefined)[] = [
  ({ refusal }) => ['NotFound', 'UnknownKind'].includes(refusal.reason) && 'The real cluster may have what is missing.',
  ({ refusal }) => refusal.cause.includes('status unknown for quota') && 'The sandbox cannot count for that quota.',
  ({ refusal, webhooks }) => {
    const webhook = webhooks.find(({ kind }) => kind === MUTATING);
    const isMendable =
      refusal.reason === 'Denied' || /violates PodSecurity|Required value|must specify/.test(refusal.cause);
    return isMendable && webhook && `The ${describeObject(idOf(webhook))} may mend that, and was not called.`;
  },
  ({ refusal, entry, deploy }) =>
    isNamespaceUnknown(deploy.layout, entry.planned.id.namespace) &&
    readsNamespace(deploy.layout, refusal) &&
    'That may depend on the labels of the Namespace, which the checkout does not declare.',
  ({ refusal, entry, deploy }) =>
    refusal.cause.includes('must support resize') &&
    !namedBy(entry.planned.manifest).some((id) => deploy.layout.declared.has(objectKey(id))) &&
    "The checkout does not declare the claim's StorageClass.",
  ({ refusal, entry, deploy }) =>
    refusal.reason === 'ImmutableField' &&
    ttlOf(deploy.earlier.get(entry.id)?.planned.manifest ?? entry.planned.manifest) !== undefined &&
    'The TTL of the earlier Job may have removed it.',
  ({ refusal, entry: { planned }, deploy }) => {
    if (!refusal.cause.includes('port is already allocated')) return false;
    const ports = nodePortsOf(planned.manifest);
    const isRival = ({ planned: other }: Entry): boolean =>
      other.key !== planned.key && nodePortsOf(other.manifest).some((port) => ports.includes(port));
    return (
      ![...deploy.layout.entries, ...deploy.earlier.values()].some(isRival) &&
      'The sandbox gave it to another Service by chance.'
    );
  },
];

/** A sentence that says why the refusal is no proof. Undefined if it is. */
export function doubtAbout(given: Case): string | undefined {
  return DOUBTS.map((doubt) => doubt(given)).find((text) => typeof text === 'string');
}

/** Whether a cluster may serve a kind that the sandbox does not: from a CRD, an APIService or a feature gate. */
export function mayBeServed({ apis }: Layout, { planned: { id, manifest } }: Entry): boolean {
  // A CRD's group has a dot, and the groups that Kubernetes serves take no CRD.
  if (apis.versionsOf(id).length > 0 || !id.group.includes('.')) return false;
  return !apis.groupVersions.includes(manifest.apiVersion);
}

/** Whether the policy that denied a request looks at more of a Namespace than its name. */
function readsNamespace({ declared }: Layout, { cause }: Refusal): boolean {
  const [, policy, binding] = /ValidatingAdmissionPolicy '([^']*)' with binding '([^']*)'/.exec(cause) ?? [];
  return [`${POLICY}//${policy}`, `${POLICY_BINDING}//${binding}`].some((key) => {
    const spec = declared.get(key)?.planned.manifest.spec ?? {};
    const selectors = ['matchConstraints', 'matchResources'].map((field) => valueAt(spec, field, 'namespaceSelector'));
    const labels = selectors.flatMap((selector) => [
      ...Object.keys(valueAt(selector, 'matchLabels') ?? {}),
      ...listAt(selector, 'matchExpressions').map((expression) => textAt(expression, 'key')),
    ]);
    return canonicalJson(spec).includes('namespaceObject') || labels.some((label) => label !== NAME_LABEL);
  });
}
