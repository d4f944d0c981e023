import type { Resource } from '../../kube/resources.ts';
import { KindWatch, type Subscriber, type WatchSettings } from './kind-watch.ts';

/** One cluster's watches. All Apps that deploy a kind share its watch, which stops when the last unsubscribes. */
export class Watches {
  private readonly running = new Map<string, KindWatch>();

  /** `confined`: the client is known to have no rights across namespaces. */
  constructor(
    private readonly settings: WatchSettings,
    readonly confined: boolean,
  ) {}

  /** Without a namespace, the watch covers the cluster. */
  subscribe(subscriber: Subscriber, resource: Resource, namespace?: string): KindWatch {
    const key = `${resource.apiVersion} ${resource.kind} ${namespace ?? ''}`;
    const watch = this.running.get(key) ?? new KindWatch(this.settings, resource, namespace);
    this.running.set(key, watch);
    watch.subscribers.set(subscriber.owner, subscriber);
    return watch;
  }

  unsubscribe(subscriber: Subscriber, watch: KindWatch): void {
    if (watch.subscribers.get(subscriber.owner) === subscriber) watch.subscribers.delete(subscriber.owner);
    if (watch.subscribers.size > 0) return;
    watch.stop();
    for (const [key, other] of this.running) if (other === watch) this.running.delete(key);
  }
}
