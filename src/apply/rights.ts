import type { AppName } from '../api/app.ts';
import { listAt, textAt } from '../api/json.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../api/object.ts';

const RBAC = 'rbac.authorization.k8s.io';

export interface Subject {
  username: string;
  groups: readonly string[];
}

export function accountUsername({ namespace, name }: AppName): string {
  return `system:serviceaccount:${namespace}:${name}`;
}

export function accountSubject(account: AppName): Subject {
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${account.namespace}`];
  return { username: accountUsername(account), groups };
}

function isBinding(object: KubeObject): boolean {
  return [`RoleBinding.${RBAC}`, `ClusterRoleBinding.${RBAC}`].includes(kindKeyOf(object));
}

function binds(binding: KubeObject, { username, groups }: Subject): boolean {
  return listAt(binding, 'subjects').some((subject) => {
    const name = textAt(subject, 'name') ?? '';
    const kind = textAt(subject, 'kind');
    if (kind === 'Group') return groups.includes(name);
    const namespace = textAt(subject, 'namespace') || (binding.metadata.namespace ?? '');
    return (kind === 'ServiceAccount' ? accountUsername({ namespace, name }) : name) === username;
  });
}

/** Those of `objects` that the subject's rights rest on: its account, then its roles, then its bindings. */
export function rightsOf(subject: Subject, objects: readonly KubeObject[]): KubeObject[] {
  const bindings = objects.filter((object) => isBinding(object) && binds(object, subject));
  const roleKeys = new Set(
    bindings.map((binding) => {
      const kind = textAt(binding, 'roleRef', 'kind') ?? '';
      const namespace = kind === 'Role' ? idOf(binding).namespace : '';
      return objectKey({ group: RBAC, kind, namespace, name: textAt(binding, 'roleRef', 'name') ?? '' });
    }),
  );
  return [
    ...objects.filter(
      (object) => kindKeyOf(object) === 'ServiceAccount' && accountUsername(idOf(object)) === subject.username,
    ),
    ...objects.filter((object) => roleKeys.has(objectKey(idOf(object)))),
    ...bindings,
  ];
}

/** Those of `objects` that the agent needs in order to run: its rights and its workload. */
export function agentPartsOf(agent: Subject, objects: readonly KubeObject[]): KubeObject[] {
  const personal = { username: agent.username, groups: [] };
  const workloads = objects.filter((object) => {
    const name = textAt(object, 'spec', 'template', 'spec', 'serviceAccountName');
    return name !== undefined && accountUsername({ namespace: idOf(object).namespace, name }) === agent.username;
  });
  return [...rightsOf(personal, objects), ...workloads];
}

export interface Handover {
  /** Each object is left to the garbage collector, as a dependent of `to`. */
  dependents: { object: KubeObject; to: KubeObject }[];
  /** Deleted last, in this order. */
  deletions: KubeObject[];
}

/**
 * An account cannot delete both its role and its binding, since either one takes its rights along. So they become
 * dependents of something that goes last: the App (if it is in the same cluster), or one binding.
 */
export function handoverOf(rights: readonly KubeObject[], app: KubeObject | undefined): Handover {
  const handover: Handover = { dependents: [], deletions: [] };
  const anchors = [...(app ? [app] : []), ...rights.filter(isBinding)];
  const anchorIn = (namespace: string): KubeObject | undefined =>
    anchors.find((anchor) => idOf(anchor).namespace === namespace);
  for (const object of rights) {
    const { namespace } = idOf(object);
    const anchor = anchorIn(namespace) === app && app ? app : (anchorIn('') ?? anchorIn(namespace));
    if (anchor === object) handover.deletions.unshift(object);
    else if (anchor === undefined) handover.deletions.push(object);
    else handover.dependents.push({ object, to: anchor });
  }
  // Nothing more can be deleted once the account has gone, by itself or along with its anchor.
  const account = rights.find((object) => kindKeyOf(object) === 'ServiceAccount');
  const last = handover.dependents.find(({ object }) => object === account)?.to ?? account;
  handover.deletions.sort((a, b) => Number(a === last) - Number(b === last));
  return handover;
}
