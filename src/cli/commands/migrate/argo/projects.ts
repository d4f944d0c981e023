import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import type { Note } from '../field.ts';

const FIELD = 'spec.project';

/** What an App keeps of an AppProject, and what it does not. */
export interface Limits {
  notes: Note[];
  /** The project's namespaces, if it allows nothing outside them. */
  namespaces?: string[];
  /** True if it allows every namespace, or a ClusterRoleBinding, which can grant that. */
  isOpen: boolean;
}

export function limitsOf(name: string, projects: readonly KubeObject[]): Limits {
  const spec = projects.find(({ metadata }) => metadata.name === name)?.spec;
  if (spec === undefined) {
    const text = `${name} is not in the repository, so what it restricts is not carried over`;
    return { notes: name === 'default' ? [] : [{ field: FIELD, text, pauses: false }], isOpen: true };
  }
  const has = (key: string): boolean => listAt(spec, key).length > 0;
  const destinations = listAt(spec, 'destinations');
  const namespaces = [...new Set(destinations.map((one) => textAt(one, 'namespace') ?? ''))];
  const allowsAny = (key: string): boolean =>
    listAt(spec, key).some((one) => textAt(one, 'group') === '*' && textAt(one, 'kind') === '*');
  const repositories = listAt(spec, 'sourceRepos');
  const limited = Object.entries({
    repositories: repositories.some((url) => url !== '*'),
    clusters: destinations.some((one) => (textAt(one, 'server') || textAt(one, 'name')) !== '*'),
    [`namespaces (${namespaces.join(', ')})`]: namespaces.some((namespace) => namespace !== '*'),
    kinds:
      !allowsAny('clusterResourceWhitelist') ||
      has('clusterResourceBlacklist') ||
      has('namespaceResourceBlacklist') ||
      (has('namespaceResourceWhitelist') && !allowsAny('namespaceResourceWhitelist')),
    accounts: has('destinationServiceAccounts'),
    'who may steer it': has('roles'),
  }).flatMap(([what, holds]) => (holds ? what : []));
  const notes: Note[] = [];
  const note = (text: string, pauses: boolean): unknown =>
    notes.push({ field: FIELD, text: `${name} ${text}`, pauses });
  if (limited.length > 0)
    note(`restricted ${limited.join(', ')}. Now only RBAC does, so review the account's rights.`, false);
  if (has('syncWindows')) note("has sync windows. Write those that apply into the App's windows.", true);
  if (has('signatureKeys') || valueAt(spec, 'sourceIntegrity') !== undefined)
    note("asks for signed commits. Put the keys into the git source's verification.", true);
  const isConfined =
    !has('clusterResourceWhitelist') && namespaces.length > 0 && namespaces.every((one) => /^[a-z0-9-]+$/.test(one));
  const bindsClusterRoles = listAt(spec, 'clusterResourceWhitelist').some(
    (one) =>
      ['*', 'rbac.authorization.k8s.io'].includes(textAt(one, 'group') ?? '') &&
      ['*', 'ClusterRoleBinding'].includes(textAt(one, 'kind') ?? ''),
  );
  return {
    notes,
    namespaces: isConfined ? namespaces : undefined,
    isOpen: bindsClusterRoles || namespaces.includes('*'),
  };
}
