// What the checkout tells of the Apps' accounts.
import { textAt } from '../../../../api/json.ts';
import { idOf, objectKey, type KubeObject, type ObjectId } from '../../../../api/object.ts';
import { accountSubject, rightsOf } from '../../../../apply/rights.ts';
import type { CheckedApp } from '../apps.ts';
import { UNKNOWN_USER } from './by-hand.ts';
import type { Deployer, Entry, Layout } from './layout.ts';
import { RBAC } from './markers.ts';

export interface Account {
  id: ObjectId;
  /** Its ServiceAccount, if that is declared. */
  entry?: Entry;
  /** The roles and bindings that name it. */
  rights: Entry[];
  /** The account itself, or a role that it is bound to, if the checkout lacks that. The account then gets all rights. */
  undeclared?: ObjectId;
}

/** By username. `builtInRoles` are the keys of the roles that every cluster has. */
export function accountsOf(layout: Layout, builtInRoles: ReadonlySet<string>): Map<string, Account> {
  const { declared, deployers } = layout;
  const rbac = [...declared.values()].filter(({ planned }) => planned.id.group === RBAC);
  const entries = new Map(rbac.map((entry) => [entry.planned.manifest, entry]));
  const manifests = [...entries.keys()];
  const isUndeclared = (role: ObjectId): boolean =>
    !declared.has(objectKey(role)) && !builtInRoles.has(objectKey(role));
  const accounts = new Map<string, Account>();
  for (const { user, app } of deployers) {
    if (user === UNKNOWN_USER || accounts.has(user)) continue;
    const name = app.spec?.serviceAccountName ?? '';
    const id = { group: '', kind: 'ServiceAccount', namespace: app.manifest.metadata.namespace, name };
    const entry = declared.get(objectKey(id));
    const rights = rightsOf({ username: user, groups: [] }, manifests).flatMap((object) => entries.get(object) ?? []);
    const roles = rightsOf(accountSubject(id), manifests).flatMap((object) => roleBoundBy(object) ?? []);
    // Every namespace has the account `default`.
    const isDeclared = entry !== undefined || (name === 'default' && rights.length > 0);
    accounts.set(user, { id, entry, rights, undeclared: isDeclared ? roles.find(isUndeclared) : id });
  }
  return accounts;
}

export function roleBoundBy(binding: KubeObject): ObjectId | undefined {
  const { group, namespace } = idOf(binding);
  const [kind, name] = ['kind', 'name'].map((field) => textAt(binding, 'roleRef', field));
  if (group !== RBAC || kind === undefined || name === undefined) return undefined;
  return { group, kind, name, namespace: kind === 'Role' ? namespace : '' };
}

/**
 * An App cannot deploy the account that it deploys as, so someone has applied that by hand first, as `towline bootstrap`
 * does. These are the objects of such an account that the App or its descendants render.
 */
export function bootstrappedFor({ app }: Deployer, account: Account): Entry[] {
  const isWithin = (other: CheckedApp | undefined): boolean =>
    other !== undefined && (other === app || isWithin(other.parent));
  const isOwn = ({ deployer }: Entry): boolean => !deployer.isByHand && isWithin(deployer.app);
  const { entry, rights } = account;
  return entry === undefined || isOwn(entry) ? rights.filter(isOwn) : [];
}

/** Gives all rights to the users whose rights are not known. */
export function standInBinding(accounts: ReadonlyMap<string, Account>): KubeObject {
  const users = [UNKNOWN_USER, ...[...accounts].flatMap(([user, { undeclared }]) => (undeclared ? user : []))];
  return {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: UNKNOWN_USER },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: users.map((name) => ({ apiGroup: RBAC, kind: 'User', name })),
  };
}
