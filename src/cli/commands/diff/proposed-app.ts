import { APP_API_VERSION, type App } from '../../../api/app.ts';
import { Failure, messageOf } from '../../../api/failure.ts';
import { ANNOTATION, annotationOf } from '../../../api/marks.ts';
import type { ObjectMeta } from '../../../api/object.ts';
import { dataOf, referencesIn, type Reference, type ReferencedData, type References } from '../../../api/references.ts';
import { parseAppSpec, type AppSpec } from '../../../api/spec/app.ts';
import { inputReferencesOf, loginReferencesOf } from '../../../api/spec/secret-uses.ts';
import { listClusterSecrets, type ClusterSecrets } from '../../../app/services/cluster-secrets.ts';
import { credentialTextsOf } from '../../../fetch/credential-texts.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { isRefusal } from '../../../kube/errors.ts';
import { APPS, CONFIG_MAPS, SECRETS } from '../../../kube/resources.ts';
import { secretTextsOf } from '../../../render/renderer.ts';
import { findApp, type ClusterSession } from '../../cluster/target.ts';
import { appFromFiles, type LocalApp } from '../../local/app.ts';
import type { Inputs } from '../../local/renderer.ts';
import type { DiffFlags } from './flags.ts';

const PARALLEL_READS = 8;

/** The App as it would be, with the Secrets and ConfigMaps that it names. */
export interface ProposedApp extends Inputs {
  app: App;
  spec: AppSpec;
  /** The App as it is in the cluster now. */
  stored: App | undefined;
}

export async function readProposedApp(
  cluster: ClusterSession,
  reference: string | undefined,
  flags: Pick<DiffFlags, 'filename' | 'name' | 'namespace'>,
): Promise<ProposedApp> {
  if (reference !== undefined) {
    const app = await findApp(cluster, reference);
    return { app, spec: parseAppSpec(app.spec), stored: app, ...(await inputsOf(cluster.client, app, app)) };
  }
  const written = await appFromFiles(flags.filename ?? [], flags, cluster.namespace);
  const { spec, metadata } = written;
  const named = annotationOf(written, ANNOTATION.instance) === undefined ? metadata.namespace : spec.defaultNamespace;
  if (flags.namespace !== undefined && named !== undefined && named !== flags.namespace) {
    throw new Error(`the file names the namespace ${named}, and -n names ${flags.namespace}`);
  }
  if (flags.name !== undefined && flags.name !== metadata.name) {
    throw new Error(`the file names the App ${metadata.name}, and --name names ${flags.name}`);
  }
  const address = { name: metadata.name, namespace: metadata.namespace ?? cluster.namespace };
  // A cluster without Towline also returns 404, so the diff works there too.
  const stored = await cluster.client.get<App>(APPS, address);
  const labels = { ...stored?.metadata.labels, ...metadata.labels };
  const annotations = { ...stored?.metadata.annotations, ...metadata.annotations };
  const app: App = {
    apiVersion: APP_API_VERSION,
    kind: 'App',
    metadata: { ...address, uid: stored?.metadata.uid, labels, annotations },
    spec,
    status: stored?.status,
  };
  return { app, spec, stored, ...(await inputsOf(cluster.client, app, stored, written)) };
}

/** An unreadable Secret or ConfigMap is an error only once it is used: a local folder needs no credentials. */
async function inputsOf(client: KubeClient, app: App, stored: App | undefined, written?: LocalApp): Promise<Inputs> {
  const { spec } = app;
  const { namespace } = app.metadata;
  // Read the stored App's references too, because the live objects contain those secrets and must be masked.
  const specs = [spec, stored?.spec ?? spec];
  const keyOf = ({ kind, name }: Reference): string => `${kind} ${name}`;
  const wanted = new Map(
    referencesIn(specs.map((one) => ({ ...one, notifications: undefined }))).map((one) => [keyOf(one), one]),
  );
  const read = async ({ kind, name }: Reference): Promise<ReferencedData | Failure> => {
    const fail = (reason: string, cause: string): Failure =>
      new Failure({ stage: 'access', reason, cause, hint: 'To use a copy, add it and the App with -f.' });
    try {
      const object = await client.get(kind === 'Secret' ? SECRETS : CONFIG_MAPS, { namespace, name });
      if (object !== undefined) return dataOf(object);
      return fail(`${kind}NotFound`, `there is no ${kind} ${name} in the namespace ${namespace}`);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return fail('Forbidden', messageOf(error));
    }
  };
  const inCluster = new Map(
    await mapLimited([...wanted], PARALLEL_READS, async ([key, one]) => [key, await read(one)] as const),
  );
  const versionsOf = (one: Reference): (ReferencedData | Failure)[] =>
    [fileVersionOf(one, written?.references), inCluster.get(keyOf(one))].flatMap((version) => version ?? []);
  const secretsIn = (references: readonly Reference[]): ReferencedData['data'][] =>
    references
      .filter(({ kind }) => kind === 'Secret')
      .flatMap(versionsOf)
      .flatMap((version) => (version instanceof Failure ? [] : [version.data]));
  return {
    references(kind, name) {
      const [found = new Error(`the App does not name ${kind} ${name}`)] = versionsOf({ kind, name });
      if (found instanceof Error) throw found;
      return found;
    },
    clusterSecrets: () => readClusterSecrets(client, namespace, written?.secrets ?? []),
    secretTexts: [
      ...secretsIn(specs.flatMap(inputReferencesOf)).flatMap(secretTextsOf),
      ...secretsIn(loginReferencesOf(spec)).flatMap(credentialTextsOf),
    ],
  };
}

/** A Secret in the files replaces the one of its name in the cluster. */
async function readClusterSecrets(
  client: KubeClient,
  namespace: string,
  inFiles: readonly ObjectMeta[],
): Promise<ClusterSecrets> {
  const listed = await listClusterSecrets(client, namespace);
  if (listed instanceof Failure) return listed;
  return [...new Map([...listed, ...inFiles].map((metadata) => [metadata.name, metadata])).values()];
}

function fileVersionOf({ kind, name }: Reference, inFiles: References | undefined): ReferencedData | undefined {
  try {
    return inFiles?.(kind, name);
  } catch (error) {
    if (error instanceof Failure && error.details.reason === 'ReferenceNotFound') return undefined;
    throw error;
  }
}
