// The refusals that may come from what the sandbox lacks, and so prove nothing about a real cluster.
import { distance } from 'fastest-levenshtein';
import { canonicalJson, listAt, textAt, valueAt } from '../../../../api/json.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../../../api/object.ts';
import { namespaceName } from '../../../../api/spec/fields.ts';
import { ttlOf } from '../../../../apply/hooks/marks.ts';
import { holdsStandIn } from '../render/encrypted.ts';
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

const MAX_TYPING_ERRORS = 2;
/** The only complaint is about what a feature gate allows. Several complaints would be in brackets. */
const NEEDS_GATE = /is invalid: (spec\.minReplicas: Invalid value: 0: |[^[].*(feature[ -]gate|feature is disabled))/i;

const DOUBTS: ((given: Case) => string | false | undefined)[] = [
  ({ refusal, entry }) =>
    ['NotFound', 'UnknownKind'].includes(refusal.reason) &&
    namespaceName.safeParse(entry.planned.id.namespace || 'none').success &&
    'The real cluster may have what is missing.',
  ({ refusal, entry }) =>
    refusal.reason !== 'Forbidden' &&
    !/field not declared|unknown field/.test(refusal.cause) &&
    holdsStandIn(entry.planned.manifest) &&
    'It has a stand-in for an encrypted value, which may be the cause.',
  ({ refusal }) => NEEDS_GATE.test(refusal.cause) && 'A feature gate of the real cluster may allow that.',
  ({ refusal }) => /^Timeout: |context deadline exceeded/.test(refusal.cause) && 'The sandbox was too slow.',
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

/** Why a real cluster may serve a kind that the sandbox does not. Undefined if the kind or its version is wrong. */
export function whyMayBeServed({ apis }: Layout, { planned: { id, manifest } }: Entry): string | undefined {
  const kind = `${id.kind} in ${manifest.apiVersion}`;
  // The group of a CRD has a dot, and Kubernetes adds no kinds to its own groups that have none.
  if (apis.versionsOf(id).length > 0 || !id.group.includes('.')) return undefined;
  if (!apis.builtInGroups.has(id.group)) return `the checkout has no CRD for the kind ${kind}`;
  const isMistyped = apis.builtInKinds.some((known) => distance(known, id.kind) <= MAX_TYPING_ERRORS);
  return isMistyped ? undefined : `the kind ${kind} needs a newer Kubernetes than the sandbox's, or a feature gate`;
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
