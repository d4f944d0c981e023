import type { AppName } from '../../../../api/app.ts';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { someOf } from '../../../../api/wording.ts';
import { APPS_NAMESPACE } from '../draft.ts';
import { confinedGrantsFor } from './confine.ts';
import { descendantsOf, type Estimate } from './estimate.ts';
import type { Kinds } from './kinds.ts';
import { noteOn, type Member } from './member.ts';
import { EVERYWHERE, RBAC, rulesOf, takeoverGrantsFor, type Grant } from './rights.ts';

const HOW_TO_GET_RIGHTS =
  'Mend the source or the old object, and run migrate again. If you mend the App instead, add the rights that towline check --sandbox asks for.';

export interface Account extends AppName {
  grants: Grant[];
  /** These are needed only until Helm's record is retired. */
  takeover: Grant[];
  /** Where it is cluster-admin, because what it deploys is not known. */
  adminOf: string[];
}

/** Gives each App that needs one its own account, and writes the accounts that generated children name. */
export function accountsFor(members: readonly Member[], kinds: Kinds): Account[] {
  const accounts = new Map<string, Account>();
  const give = (member: Member, { name, namespace }: AppName, estimates: Estimate[], anyNamespace = false): void => {
    const account = accounts.get(`${namespace}/${name}`) ?? { name, namespace, grants: [], takeover: [], adminOf: [] };
    accounts.set(`${namespace}/${name}`, account);
    // A parent's HelmRelease is its child's to take over.
    if (member.app.childAccount?.name === name || (!member.app.childAccount && member.estimate.children.length === 0)) {
      account.takeover.push(...takeoverGrantsFor(member.app));
    }
    if (anyNamespace && estimates.some(({ objects }) => objects.length > 0)) {
      noteOn(member, `The account ${name} may deploy its kinds in any namespace, so that a new child needs no edit.`);
    }
    // The limits of a parent are those of its children.
    const isOfParent = member.app.childAccount !== undefined && member.app.childAccount.name !== name;
    const allowed = isOfParent ? undefined : member.app.allowedNamespaces;
    for (const estimate of estimates) {
      const { grants, refused } = confinedGrantsFor(estimate, kinds, allowed);
      if (refused.length > 0) {
        const text = `The old tool did not let it deploy ${someOf(refused, 4)}, and neither may ${name}.`;
        noteOn(member, `${text} Change the source, or add the rights.`, true);
      }
      for (const grant of grants) account.grants.push(anyNamespace ? { ...grant, namespace: EVERYWHERE } : grant);
      if (estimate.unknown?.isFault === false) account.adminOf.push(...(allowed ?? [EVERYWHERE]));
      for (const text of doubtsAbout(name, estimate, allowed, kinds)) noteOn(member, text);
    }
  };
  for (const member of members) {
    const { childAccount } = member.app;
    if (childAccount === undefined) continue;
    const children = descendantsOf(member.estimate)
      .filter(({ app }) => textAt(app, 'spec', 'serviceAccountName') === childAccount.name)
      .map(({ estimate }) => estimate);
    give(member, childAccount, member.estimate.unknown ? [member.estimate] : children, childAccount.anyNamespace);
  }
  for (const member of members.filter(({ needsAccount }) => needsAccount)) {
    const { app } = member;
    let name = `${app.name}-deployer`;
    while (accounts.has(`${app.namespace}/${name}`)) name += '-2';
    app.spec.serviceAccountName = name;
    give(member, { name, namespace: app.namespace }, [member.estimate]);
    const { objects, unknown } = member.estimate;
    if (objects.length === 0 && unknown === undefined && member.conversion.notes.some(({ pauses }) => pauses)) {
      noteOn(member, `It renders nothing yet, so the account ${name} has no rights. ${HOW_TO_GET_RIGHTS}`);
    }
  }
  // An admin needs no further rights.
  return Array.from(accounts.values(), (account) => {
    const isCovered = (at: string): boolean => account.adminOf.includes(EVERYWHERE) || account.adminOf.includes(at);
    const uncovered = (grants: Grant[]): Grant[] => grants.filter(({ namespace }) => !isCovered(namespace));
    return { ...account, grants: uncovered(account.grants), takeover: uncovered(account.takeover) };
  });
}

function doubtsAbout(account: string, estimate: Estimate, allowed: string[] | undefined, kinds: Kinds): string[] {
  if (estimate.unknown?.isFault)
    return [`Without a render, the account ${account} lacks its rights. ${HOW_TO_GET_RIGHTS}`];
  if (estimate.unknown !== undefined) {
    return [
      `Without a render, the account ${account} is ${adminRightsOf(allowed ?? [EVERYWHERE])}, as the old tool was.`,
    ];
  }
  const missing = estimate.missing.map(({ kind, name }) => `${kind} ${name}`);
  const guessed = new Set(
    estimate.objects.flatMap(({ manifest }) => (kinds.of(manifest).isGuess && !allowed ? kindKeyOf(manifest) : [])),
  );
  return [
    ...(missing.length > 0 ? [`The rights of ${account} fit a render without ${someOf(missing, 4)}.`] : []),
    ...(guessed.size > 0
      ? [
          `${account} may deploy these in any namespace, as the checkout has no CRD for them: ${[...guessed].join(', ')}.`,
        ]
      : []),
  ];
}

export function adminRightsOf(adminOf: readonly string[]): string {
  return adminOf.includes(EVERYWHERE) ? 'cluster-admin' : `admin of ${someOf([...new Set(adminOf)], 4)}`;
}

export function accountFileOf({ namespace, name }: AppName): string {
  return `accounts/${namespace}/${name}.rbac.yaml`;
}

/** The ServiceAccount, and a role and a binding for each namespace in which it has rights. */
export function objectsOfAccount(account: Account): KubeObject[] {
  const metadata = { name: account.name, namespace: account.namespace };
  return [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata }, ...rightsObjectsOf(account, '')];
}

export function takeoverObjectsOf(account: Account): KubeObject[] {
  return rightsObjectsOf({ ...account, grants: account.takeover, adminOf: [] }, ':takeover');
}

function rightsObjectsOf({ name, namespace, grants, adminOf }: Account, suffix: string): KubeObject[] {
  const apiVersion = `${RBAC}/v1`;
  const roleName = `towline:${namespace === APPS_NAMESPACE ? '' : `${namespace}:`}${name}${suffix}`;
  const bound = (where: string, kind: string, role: string, bindingName: string): KubeObject => ({
    apiVersion,
    kind: where === EVERYWHERE ? 'ClusterRoleBinding' : 'RoleBinding',
    metadata: { name: bindingName, namespace: where || undefined },
    roleRef: { apiGroup: RBAC, kind, name: role },
    subjects: [{ kind: 'ServiceAccount', name, namespace }],
  });
  const scopes = adminOf.includes(EVERYWHERE) ? [EVERYWHERE] : [...adminOf, ...grants.map((one) => one.namespace)];
  return [...new Set(scopes)].sort().flatMap((where): KubeObject[] => {
    // A binding's role cannot be changed, so the binding that a fitting role replaces has another name.
    if (adminOf.includes(where)) return [bound(where, 'ClusterRole', 'cluster-admin', `${roleName}:admin`)];
    const kind = where === EVERYWHERE ? 'ClusterRole' : 'Role';
    const rules = rulesOf(grants.filter((grant) => grant.namespace === where));
    const role = { apiVersion, kind, metadata: { name: roleName, namespace: where || undefined }, rules };
    return [role, bound(where, kind, roleName, roleName)];
  });
}
