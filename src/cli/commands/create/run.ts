import { APP_API_VERSION, type App } from '../../../api/app.ts';
import { canonicalJson, listAt, type JsonMap } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import { namespaceName, objectName } from '../../../api/spec/fields.ts';
import { assertInstalled } from '../../../client/kinds.ts';
import { hasCode, ignoreCodes } from '../../../kube/errors.ts';
import { APPS, CLUSTER_ROLES, NAMESPACES, SERVICE_ACCOUNTS, type Resource } from '../../../kube/resources.ts';
import { mergeLayers } from '../../../render/values/merge.ts';
import { followNewApp, reportLine } from '../../cluster/request.ts';
import { withCluster, type ClusterSession } from '../../cluster/target.ts';
import type { ValuesFlags } from '../../flags.ts';
import { overridesOf } from '../../local/input.ts';
import type { NewAppFlags, SourceFlags } from '../../new-app/flags.ts';
import { nameFromUrl, sourceOf } from '../../new-app/source.ts';
import { formatObjects, nameOf } from '../../output/format.ts';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
/** The spec gets its own field manager, apart from the one that commands such as sync and pause use. */
const WRITE = { fieldManager: 'towline-create', fieldValidation: 'Strict' };

export type CreateFlags = NewAppFlags & ManifestFlags & ValuesFlags;

export async function runCreate(name: string | undefined, url: string, flags: CreateFlags): Promise<void> {
  const request = { name, url, values: mergeLayers(await overridesOf(flags), true) };
  if (flags.export) return void process.stdout.write(formatObjects(manifestsOf(request, flags), flags.output));
  // Validate the flags first, so that a mistake in them is reported without a cluster.
  manifestsOf(request, { namespace: 'default', ...flags });
  await withCluster(flags, async (cluster) => {
    const needed = manifestsOf(request, { ...flags, namespace: cluster.namespace });
    const app = needed.pop() as App;
    await preflight(cluster, app, flags);
    for (const object of needed) reportLine(`${nameOf(object)} ${await ensure(cluster, object)}`, flags);
    const created = await cluster.client.create(APPS, app, WRITE);
    reportLine(`${nameOf(app)} created`, flags);
    await followNewApp(cluster.client, created, flags);
  });
}

/** Checks what the App needs before anything is created. An object that the user may not read is assumed to exist. */
async function preflight(cluster: ClusterSession, app: App, flags: CreateFlags): Promise<void> {
  const { client, discovery, namespace } = cluster;
  assertInstalled(await discovery.apis());
  const isMissing = (resource: Resource, name: string): Promise<boolean | undefined> =>
    ignoreCodes(
      [403],
      client.get(resource, { namespace, name }).then((found) => found === undefined),
    );
  const { clusterRole, createAccount, createNamespace } = flags;
  const account = app.spec.serviceAccountName ?? '';
  const isNew = await isMissing(NAMESPACES, namespace);
  if (isNew && !createNamespace) throw new Error(`there is no namespace ${namespace}. Add --create-namespace`);
  if (clusterRole !== undefined && (await isMissing(CLUSTER_ROLES, clusterRole))) {
    throw new Error(`there is no ClusterRole ${clusterRole}`);
  }
  if (!createAccount && (await isMissing(SERVICE_ACCOUNTS, account))) {
    throw new Error(`there is no ServiceAccount ${account} in the namespace ${namespace}. Add --create-account`);
  }
  try {
    if (!isNew) await client.create(APPS, app, { ...WRITE, dryRun: 'All' });
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    throw new Error(`${nameOf(app)} exists. Choose another name, or pipe --export into kubectl apply -f -`);
  }
}

/** Creates an object unless it exists. An existing RoleBinding is never changed, so no other account loses access. */
async function ensure({ client, discovery }: ClusterSession, object: KubeObject): Promise<'created' | 'exists'> {
  const resource = (await discovery.apis()).find(object.apiVersion, object.kind);
  if (resource === undefined) throw new Error(`the cluster does not serve the kind ${object.kind}`);
  const live = await ignoreCodes([403], client.get(resource, object.metadata));
  if (live === undefined) return client.create(resource, object, WRITE).then(() => 'created');
  const subjects = listAt(live, 'subjects').map(canonicalJson);
  const hasSameBinding =
    canonicalJson(live.roleRef) === canonicalJson(object.roleRef) &&
    listAt(object, 'subjects').every((subject) => subjects.includes(canonicalJson(subject)));
  if (hasSameBinding) return 'exists';
  throw new Error(`${nameOf(object)} exists with another role or subject. Choose another name with --service-account`);
}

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
