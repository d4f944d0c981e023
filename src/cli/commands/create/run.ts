import type { App } from '../../../api/app.ts';
import { canonicalJson, listAt } from '../../../api/json.ts';
import { describeObject, idOf, type KubeObject } from '../../../api/object.ts';
import { NOT_INSTALLED } from '../../../client/kinds.ts';
import { hasCode, ignoreCodes } from '../../../kube/errors.ts';
import { APPS, CLUSTER_ROLES, NAMESPACES, SERVICE_ACCOUNTS, type Resource } from '../../../kube/resources.ts';
import { mergeLayers } from '../../../render/values/merge.ts';
import { followFirstDeploy } from '../../cluster/first-deploy.ts';
import { withCluster, type ClusterSession } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags/cluster.ts';
import { overridesOf, type ValuesFlags } from '../../local/overrides.ts';
import { formatObject, formatObjects, type Format } from '../../output/format.ts';
import { manifestsOf, type ManifestFlags } from './manifests.ts';

/** Not the manager that steers, since these fields are the App's own. */
const WRITE = { fieldManager: 'towline-create', fieldValidation: 'Strict' };

export interface CreateFlags extends NamespaceFlags, ManifestFlags, ValuesFlags {
  export?: boolean;
  output?: Format;
  wait: boolean;
  timeout: number;
}

export async function runCreate(name: string | undefined, url: string, flags: CreateFlags): Promise<void> {
  const request = { name, url, values: mergeLayers(await overridesOf(flags), true) };
  if (flags.export)
    return void process.stdout.write(formatObjects(manifestsOf(request, flags), flags.output ?? 'yaml'));
  // A mistake in the flags is told without asking for a cluster.
  manifestsOf(request, { namespace: 'default', ...flags });
  await withCluster(flags, async (cluster) => {
    const needed = manifestsOf(request, { ...flags, namespace: cluster.namespace });
    const app = needed.pop() as App;
    await refuseEarly(cluster, app, flags);
    const report = flags.output === undefined ? console.log : console.error;
    for (const object of needed) report(`${describeObject(idOf(object))} ${await ensure(cluster, object)}`);
    const created = await cluster.client.create(APPS, app, WRITE);
    report(`${describeObject(idOf(app))} created`);
    const latest = flags.wait ? await followFirstDeploy(cluster.client, created, flags.timeout, report) : created;
    if (flags.output === undefined) return;
    const metadata = { ...latest.metadata, managedFields: undefined };
    process.stdout.write(formatObject({ ...latest, metadata }, flags.output));
  });
}

/** Finds what would stop the App before anything is made for it. What the user may not read is given the doubt. */
async function refuseEarly(
  { client, discovery, namespace }: ClusterSession,
  app: App,
  flags: CreateFlags,
): Promise<void> {
  if ((await discovery.apis()).find(APPS.apiVersion, APPS.kind) === undefined) throw new Error(NOT_INSTALLED);
  const lacks = async (resource: Resource, name: string): Promise<boolean> =>
    (await ignoreCodes(
      [403],
      client.get(resource, { namespace, name }).then((found) => found === undefined),
    )) ?? false;
  const { clusterRole, createAccount, createNamespace } = flags;
  const account = app.spec.serviceAccountName ?? '';
  const isNew = await lacks(NAMESPACES, namespace);
  if (isNew && !createNamespace) throw new Error(`there is no namespace ${namespace}. Add --create-namespace`);
  if (clusterRole !== undefined && (await lacks(CLUSTER_ROLES, clusterRole))) {
    throw new Error(`there is no ClusterRole ${clusterRole}`);
  }
  if (!createAccount && (await lacks(SERVICE_ACCOUNTS, account))) {
    throw new Error(`there is no ServiceAccount ${account} in the namespace ${namespace}. Add --create-account`);
  }
  try {
    if (!isNew) await client.create(APPS, app, { ...WRITE, dryRun: 'All' });
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    throw new Error(
      `${describeObject(idOf(app))} exists. Choose another name, or pipe --export into kubectl apply -f -`,
    );
  }
}

/** What exists is never changed, so that no other account loses a right. */
async function ensure({ client, discovery }: ClusterSession, object: KubeObject): Promise<'created' | 'exists'> {
  const resource = (await discovery.apis()).find(object.apiVersion, object.kind);
  if (resource === undefined) throw new Error(`the cluster does not serve the kind ${object.kind}`);
  const live = await ignoreCodes([403], client.get(resource, object.metadata));
  if (live === undefined) return client.create(resource, object, WRITE).then(() => 'created');
  const subjects = listAt(live, 'subjects').map(canonicalJson);
  const bindsAlike =
    canonicalJson(live.roleRef) === canonicalJson(object.roleRef) &&
    listAt(object, 'subjects').every((subject) => subjects.includes(canonicalJson(subject)));
  if (bindsAlike) return 'exists';
  throw new Error(
    `${describeObject(idOf(object))} exists with another role or subject. Choose another name with --service-account`,
  );
}
