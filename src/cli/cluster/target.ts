import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import { groupOf } from '../../api/object.ts';
import { isApp, referenceOf } from '../../client/kinds.ts';
import { verifiedAppOf } from '../../client/view/summary.ts';
import { suggest, suggestForCluster } from '../../host/suggest.ts';
import { KubeClient } from '../../kube/client.ts';
import type { Connection } from '../../kube/connection.ts';
import { Discovery } from '../../kube/discovery.ts';
import { hasCode } from '../../kube/errors.ts';
import { connectionFromKubeconfig } from '../../kube/kubeconfig/connect.ts';
import { APPS, type Resource } from '../../kube/resources.ts';
import { UserTransport } from '../../kube/user-transport.ts';
import type { ClusterFlags, NamespaceFlags } from '../flags.ts';
import { oneLine } from '../output/terminal.ts';

/** A connection to the cluster with the user's credentials, for the length of one command. */
export interface ClusterSession {
  client: KubeClient;
  discovery: Discovery;
  server: string;
  /** The name of the kubeconfig's context. */
  context?: string;
  /** From `-n`, else from the context. */
  namespace: string;
}

/** The App or instance that a command names. */
export interface Target {
  resource: Resource;
  object: App | Instance;
}

function usualKubeconfig(): string {
  return join(homedir(), '.kube', 'config');
}

function kubeconfigsOf({ kubeconfig }: ClusterFlags): string[] {
  const candidates = (process.env.KUBECONFIG || usualKubeconfig()).split(delimiter);
  const files = kubeconfig === undefined ? candidates.filter((file) => existsSync(file)) : [kubeconfig];
  if (files.length > 0) return files;
  throw new Error(
    `there is no kubeconfig at ${candidates.join(' or ')}. Name one with --kubeconfig, or try: towline dev`,
  );
}

export async function connectionFromFlags(flags: ClusterFlags): Promise<Connection> {
  return connectionFromKubeconfig({ files: kubeconfigsOf(flags), context: flags.context, env: process.env });
}

export async function withCluster<T>(flags: NamespaceFlags, work: (cluster: ClusterSession) => Promise<T>): Promise<T> {
  const connection = await connectionFromFlags(flags);
  const [file, ...others] = kubeconfigsOf(flags).map((path) => resolve(path));
  // No flag can name several files, so those are left to KUBECONFIG.
  const needsFlag = others.length === 0 && file !== usualKubeconfig();
  suggestForCluster({ context: connection.context, kubeconfig: needsFlag ? file : undefined });
  const client = new KubeClient(new UserTransport(connection, warn), { warn });
  try {
    const namespace = flags.namespace ?? connection.namespace ?? 'default';
    const { server, context } = connection;
    return await work({ client, discovery: new Discovery(client), server, context, namespace });
  } finally {
    await client.transport.close();
  }
}

function warn(line: string): void {
  console.error(oneLine(line));
}

/** `name` is a kind, a plural or a short name, with or without its group, as for kubectl. */
export async function resourceNamed({ discovery }: ClusterSession, name: string): Promise<Resource> {
  if (/^apps?$/i.test(name)) return APPS;
  const [wanted = '', group] = name.toLowerCase().split(/\.(.*)/s);
  const found = (await discovery.apis())
    .preferredVersions()
    .filter(({ kind, plural, shortNames = [] }) => [kind.toLowerCase(), plural, ...shortNames].includes(wanted))
    .filter(({ apiVersion }) => group === undefined || group === groupOf(apiVersion));
  const ours = found.filter(({ categories }) => categories?.includes('towline'));
  if (ours.length > 1) {
    throw new Error(`${name} may be ${ours.map((one) => `${one.plural}.${groupOf(one.apiVersion)}`).join(' or ')}`);
  }
  if (ours[0] !== undefined) return ours[0];
  throw new Error(
    found.length > 0 ? `${name} is not a kind of Towline or of an AppDefinition` : `there is no kind ${name}`,
  );
}

/** `reference` is `APP`, or `KIND/NAME` for an instance. */
export async function findTarget(cluster: ClusterSession, reference: string): Promise<Target> {
  const [kind = '', name = ''] = reference.includes('/') ? reference.split(/\/(.*)/s) : ['app', reference];
  if (/^(app)?definitions?$/i.test(kind))
    throw new Error(`${reference} is neither an App nor an instance. See: ${suggest('towline', 'get', reference)}`);
  const resource = await resourceNamed(cluster, kind).catch(async (error: unknown) => {
    const app = await cluster.client.get(APPS, { namespace: kind, name }).catch(() => undefined);
    throw app ? new Error(`name the namespace with a flag: ${name} -n ${kind}`) : error;
  });
  if (!resource.namespaced) throw new Error(`${reference} is neither an App nor an instance`);
  const object = await cluster.client.get<App | Instance>(resource, { namespace: cluster.namespace, name });
  if (object !== undefined) return { resource, object };
  throw new Error(`there is no ${resource.kind} ${name} in the namespace ${cluster.namespace}`);
}

export function isStackApp({ spec }: App): boolean {
  return spec.template?.some(({ stack }) => stack !== undefined) ?? false;
}

/** Finds the named App, or the App that deploys the named instance. */
export async function findApp(cluster: ClusterSession, reference: string): Promise<App> {
  return appOf(cluster, await findTarget(cluster, reference));
}

export function withApp(
  reference: string,
  flags: NamespaceFlags,
  work: (app: App, cluster: ClusterSession) => Promise<void>,
): Promise<void> {
  return withCluster(flags, async (cluster) => work(await findApp(cluster, reference), cluster));
}

export async function appOf(cluster: ClusterSession, { object }: Target): Promise<App> {
  if (isApp(object)) return object;
  const address = object.status?.app;
  const reference = referenceOf({ kind: object.kind, name: object.metadata.name });
  try {
    const app = verifiedAppOf(object, address && (await cluster.client.get<App>(APPS, address)));
    if (app !== undefined) return app;
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    throw new Error(
      `${reference} is deployed by an App in the namespace ${address?.namespace}, which you may not read`,
    );
  }
  throw new Error(`${reference} has no App: ${object.status?.friendlyDescription ?? 'no agent has seen it yet'}`);
}
