import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../api/failure.ts';
import type { Key } from '../api/key.ts';
import { repositoryOf } from '../api/repository-url.ts';
import { AppStore } from '../app/services/app-store.ts';
import { untilAborted } from '../host/concurrency.ts';
import { Metrics } from '../host/metrics.ts';
import { VERSION } from '../host/package.ts';
import { KubeClient } from '../kube/client.ts';
import type { Connection } from '../kube/connection.ts';
import { NotLeaderError } from '../kube/errors.ts';
import { Leadership } from '../kube/lease.ts';
import { Transport, type TransportHooks } from '../kube/transport.ts';
import { AppController, type AppControllerOptions } from './app-controller.ts';
import { loadKey } from './key-secret.ts';
import { startListener } from './listener.ts';
import { untilAllowedToLead } from './rights-to-lead.ts';
import { appsFetching, forwardPush } from './webhooks/pushes.ts';

/** How long writes that are under way get to finish when the agent stops. */
const GRACE_MS = 3000;
const DEFAULT_NAMESPACE = 'towline-system';

/** The options that the agent only hands on to its App controller. */
type ControllerSettings = Omit<AppControllerOptions, 'apps' | 'client' | 'hooks' | 'confined' | 'metrics' | 'key'>;

export interface AgentOptions extends ControllerSettings {
  connection: Connection;
  listen: { host: string; port: number };
  leaderElect: boolean;
  webhookSecret: (() => Promise<string>) | undefined;
}

export class Agent {
  private readonly metrics = new Metrics();
  /** The client for what a standby does too: watching Apps, the Lease, and forwarding webhooks. */
  private readonly client: KubeClient;
  private readonly leadership: Leadership | undefined;
  /** Holds the Lease and the key. */
  private readonly namespace: string;
  private readonly lease: { namespace: string; name: string };
  private key: Key | undefined;
  private controller: AppController | undefined;

  constructor(private readonly options: AgentOptions) {
    const { connection, leaderElect, shard, log } = options;
    this.client = new KubeClient(new Transport(connection, this.hooks()));
    this.namespace = connection.namespace ?? DEFAULT_NAMESPACE;
    this.lease = { namespace: this.namespace, name: shard === undefined ? 'towline' : `towline-${shard}` };
    const identity = `${hostname()}_${randomBytes(4).toString('hex')}`;
    this.leadership = leaderElect ? new Leadership({ ...this.lease, identity, client: this.client, log }) : undefined;
    this.metrics.observe({
      queueDepth: () => this.controller?.queueDepth ?? 0,
      waitingNotifications: () => this.controller?.waitingNotifications ?? 0,
      apps: () => this.controller?.appStates() ?? [],
      isLeader: () => this.controller !== undefined,
    });
  }

  /** Serves Apps until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const { listen, webhookSecret: secret, shard, namespaces, log } = this.options;
    const apps = new AppStore({ ...this.options, client: this.client });
    const ended = new AbortController();
    let mayLead = this.leadership === undefined;
    // This delays only readiness, so that a namespace which lacks the agent's Role does not block the others.
    if (!mayLead) {
      untilAllowedToLead({ client: this.client, lease: this.lease, namespaces, log }, ended.signal).then(
        () => (mayLead = true),
        () => undefined,
      );
    }
    try {
      const webhook = secret && {
        secret,
        onPush: (urls: string[]) => this.onPush(apps, urls),
        onRefusal: (cause: string) => log.warn({ cause }, 'refused a webhook'),
      };
      const isReady = (): boolean => apps.isCurrent && mayLead && !this.controller?.isBlocked;
      const listener = await startListener({ ...listen, webhook, metrics: this.metrics, isReady });
      log.info({ address: listener.address, version: VERSION, shard, namespaces }, 'listening');
      await this.lead(apps, signal).finally(() => listener.close());
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      ended.abort();
      apps.stop();
      await this.leadership?.release();
      await this.client.transport.close();
    }
    log.info('stopped');
  }

  private async lead(apps: AppStore, signal: AbortSignal): Promise<never> {
    await untilAborted(apps.started, signal);
    for (;;) {
      await this.leadership?.acquire(signal);
      // The key is read for each term, so that a standby takes up one that was restored.
      const loaded = await loadKey({ ...this.options, client: this.client, namespace: this.namespace }, signal);
      const key = (this.key = loaded.isStored ? loaded : (this.key ?? loaded));
      let over = false;
      const hooks = this.hooks(() => {
        if (over) throw new NotLeaderError('this term has ended');
        this.leadership?.assertHeld();
      });
      const client = new KubeClient(new Transport(this.options.connection, hooks));
      const confined = this.options.namespaces.length > 0;
      const controller = new AppController({
        ...this.options,
        apps,
        client,
        hooks,
        confined,
        key,
        metrics: this.metrics,
      });
      this.controller = controller;
      try {
        await untilAborted(this.leadership?.lost ?? new Promise(() => undefined), signal);
      } finally {
        this.controller = undefined;
        await Promise.race([controller.stop(), delay(GRACE_MS)]);
        over = true;
        await client.transport.close();
      }
    }
  }

  private hooks(beforeWrite?: () => void): TransportHooks {
    return { beforeWrite, onResponse: (method, code) => this.metrics.countApiRequest(method, code) };
  }

  private onPush(apps: AppStore, urls: readonly string[]): void {
    this.controller?.pollNow(urls);
    const fetching = appsFetching(urls, apps.all());
    const repositories = [...new Set(urls.map((url) => repositoryOf(url)))];
    this.options.log.debug({ repositories, apps: fetching.length }, 'accepted a webhook');
    const elsewhere = fetching.filter((app) => !this.controller?.serves(app));
    forwardPush(this.client, elsewhere).catch((error: unknown) => {
      this.options.log.warn({ cause: messageOf(error) }, 'cannot pass a webhook on');
    });
  }
}
