import { APP_API_VERSION } from '../../../api/app.ts';
import type { JsonMap } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import { namespaceName, objectName } from '../../../api/spec/fields.ts';
import type { SourceFlags } from '../../new-app/flags.ts';
import { nameFromUrl, sourceOf } from '../../new-app/source.ts';

const RBAC_GROUP = 'rbac.authorization.k8s.io';

export interface ManifestFlags extends SourceFlags {
  namespace?: string;
  createNamespace?: boolean;
  serviceAccount?: string;
  createAccount?: boolean;
  clusterRole?: string;
  syncPeriod?: string;
}

/** Returns the objects that the App needs, and then the App. */
export function manifestsOf(
  request: { name: string | undefined; url: string; values: JsonMap },
  flags: ManifestFlags,
): KubeObject[] {
  const { namespace, createNamespace, createAccount, clusterRole, syncPeriod } = flags;
  const source = sourceOf(request.url, flags);
  const name = request.name ?? nameFromUrl(request.url, flags);
  checkName(objectName, name, 'an App');
  if (namespace !== undefined) checkName(namespaceName, namespace, 'a namespace');
  if (flags.serviceAccount === undefined && !createAccount) {
    throw new Error(
      'an App deploys with the rights of a service account. Name one with --service-account, or add --create-account',
    );
  }
  if (clusterRole !== undefined && !createAccount) throw new Error('--cluster-role goes with --create-account');
  if (namespace === undefined && (createAccount || createNamespace)) {
    throw new Error('name the namespace with -n: an exported RoleBinding or Namespace needs one');
  }
  const account = flags.serviceAccount ?? `${name}-deployer`;
  checkName(objectName, account, 'an account');
  const values = Object.keys(request.values).length > 0 ? request.values : undefined;
  const spec = { serviceAccountName: account, syncPeriod, fetch: [source], values };
  parseAppSpec(spec);
  const objects = [
    createNamespace && { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    createAccount && { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: account, namespace } },
    createAccount && {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: 'RoleBinding',
      metadata: { name: account, namespace },
      roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: clusterRole ?? 'edit' },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    },
    { apiVersion: APP_API_VERSION, kind: 'App', metadata: { name, namespace }, spec },
  ];
  return JSON.parse(JSON.stringify(objects.filter(Boolean))) as KubeObject[];
}

function checkName(schema: typeof objectName, name: string, what: string): void {
  if (schema.safeParse(name).success) return;
  // A URL given in place of the name may contain a password.
  const quoted = /[:@]/.test(name) ? 'a URL' : `"${name}"`;
  throw new Error(
    `${quoted} is not a valid name for ${what}. Use up to ${schema.maxLength} lower-case letters, digits and dashes`,
  );
}
