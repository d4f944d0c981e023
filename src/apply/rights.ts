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

function binds(binding: KubeObject, usernames: ReadonlySet<string>, groups: readonly string[]): boolean {
  return listAt(binding, 'subjects').some((subject) => {
    const name = textAt(subject, 'name') ?? '';
    const kind = textAt(subject, 'kind');
    if (kind === 'Group') return groups.includes(name);
    const namespace = textAt(subject, 'namespace') || (binding.metadata.namespace ?? '');
    return usernames.has(kind === 'ServiceAccount' ? accountUsername({ namespace, name }) : name);
  });
}

/** The objects that give the subject its rights: its ServiceAccount, then its roles, then its bindings. */
export function rightsOf({ username, groups }: Subject, objects: readonly KubeObject[]): KubeObject[] {
  return rightsOfUsers(new Set([username]), groups, objects);
}

export function rightsOfUsers(
  usernames: ReadonlySet<string>,
  groups: readonly string[],
  objects: readonly KubeObject[],
): KubeObject[] {
  const bindings = objects.filter((object) => isBinding(object) && binds(object, usernames, groups));
  const roleKeys = new Set(
    bindings.map((binding) => {
      const kind = textAt(binding, 'roleRef', 'kind') ?? '';
      const namespace = kind === 'Role' ? idOf(binding).namespace : '';
      return objectKey({ group: RBAC, kind, namespace, name: textAt(binding, 'roleRef', 'name') ?? '' });
    }),
  );
  return [
    ...objects.filter(
      (object) => kindKeyOf(object) === 'ServiceAccount' && usernames.has(accountUsername(idOf(object))),
    ),
    ...objects.filter((object) => roleKeys.has(objectKey(idOf(object)))),
    ...bindings,
  ];
}

/** The objects that the agent needs in order to run: its RBAC objects, its workload and its admission policy. */
export function agentPartsOf(agent: Subject, objects: readonly KubeObject[]): KubeObject[] {
  const personal = { username: agent.username, groups: [] };
  const workloads = objects.filter((object) => {
    const name = textAt(object, 'spec', 'template', 'spec', 'serviceAccountName');
    return name !== undefined && accountUsername({ namespace: idOf(object).namespace, name }) === agent.username;
  });
  const policies = objects.filter(
    ({ kind, metadata }) => kind.startsWith('ValidatingAdmissionPolicy') && metadata.name === 'towline-orphan',
  );
  return [...rightsOf(personal, objects), ...workloads, ...policies];
}

export interface Handover {
  /** Each object gets `to` as its owner reference, so that the garbage collector deletes it. */
  dependents: { object: KubeObject; to: KubeObject }[];
  /** Deleted last, in this order. */
  deletions: KubeObject[];
}

/**
 * Plans the deletion of an account's own RBAC objects. The account cannot delete both its role and its binding, since
 * deleting either removes its rights. So they become dependents of an owner that is deleted last: the App (if it is in
 * the same cluster), or one binding.
 */
export function handoverOf(rights: readonly KubeObject[], app: KubeObject | undefined): Handover {
  const handover: Handover = { dependents: [], deletions: [] };
  const owners = [...(app ? [app] : []), ...rights.filter(isBinding)];
  const ownerIn = (namespace: string): KubeObject | undefined =>
    owners.find((owner) => idOf(owner).namespace === namespace);
  for (const object of rights) {
    const { namespace } = idOf(object);
    const owner = ownerIn(namespace) === app && app ? app : (ownerIn('') ?? ownerIn(namespace));
    if (owner === object) handover.deletions.unshift(object);
    else if (owner === undefined) handover.deletions.push(object);
    else handover.dependents.push({ object, to: owner });
  }
  // The account, or its owner, is deleted last, since nothing can be deleted after that.
  const account = rights.find((object) => kindKeyOf(object) === 'ServiceAccount');
  const last = handover.dependents.find(({ object }) => object === account)?.to ?? account;
  handover.deletions.sort((a, b) => Number(a === last) - Number(b === last));
  return handover;
}
