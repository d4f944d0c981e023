import { setTimeout as delay } from 'node:timers/promises';
import { agentWarnings, shardsOf } from '../client/agents.ts';
import { isApp } from '../client/kinds.ts';
import { ClusterReader } from '../client/reader.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery, type ApiResources } from '../kube/discovery.ts';
import { isOutage } from '../kube/errors.ts';
import { plainLister, type Lister } from '../kube/lists.ts';
import { LiveLists } from '../kube/live-lists.ts';
import { causeOf } from './http.ts';
import type { FeedUpdate } from './protocol.ts';
import type { Feed } from './route.ts';

/** A new kind shows on the page once discovery has been read again. */
const DISCOVERY_MAX_AGE_MS = 10_000;
/** After this time, a read goes on with the kinds that were last discovered, and runs again when the newer ones come. */
const DISCOVERY_WAIT_MS = 500;
const LEASE_MAX_AGE_MS = 10_000;

interface Discovered {
  apis: ApiResources;
  gap?: string;
}

type Content = Pick<FeedUpdate<unknown>, 'data' | 'error' | 'warnings'>;

/** Runs the feeds of all open pages on shared watches, and says with each update whether it is current. */
export class LiveFeeds {
  readonly discovery: Discovery;
  private readonly lists: LiveLists;
  private apis: ApiResources | undefined;
  private readonly agents = new Map<string, { checkedAt: number; warnings: string[] }>();

  constructor(
    private readonly client: KubeClient,
    private readonly cluster: string,
  ) {
    this.lists = new LiveLists(client);
    this.discovery = new Discovery(client);
  }

  async *follow(feed: Feed, signal: AbortSignal): AsyncGenerator<FeedUpdate<unknown>> {
    let last = '';
    for await (const { value, stale } of this.lists.readings((list, wake) => this.read(feed, list, wake), signal)) {
      const update = { cluster: this.cluster, ...value, ...(stale && { error: stale.cause, since: stale.since }) };
      const text = JSON.stringify(update);
      if (text !== last) yield update;
      last = text;
    }
  }

  /** A reader that lists once, and watches nothing. */
  async reader(client: KubeClient): Promise<ClusterReader> {
    return new ClusterReader(client, plainLister(client), await this.discovery.apis(DISCOVERY_MAX_AGE_MS));
  }

  close(): void {
    this.lists.close();
  }

  private async read(feed: Feed, list: Lister, wake: () => void): Promise<Content> {
    const shards = new Set<string>();
    const notingShards: Lister = async (resource, options) => {
      const objects = await list(resource, options);
      if (isApp(resource)) for (const shard of shardsOf(objects)) shards.add(shard);
      return objects;
    };
    try {
      const { apis, gap } = await this.discover(wake);
      const reader = new ClusterReader(this.client, notingShards, apis);
      if (gap !== undefined) reader.addGap(gap);
      const data = await feed(reader, wake);
      return { data, warnings: [...shards].flatMap((shard) => this.warningsFor(shard, wake)) };
    } catch (error) {
      if (isOutage(error)) throw error;
      return { error: causeOf(error) };
    }
  }

  private async discover(wake: () => void): Promise<Discovered> {
    const known = this.apis;
    const newest = this.discovery.apis(DISCOVERY_MAX_AGE_MS).then((apis) => ({ apis: (this.apis = apis) }));
    if (known === undefined) return newest;
    const failed = (error: unknown): Discovered => ({
      apis: known,
      gap: `New kinds cannot be discovered: ${causeOf(error)}`,
    });
    const inTime = await Promise.race([newest.catch(failed), delay(DISCOVERY_WAIT_MS, undefined, { ref: false })]);
    if (inTime === undefined) newest.then(wake, () => undefined);
    return inTime ?? { apis: known };
  }

  /** The Lease is not watched, since each of its renewals would have every feed read again. */
  private warningsFor(shard: string, wake: () => void): string[] {
    const state = this.agents.get(shard) ?? { checkedAt: -Infinity, warnings: [] };
    this.agents.set(shard, state);
    if (performance.now() - state.checkedAt > LEASE_MAX_AGE_MS) {
      state.checkedAt = performance.now();
      void agentWarnings(this.client, [shard]).then((warnings) => {
        if (warnings.length !== state.warnings.length) wake();
        state.warnings = warnings;
      });
    }
    return state.warnings;
  }
}
