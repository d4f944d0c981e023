// The sandbox calls no webhook. This tells which would have seen an object.
import { selects } from '../../../../api/label-selector.ts';
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { groupOf, kindKey, type KubeObject } from '../../../../api/object.ts';
import { labelSelector } from '../../../../api/spec/generators.ts';
import { NAMESPACE_KIND } from '../../../../apply/protection.ts';
import { PODS } from '../../../../kube/resources.ts';
import { declaredOfKind, type Entry, type Layout } from './layout.ts';
import { podOf } from './pods.ts';
import { declaredNamespace } from './stand-ins.ts';

export const MUTATING = 'MutatingWebhookConfiguration';
export const NAME_LABEL = 'kubernetes.io/metadata.name';
const GROUP = 'admissionregistration.k8s.io';

export interface Request {
  object: KubeObject;
  plural: string;
  /** Undefined if the object has no namespace, or its labels are not known. */
  namespaceLabels?: Record<string, string>;
}

/** Gives the declared webhook configurations that would see an object or its pods. */
export function webhooksIn(layout: Layout): (entry: Entry) => KubeObject[] {
  const configurations = [MUTATING, 'ValidatingWebhookConfiguration']
    .flatMap((kind) => declaredOfKind(layout, `${kind}.${GROUP}`))
    .map(({ planned }) => planned.manifest);
  return ({ planned: { manifest, id, resource } }) => {
    // No webhook sees the objects that configure admission.
    if (configurations.length === 0 || resource === undefined || id.group === GROUP) return [];
    const name = kindKey(id) === NAMESPACE_KIND ? id.name : id.namespace;
    const namespace = declaredNamespace(layout, name)?.planned.manifest;
    const namespaceLabels = namespace && { ...namespace.metadata.labels, [NAME_LABEL]: name };
    const pod = podOf(manifest);
    const requests: Request[] = [
      { object: manifest, plural: resource.plural, namespaceLabels },
      ...(pod === undefined ? [] : [{ object: pod, plural: PODS.plural, namespaceLabels }]),
    ];
    return configurations.filter((configuration) =>
      listAt(configuration, 'webhooks').some((webhook) => requests.some((request) => maySee(webhook, request))),
    );
  };
}

/** A missing selector selects everything. So does a malformed one, which the server reports. */
export function isSelectedBy(selector: unknown, labels: Readonly<Record<string, string>>): boolean {
  return selects(labelSelector.safeParse(selector).data ?? {}, labels);
}

/** Versions and `matchConditions` are left out, so this errs towards yes. */
export function maySee(webhook: unknown, { object, plural, namespaceLabels }: Request): boolean {
  const has = (rule: unknown, field: string, ...wanted: string[]): boolean =>
    listAt(rule, field).some((item) => item === '*' || wanted.includes(String(item)));
  const isSelected = (field: string, labels: Record<string, string> | undefined): boolean =>
    labels === undefined || isSelectedBy(valueAt(webhook, field), labels);
  const otherScope = object.metadata.namespace === undefined ? 'Namespaced' : 'Cluster';
  const matches = (rule: unknown): boolean =>
    has(rule, 'operations', 'CREATE', 'UPDATE') &&
    has(rule, 'apiGroups', groupOf(object.apiVersion)) &&
    has(rule, 'resources', plural, '*/*', `${plural}/*`) &&
    textAt(rule, 'scope') !== otherScope;
  return (
    listAt(webhook, 'rules').some(matches) &&
    isSelected('objectSelector', object.metadata.labels ?? {}) &&
    isSelected('namespaceSelector', namespaceLabels)
  );
}
