import { digestOf } from '../../api/json.ts';
import { LOCAL_TARGET } from '../../api/record.ts';
import type { ReferencedData } from '../../api/references.ts';
import { someOf } from '../../api/wording.ts';
import type { Cluster } from '../../apply/context.ts';
import { Watches } from '../../apply/live/watches.ts';
import type { Subject } from '../../apply/rights.ts';
import type { ClusterToken } from '../../cloud/cloud.ts';
import { cloudConnectionOf, type ClusterLogin } from '../../cloud/cluster.ts';
import type { ProxySettings } from '../../fetch/net/client.ts';
import { checkedLookup } from '../../fetch/net/lookup.ts';
import type { HostPolicy } from '../../fetch/net/policy.ts';
import { Slots } from '../../host/slots.ts';
import { KubeClient } from '../../kube/client.ts';
import type { Connection } from '../../kube/connection.ts';
import { Discovery } from '../../kube/discovery.ts';
import { connectionFromInlineKubeconfig } from '../../kube/inline-kubeconfig.ts';
import { proxyFor } from '../../kube/kubeconfig/proxy.ts';
import { subjectOf } from '../../kube/subject.ts';
import { Transport, type TransportHooks } from '../../kube/transport.ts';

const MAX_KEYS_SHOWN = 10;

export interface TargetCluster extends Cluster {
  /** The cluster's name in an App's record. */
  name: string;
  /** The namespace of the kubeconfig's context. */
  namespace?: string;
  /** Limits concurrency for each cluster, so that an unreachable cluster delays only its own Apps. */
  slots: Slots;
  /** For a cloud's cluster. Gives the present token, or throws a Failure that says what to check. */
  signIn?: (signal: AbortSignal) => Promise<ClusterToken>;
}

export interface ClustersOptions {
  client: KubeClient;
  hooks: TransportHooks;
  /** Applies to remote clusters, not to the agent's own. */
  hosts: HostPolicy;
  /** For the clouds' clusters, whose kubeconfigs may name no proxy. */
  proxy: ProxySettings;
  confined: boolean;
  concurrency: number;
  watchTimeoutMs: number;
}

/** The agent's own cluster, and one connection for each kubeconfig and cloud identity that Apps use. */
export class Clusters {
  readonly local: TargetCluster;
  private readonly remotes = new Map<string, TargetCluster>();
  private readonly users = new Map<TargetCluster, number>();

  constructor(private readonly options: ClustersOptions) {
    this.local = this.clusterOf(LOCAL_TARGET, options.client);
  }

  get waiting(): number {
    return [this.local, ...this.remotes.values()].reduce((sum, { slots }) => sum + slots.waiting, 0);
  }

  /** Throws for a kubeconfig that cannot be used. Call `acquire` on the result at once. */
  remote(kubeconfig: string, login?: ClusterLogin): TargetCluster {
    const key = digestOf([kubeconfig, login?.identity.id, login?.provider, login?.name]);
    const known = this.remotes.get(key);
    if (known !== undefined) return known;
    const cloud = login && cloudConnectionOf(kubeconfig, login);
    const connection = cloud?.connection ?? connectionFromInlineKubeconfig(kubeconfig);
    const route = this.routeTo(connection, cloud ? this.options.proxy : {});
    const client = new KubeClient(new Transport({ ...connection, ...route }, this.options.hooks));
    const cluster: TargetCluster = {
      ...this.clusterOf(connection.server, client),
      namespace: connection.namespace,
      signIn: cloud && ((signal) => cloud.signIn(client, signal)),
    };
    this.remotes.set(key, cluster);
    return cluster;
  }

  acquire(cluster: TargetCluster): void {
    this.users.set(cluster, (this.users.get(cluster) ?? 0) + 1);
  }

  release(cluster: TargetCluster): void {
    const users = (this.users.get(cluster) ?? 1) - 1;
    this.users.set(cluster, users);
    if (users > 0 || cluster === this.local) return;
    this.users.delete(cluster);
    for (const [key, other] of this.remotes) if (other === cluster) this.remotes.delete(key);
    void cluster.client.transport.close();
  }

  /** The host policy covers a kubeconfig's proxy, but not the agent's. */
  private routeTo({ server, proxyUrl }: Connection, proxy: ProxySettings): Pick<Connection, 'proxyUrl' | 'lookup'> {
    const { hosts } = this.options;
    const agentsProxy = proxyFor(new URL(server), { HTTPS_PROXY: proxy.httpsProxy, NO_PROXY: proxy.noProxy });
    // A proxy resolves the server's name itself, so there are no addresses to check.
    hosts.check(new URL(server).hostname, (agentsProxy ?? proxyUrl) === undefined ? undefined : []);
    if (agentsProxy !== undefined) return { proxyUrl: agentsProxy };
    if (proxyUrl !== undefined) hosts.check(new URL(proxyUrl).hostname);
    return { proxyUrl, lookup: checkedLookup(hosts) };
  }

  private clusterOf(name: string, client: KubeClient): TargetCluster {
    const { confined, concurrency, watchTimeoutMs: timeoutMs } = this.options;
    const isLocal = name === LOCAL_TARGET;
    let subject: Promise<Subject> | undefined;
    const forgetAndThrow = (error: unknown): never => {
      subject = undefined;
      throw error;
    };
    return {
      name,
      client,
      discovery: new Discovery(client),
      watches: new Watches({ client, isLocal, timeoutMs }, isLocal && confined),
      slots: new Slots(concurrency),
      subject: () => (subject ??= subjectOf(client).catch(forgetAndThrow)),
    };
  }
}

/** The text of the kubeconfig in a Secret. Throws an error that lists the keys which the Secret has instead. */
export function kubeconfigIn({ data }: ReferencedData, key: string): string {
  if (data.has(key)) return new TextDecoder().decode(data.get(key));
  const keys =
    data.size === 0 ? 'It is empty' : `Set key to one that it has: ${someOf([...data.keys()], MAX_KEYS_SHOWN)}`;
  throw new Error(`the Secret has no key named "${key}". ${keys}`);
}
