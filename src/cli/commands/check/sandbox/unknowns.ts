// What an object needs of a real cluster that the checkout does not tell.
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { describeObject, kindKeyOf, objectKey, type KubeObject, type ObjectId } from '../../../../api/object.ts';
import { podSpecPathOf } from '../../../../apply/fields/pod-spec.ts';
import { CRD_KIND } from '../../../../apply/protection.ts';
import { roleBoundBy } from './accounts.ts';
import { declaredOfKind, type Entry, type Layout } from './layout.ts';
import { rangesNeededBy } from './services.ts';
import { declaredNamespace } from './stand-ins.ts';
import { hasConversionWebhook, lacksParamKind, paramKindOf, POLICY, POLICY_BINDING } from './stored.ts';
import { isSelectedBy } from './webhooks.ts';

export interface Unknown {
  reason: string;
  cause: string;
}

const BUILT_IN_NAMESPACES = ['', 'default', 'kube-system', 'kube-public', 'kube-node-lease'];
const BUILT_IN_PRIORITIES = ['system-cluster-critical', 'system-node-critical'];

export function isNamespaceUnknown(layout: Layout, name: string): boolean {
  return !BUILT_IN_NAMESPACES.includes(name) && declaredNamespace(layout, name) === undefined;
}

export function unknownsOf(layout: Layout, entry: Entry, builtInRoles: ReadonlySet<string>): Unknown[] {
  const { manifest, id } = entry.planned;
  const role = roleBoundBy(manifest);
  const undeclared = [...namedBy(manifest), ...(role && !builtInRoles.has(objectKey(role)) ? [role] : [])].filter(
    (other) => !layout.declared.has(objectKey(other)),
  );
  const crd = layout.declared.get(`${CRD_KIND}//${entry.planned.resource?.plural}.${id.group}`)?.planned.manifest;
  const unknowns: [string, string | false | undefined][] = [
    [
      'UndeclaredNamespace',
      isNamespaceUnknown(layout, id.namespace) &&
        `the checkout declares no Namespace ${id.namespace}, so whether it exists, and its Pod Security level and quotas, are not known`,
    ],
    ...undeclared.map((other): [string, string] => [
      'UndeclaredObject',
      `it names the ${describeObject(other)}, which the checkout does not declare`,
    ]),
    ...rangesNeededBy(entry.placed.manifest).map((need): [string, string] => [
      'UnknownRange',
      `only the real cluster can tell whether ${need}`,
    ]),
    [
      'WebhookNotCalled',
      isConverted(manifest, crd) && `the conversion webhook of the CRD ${crd?.metadata.name} was not called`,
    ],
    ['PolicyNotApplied', whyNotInForce(layout, manifest)],
  ];
  return unknowns.flatMap(([reason, cause]) => (cause ? { reason, cause } : []));
}

/** The classes and the account that an object names, other than those that every cluster has. */
export function namedBy(manifest: KubeObject): ObjectId[] {
  const [kind, path] = [kindKeyOf(manifest), podSpecPathOf(manifest)];
  const pod = path && valueAt(manifest, ...path);
  const claims = kind === 'PersistentVolumeClaim' ? [manifest] : [];
  if (kind === 'StatefulSet.apps') claims.push(...(listAt(manifest, 'spec', 'volumeClaimTemplates') as KubeObject[]));
  const named = (group: string, kind: string, name: string | undefined, namespace = ''): ObjectId[] =>
    name ? [{ group, kind, namespace, name }] : [];
  const [account, priority] = [textAt(pod, 'serviceAccountName'), textAt(pod, 'priorityClassName')];
  const ingress = kind === 'Ingress.networking.k8s.io' ? textAt(manifest, 'spec', 'ingressClassName') : undefined;
  return [
    ...(account === 'default' ? [] : named('', 'ServiceAccount', account, manifest.metadata.namespace)),
    ...(BUILT_IN_PRIORITIES.includes(priority ?? '') ? [] : named('scheduling.k8s.io', 'PriorityClass', priority)),
    ...named('node.k8s.io', 'RuntimeClass', textAt(pod, 'runtimeClassName')),
    ...named('networking.k8s.io', 'IngressClass', ingress),
    ...claims.flatMap((claim) => named('storage.k8s.io', 'StorageClass', textAt(claim, 'spec', 'storageClassName'))),
  ];
}

function isConverted({ apiVersion }: KubeObject, crd: KubeObject | undefined): boolean {
  if (crd === undefined || !hasConversionWebhook(crd)) return false;
  const stored = listAt(crd, 'spec', 'versions').find((version) => valueAt(version, 'storage') === true);
  return !apiVersion.endsWith(`/${textAt(stored, 'name')}`);
}

/** Why a policy or its binding judges nothing in the sandbox. */
function whyNotInForce(layout: Layout, manifest: KubeObject): string | undefined {
  const notApplied = (why: string): string =>
    `the policy was not applied to any object: the checkout declares no ${why}`;
  if (kindKeyOf(manifest) === POLICY)
    return lacksParamKind(manifest, layout.apis) ? notApplied('CRD for its parameters') : undefined;
  if (kindKeyOf(manifest) !== POLICY_BINDING) return undefined;
  const name = textAt(manifest, 'spec', 'policyName') ?? '';
  const policy = layout.declared.get(`${POLICY}//${name}`)?.planned.manifest;
  if (policy === undefined) return notApplied(`ValidatingAdmissionPolicy ${name}`);
  const [params, ref] = [paramKindOf(policy), valueAt(manifest, 'spec', 'paramRef')];
  if (params === undefined || ref === undefined) return undefined;
  const isReferred = ({ planned: { id, manifest: other } }: Entry): boolean =>
    (textAt(ref, 'name') ?? id.name) === id.name &&
    (textAt(ref, 'namespace') ?? id.namespace) === id.namespace &&
    isSelectedBy(valueAt(ref, 'selector'), other.metadata.labels ?? {});
  return declaredOfKind(layout, kindKeyOf(params)).some(isReferred)
    ? undefined
    : notApplied(`${params.kind} for its paramRef`);
}
