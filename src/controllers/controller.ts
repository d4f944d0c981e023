import type { App } from '../api/app.ts';
import { LABEL } from '../api/marks.ts';
import type { KubeObject } from '../api/object.ts';
import type { AppCache } from '../app/cache.ts';
import type { AppChange } from '../app/services/app-store.ts';
import type { Services } from '../app/services/services.ts';
import type { ProxySettings } from '../fetch/hub.ts';
import type { HostPolicy } from '../fetch/net/policy.ts';

/** What the controller of Apps shares with those that work beside it. */
export interface ControllerContext {
  services: Services;
  shard: string | undefined;
  /** The agent has rights in some namespaces only. */
  confined: boolean;
  watchTimeoutMs: number;
  proxy: ProxySettings;
  hosts: HostPolicy;
  sessionOf(key: string): AppCache | undefined;
}

/** Follows Apps without being part of their runs, so that it can hold none up. */
export interface Controller {
  /** For Apps of every shard. */
  onAppChange?(change: AppChange): void;
  /** After each run of an App, which may have seen its objects change. */
  onAppRun?(app: App): void;
  stop(): Promise<void>;
}

export function isInShard({ metadata }: KubeObject, shard: string | undefined): boolean {
  return (metadata.labels?.[LABEL.shard] || undefined) === shard;
}
