import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { textAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { pathOf, type Resource } from '../../src/kube/resources.ts';

const SILENCE_MS = 3_600_000;
const RETRY_MS = 100;

/** Caches one kind in one namespace from a watch. Polling would load the API server and blur the timings. */
export class Informer<T extends KubeObject> {
  readonly objects = new Map<string, T>();
  private readonly changes = new EventEmitter<{ change: [string] }>();

  constructor(
    client: KubeClient,
    private readonly resource: Resource,
    namespace: string,
    private readonly life: { signal: AbortSignal; timeoutSeconds: number },
  ) {
    void this.follow(client, pathOf(resource, { namespace }));
  }

  /** Resolves once each of the named objects has been seen to pass `test`. */
  async until(names: readonly string[], test: (object: T) => boolean): Promise<void> {
    const { signal, timeoutSeconds } = this.life;
    const pending = new Set(names);
    const cleanUps: (() => void)[] = [];
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const check = (name: string): void => {
        const object = this.objects.get(name);
        if (object !== undefined && pending.has(name) && test(object)) pending.delete(name);
        if (pending.size === 0) resolve();
      };
      const abort = (): void => reject(signal.reason as Error);
      const timer = setTimeout(() => reject(this.timedOut(pending)), timeoutSeconds * 1000);
      signal.addEventListener('abort', abort);
      this.changes.on('change', check);
      cleanUps.push(
        () => clearTimeout(timer),
        () => signal.removeEventListener('abort', abort),
        () => this.changes.off('change', check),
      );
      for (const name of names) check(name);
    }).finally(() => cleanUps.forEach((cleanUp) => cleanUp()));
  }

  private timedOut(pending: ReadonlySet<string>): Error {
    const [name = ''] = pending;
    const state = textAt(this.objects.get(name), 'status', 'friendlyDescription') ?? 'no description';
    return new Error(`gave up on ${pending.size} ${this.resource.plural}, among them ${name} (${state})`);
  }

  private async follow(client: KubeClient, path: string): Promise<void> {
    const { signal } = this.life;
    const request = { method: 'GET', path, query: { watch: 'true', resourceVersion: '0' }, signal } as const;
    while (!signal.aborted) {
      try {
        for await (const line of client.transport.lines(request, SILENCE_MS)) {
          const { type, object } = JSON.parse(line) as { type: string; object: T };
          if (type !== 'ADDED' && type !== 'MODIFIED') continue;
          this.objects.set(object.metadata.name, object);
          this.changes.emit('change', object.metadata.name);
        }
      } catch {
        // A new watch sends every object again, so no change is lost.
        await delay(RETRY_MS);
      }
    }
  }
}
