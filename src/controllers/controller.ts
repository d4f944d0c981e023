import type { App } from '../api/app.ts';
import { LABEL } from '../api/marks.ts';
import type { KubeObject } from '../api/object.ts';
import type { AppCache } from '../app/cache.ts';
import type { AppChange } from '../app/services/app-store.ts';
import type { Services } from '../app/services/services.ts';
import type { ProxySettings } from '../fetch/net/client.ts';
import type { HostPolicy } from '../fetch/net/policy.ts';

/** What the App controller shares with the other controllers. */
export interface ControllerContext {
  services: Services;
  shard?: string;
  /** What notifications call the agent's cluster. */
  clusterName: string;
  /** The agent has rights in some namespaces only. */
  confined: boolean;
  /** Those namespaces. Empty for the whole cluster. */
  namespaces: readonly string[];
  watchTimeoutMs: number;
  proxy: ProxySettings;
  hosts: HostPolicy;
  cacheOf(key: string): AppCache | undefined;
}

/** A controller that observes Apps and has its own queue, so that it cannot delay their runs. */
export interface Controller {
  /** Called for the Apps of every shard. */
  onAppChange?(change: AppChange): void;
  /** Called after each run of an App, since its objects may have changed. */
  onAppRun?(app: App): void;
  stop(): Promise<void>;
}

export function isInShard({ metadata }: KubeObject, shard: string | undefined): boolean {
  return (metadata.labels?.[LABEL.shard] || undefined) === shard;
}
