import type { App } from '../../../api/app.ts';
import { canonicalJson, listAt } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { assertInstalled } from '../../../client/kinds.ts';
import { hasCode, ignoreCodes } from '../../../kube/errors.ts';
import { APPS, CLUSTER_ROLES, NAMESPACES, SERVICE_ACCOUNTS, type Resource } from '../../../kube/resources.ts';
import { mergeLayers } from '../../../render/values/merge.ts';
import { withCluster, type ClusterSession } from '../../cluster/target.ts';
import type { ValuesFlags } from '../../flags.ts';
import { overridesOf } from '../../local/input.ts';
import type { NewAppFlags } from '../../new-app/flags.ts';
import { followNewApp, reportLine } from '../../new-app/follow.ts';
import { formatObjects, nameOf } from '../../output/format.ts';
import { manifestsOf, type ManifestFlags } from './manifests.ts';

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
