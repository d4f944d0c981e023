import { canonicalJson, textAt } from '../../../../api/json.ts';
import { describeObject, groupOf, idOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import type { ConvertedApp } from '../tool.ts';
import { leaveOut } from './app.ts';
import type { Deployment } from './deployment.ts';

const MAX_LEFT_OUT = 48;
const LISTED = 3;
/** Where no cluster can be asked, these are the kinds that are known to have no namespace. */
const CLUSTER_WIDE =
  /^(Cluster\w+|Namespace|CustomResourceDefinition|PersistentVolume|APIService|\w+Class|\w+WebhookConfiguration|\w+AdmissionPolicy\w*|CSIDriver)$/;

/** Argo CD lets Applications share an object. Here the first keeps it, and the others leave it out. */
export function settleOwners(deployments: readonly Deployment[]): void {
  const owners = new Map<string, { by: Deployment; object: KubeObject }>();
  const isPaused = ({ outcome }: Deployment): number => Number(outcome.notes.some(({ pauses }) => pauses));
  for (const deployment of deployments.toSorted((a, b) => isPaused(a) - isPaused(b))) {
    const { outcome, objects } = deployment;
    const [app] = outcome.apps;
    if (app === undefined) continue;
    const shared = objects.flatMap((object) => {
      const key = keyOf(object, app);
      const owner = owners.get(key) ?? { by: deployment, object };
      owners.set(key, owner);
      return owner.by === deployment ? [] : [{ object, owner }];
    });
    const [first] = shared;
    if (first === undefined) continue;
    const differs = shared.some(({ object, owner }) => canonicalJson(object) !== canonicalJson(owner.object));
    const names = shared.slice(0, LISTED).map(({ object }) => describeObject(idOf(object)));
    const more = shared.length > LISTED ? ` and ${shared.length - LISTED} more` : '';
    const isAll = shared.length === objects.length && deployment.isRendered && !differs;
    const text = `shares ${names.join(', ')}${more} with ${first.owner.by.application.metadata.name}${differs ? ', which has other content' : ''}. An object has one owner, so ${isAll ? 'it gets no App' : 'its App leaves that out'}.`;
    const targets = targetsOf(shared.map(({ object }) => object));
    outcome.notes.push({ field: '', text, pauses: differs || isAll || targets.length > MAX_LEFT_OUT });
    for (const target of targets.slice(0, MAX_LEFT_OUT)) leaveOut(app, target);
    if (isAll) outcome.apps = [];
  }
}

/** Equal for the same object in the same cluster. */
export function keyOf(object: KubeObject, { spec }: ConvertedApp): string {
  const namespace = CLUSTER_WIDE.test(object.kind) ? '' : object.metadata.namespace || spec.defaultNamespace;
  const cluster = textAt(spec, 'cluster', 'kubeconfigSecretRef', 'name') ?? '';
  return canonicalJson([cluster, kindKeyOf(object), namespace, object.metadata.name]);
}

/** A target's name is a regular expression of at most 1,024 characters. */
function targetsOf(objects: readonly KubeObject[]): Record<string, string | undefined>[] {
  const targets: { group: string | undefined; kind: string; namespace: string | undefined; name: string }[] = [];
  for (const { apiVersion, kind, metadata } of objects) {
    const [group, namespace, name] = [
      groupOf(apiVersion) || undefined,
      metadata.namespace,
      metadata.name.replace(/[^\w:-]/g, '\\$&'),
    ];
    const alike = targets.findLast((one) => one.kind === kind && one.group === group && one.namespace === namespace);
    if (alike !== undefined && alike.name.length + name.length < 1000) alike.name += `|${name}`;
    else targets.push({ group, kind, namespace, name });
  }
  return targets;
}
