import { ANNOTATION } from '../../../../api/marks.ts';
import { kindKeyOf, type KubeObject, type ObjectMeta } from '../../../../api/object.ts';
import { namespaceName } from '../../../../api/spec/fields.ts';
import { someOf } from '../../../../api/wording.ts';
import { NAMESPACE_KIND } from '../../../../apply/protection.ts';
import { SYSTEM_NAMESPACE } from '../../../../host/manifests.ts';
import { STAND_IN } from '../checkout/ciphertext.ts';
import { APPS_NAMESPACE } from '../draft.ts';
import { TOOL_NAMESPACES } from '../tools.ts';
import type { Account } from './accounts.ts';
import { familyOf } from './estimate.ts';
import { isRemote, noteOn, type Member } from './member.ts';
import { EVERYWHERE } from './rights.ts';

const BUILT_IN = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

/** The Namespaces that the root App deploys. Those in `takeover` are needed only for the rights of a takeover. */
export interface Namespaces {
  lasting: KubeObject[];
  takeover: KubeObject[];
  /** The others in which the root has objects. It does not own them. */
  first: KubeObject[];
}

/**
 * The root owns the namespace of the Apps, and each that no App renders and that the old tool created: for an
 * application, or for itself if the tree has objects there. `found` are the objects in the checkout's files.
 */
export function namespacesFor(
  members: readonly Member[],
  accounts: readonly Account[],
  found: readonly KubeObject[],
): Namespaces {
  const local = members.filter((member) => !isRemote(member));
  const objects = local.flatMap(({ estimate }) => familyOf(estimate)).flatMap((estimate) => estimate.objects);
  const rendered = objects.map(({ manifest }) => manifest).filter((one) => kindKeyOf(one) === NAMESPACE_KIND);
  const owned = new Set([
    ...BUILT_IN,
    SYSTEM_NAMESPACE,
    APPS_NAMESPACE,
    ...rendered.map(({ metadata }) => metadata.name),
  ]);
  const created = new Map<string, ObjectMeta>([[APPS_NAMESPACE, { name: APPS_NAMESPACE }]]);
  for (const member of members) {
    const wanted = member.app.createsNamespaces ?? [];
    if (isRemote(member) && wanted.length > 0) {
      const names = wanted.map(({ name }) => name);
      noteOn(member, `Nothing creates the namespace ${someOf(names, 4)} in a new cluster. Add it to the source.`);
      continue;
    }
    for (const { name, labels, annotations } of wanted) {
      const before = created.get(name);
      if (!namespaceName.safeParse(name).success) {
        noteOn(member, 'The namespace that it creates is not valid.', true);
      } else if (!owned.has(name)) {
        const merged = { ...before?.labels, ...labels };
        created.set(name, { name, labels: merged, annotations: { ...before?.annotations, ...annotations } });
      } else if (Object.keys({ ...labels, ...annotations }).length > 0) {
        noteOn(member, `The namespace ${name} has another owner, so add its labels and annotations there.`, true);
      }
    }
  }
  const ofTools = (used: readonly { namespace: string }[]): ObjectMeta[] =>
    TOOL_NAMESPACES.filter(
      (name) => !owned.has(name) && !created.has(name) && used.some((one) => one.namespace === name),
    ).map((name) => {
      const written = found.find((one) => kindKeyOf(one) === NAMESPACE_KIND && one.metadata.name === name);
      return { name, labels: written?.metadata.labels };
    });
  const lasting = [...members.map(({ app }) => app), ...accounts.flatMap(({ grants }) => grants)];
  for (const metadata of ofTools(lasting)) created.set(metadata.name, metadata);
  // A pod could mount the token of any account there.
  const metadata = { name: 'no-pods', namespace: APPS_NAMESPACE };
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: '0' } } };
  const takeovers = accounts.flatMap(({ takeover }) => takeover);
  const takeover = ofTools(takeovers);
  const ofRoot = new Set([EVERYWHERE, ...BUILT_IN, SYSTEM_NAMESPACE, ...created.keys()]);
  for (const { name } of takeover) ofRoot.add(name);
  const used = [...lasting, ...takeovers, ...accounts].map(({ namespace }) => namespace);
  const first = [...new Set([...used, ...accounts.flatMap(({ adminOf }) => adminOf)])].filter(
    (one) => !ofRoot.has(one),
  );
  const known = new Map(rendered.map(({ metadata }) => [metadata.name, metadata]));
  return {
    lasting: [...[...created.values()].map(keptNamespace), quota],
    takeover: takeover.map(keptNamespace),
    first: first.sort().map((name) => firstNamespace(known.get(name) ?? { name })),
  };
}

/** It has its labels from the start, since they decide how its first pods are admitted. */
function firstNamespace({ name, labels, annotations }: ObjectMeta): KubeObject {
  const plain = (marks: ObjectMeta['labels']): ObjectMeta['labels'] => {
    const entries = Object.entries(marks ?? {}).filter(([, value]) => !`${value}`.includes(STAND_IN));
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  const metadata = { name, labels: plain(labels), annotations: plain(annotations) };
  return { apiVersion: 'v1', kind: NAMESPACE_KIND, metadata };
}

function keptNamespace({ name, labels = {}, annotations }: ObjectMeta): KubeObject {
  const metadata = {
    name,
    labels: Object.keys(labels ?? {}).length > 0 ? labels : undefined,
    annotations: { ...annotations, [ANNOTATION.prune]: 'false' },
  };
  return { apiVersion: 'v1', kind: NAMESPACE_KIND, metadata };
}
