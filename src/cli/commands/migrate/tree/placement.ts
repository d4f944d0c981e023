import { textAt, valueAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { inputReferencesOf } from '../../../../api/spec/secret-uses.ts';
import { accountUsername, rightsOf } from '../../../../apply/rights.ts';
import { SYSTEM_NAMESPACE } from '../../../../host/manifests.ts';
import { APPS_NAMESPACE } from '../draft.ts';
import { TOOL_NAMESPACES } from '../tools.ts';
import type { Kinds } from './kinds.ts';
import { isRemote, noteOn, type Member } from './member.ts';
import { grantsFor, RBAC, takeoverGrantsFor } from './rights.ts';

/** kustomize ends a generated name with a hash of the content, in these characters. */
export const HASH_SUFFIX = /-[245-9bcdfghkmt]{10}$/;
/** These accounts are cluster-admin, and are deleted with their tool. */
const CONTROLLER_ACCOUNTS = ['kustomize-controller', 'helm-controller'];

/** Chooses the namespace of an App, and whether it keeps its account. `known` are the objects of the repository. */
export function place(member: Member, kinds: Kinds, known: readonly KubeObject[]): void {
  const { app, home } = member;
  const named = textAt(app.spec, 'serviceAccountName');
  const isInToolNamespace = TOOL_NAMESPACES.includes(home);
  if (named !== undefined && !(isInToolNamespace && !isRemote(member) && isAdmin(named, home, known))) {
    const text = `The App stays beside its account ${named}. Keep the namespace ${home} when you uninstall the old tool.`;
    if (isInToolNamespace) noteOn(member, text);
    if ([APPS_NAMESPACE, SYSTEM_NAMESPACE].includes(home)) {
      noteOn(member, `It names an account in ${home}, where the tree's own accounts are. Check whose it is.`, true);
    }
    return;
  }
  if (named !== undefined) noteOn(member, `The account ${named} goes with ${home}, so the App gets one of its own.`);
  member.needsAccount = !isRemote(member);
  if (!isInToolNamespace && home !== SYSTEM_NAMESPACE && (isRemote(member) || mayStayBesideInputs(member, kinds)))
    return;
  if (valueAt(app.spec, 'cluster', 'namespace') === undefined && home !== APPS_NAMESPACE) {
    app.spec.defaultNamespace ??= home;
  }
  app.namespace = APPS_NAMESPACE;
  if (readsOwnName(member)) noteOn(member, `The App moves to ${APPS_NAMESPACE}, and downwardAPI shows that.`, true);
}

export function readsOwnName({ app }: Member): boolean {
  return /"fieldPath":"metadata\.name(space)?"/.test(JSON.stringify([app.spec.valuesFrom, app.spec.template]));
}

/** Whoever may run a pod in a namespace can act as its accounts, so only one with no rights beyond it may be there. */
function mayStayBesideInputs({ app, home, estimate }: Member, kinds: Kinds): boolean {
  const inputs = inputReferencesOf(app.spec).filter(
    ({ kind, name }) => !app.needs?.some((need) => need.kind === kind && need.name === name),
  );
  if (inputs.length === 0 || inputs.some(({ name }) => HASH_SUFFIX.test(name))) return false;
  if (estimate.unknown !== undefined) return false;
  // A key to SOPS files, or a login, that had to be copied there would be open to those pods too.
  if (app.needs?.some(({ from }) => from !== undefined && from.namespace !== home)) return false;
  const grants = [...grantsFor(estimate, kinds), ...takeoverGrantsFor(app)];
  return grants.every(({ namespace, group }) => namespace === home && group !== RBAC && group !== 'towline.dev');
}

function isAdmin(name: string, namespace: string, known: readonly KubeObject[]): boolean {
  const bindings = known.filter(
    (object) =>
      kindKeyOf(object) === `ClusterRoleBinding.${RBAC}` && textAt(object, 'roleRef', 'name') === 'cluster-admin',
  );
  const subject = { username: accountUsername({ namespace, name }), groups: [] };
  return CONTROLLER_ACCOUNTS.includes(name) || rightsOf(subject, bindings).length > 0;
}
