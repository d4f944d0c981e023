import { appKey, type App, type AppName } from '../../api/app.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { DEFAULT_LIMITS } from '../../fetch/limits.ts';
import { HttpClient } from '../../fetch/net/client.ts';
import { append } from '../../host/groups.ts';
import { retry, retryDelayMs } from '../../host/retry.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { isInShard, type Controller, type ControllerContext } from '../controller.ts';
import { OutboxRunner, within, type OutboxContext, type Update } from './runner.ts';
import { Children, parentOf, type Lineage } from './children.ts';
import { listOutboxes, ownerOf } from './storage.ts';

/** How long a status or a finalizer waits for a write of an outbox that hangs. */
const MAX_STORE_WAIT_MS = 2000;
const MAX_RETRY_MS = 5 * 60_000;

/** The Secrets of the stored outboxes, by App. */
type Listed = Map<string, KubeObject[]>;

/** Keeps an outbox for each of this shard's Apps that has `notifications`, and tells it of that App and its descendants. */
export class Notifier implements Controller {
  private readonly outboxes = new Map<string, OutboxRunner>();
  private readonly context: OutboxContext;
  private readonly stopping = new AbortController();

  constructor(context: ControllerContext) {
    // Separate from the sources' client, so that an unresponsive receiver cannot use up their connections.
    const http = new HttpClient(context.proxy, context.hosts, DEFAULT_LIMITS);
    const children = new Children(context);
    this.context = { ...context, http, children, onEnd: (key) => void this.close(key, false) };
    const apps = [...context.services.apps.all()];
    for (const after of apps) children.index({ key: appKey(after.metadata), before: undefined, after });
    const stored = this.listAll();
    const listed = stored.catch(() => undefined);
    for (const { metadata } of apps.filter((app) => this.needsOutbox(app))) {
      this.open(metadata, () => listed.then((found) => found && (found.get(appKey(metadata)) ?? [])));
    }
    void this.openLeftovers(stored);
  }

  get waiting(): number {
    return [...this.outboxes.values()].reduce((sum, outbox) => sum + outbox.waiting, 0);
  }

  onAppChange(change: AppChange): void {
    const { key, before, after } = change;
    const { children, shard } = this.context;
    children.index(change);
    if (after !== undefined && !isInShard(after, shard)) void this.close(key, false);
    const earlier = before?.metadata.uid === after?.metadata.uid ? before : undefined;
    const ancestors = [before, after].flatMap((app) => (app ? this.parentsAbove(app) : []));
    const isRearranged = !earlier || !after || structureOf(earlier) !== structureOf(after);
    for (const owner of new Set([key, ...ancestors])) {
      const withFamily = isRearranged && (owner !== key || hasChildEntry(after));
      this.outboxes.get(owner)?.update(this.updatesFor(owner, key, withFamily, earlier));
    }
    if (after && this.needsOutbox(after) && !this.outboxes.has(key)) this.open(after.metadata, undefined, earlier);
  }

  /**
   * Resolves once the events in the App's status are stored, so that the status may be replaced or the App removed.
   * Thus a crash loses none: each is either in an outbox, or still in the status.
   */
  untilStored(key: string): Promise<unknown> | undefined {
    const app = this.context.services.apps.get(key);
    const owners = app ? [key, ...this.parentsAbove(app)] : [];
    const writes = owners.flatMap((owner) => this.outboxes.get(owner)?.untilStored(key) ?? []);
    return writes.length > 0 ? within(MAX_STORE_WAIT_MS, Promise.all(writes)) : undefined;
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([...this.outboxes.keys()].map((key) => this.close(key, true)));
    await this.context.http.close();
  }

  private needsOutbox(app: App): boolean {
    return (app.spec.notifications ?? []).length > 0 && isInShard(app, this.context.shard);
  }

  /** The keys of the App's ancestors whose outboxes here cover their children. */
  private parentsAbove(app: App): string[] {
    if (this.outboxes.size === 0) return [];
    const ancestors = this.context.children.lineageOf(app).slice(1);
    return ancestors.filter(hasChildEntry).map(({ metadata }) => appKey(metadata));
  }

  private updatesFor(owner: string, changed: string, withFamily: boolean, before: App | undefined): Update[] {
    const { children, services } = this.context;
    return [...(withFamily ? children.familyOf(changed) : [changed])].map((key) => {
      const app = services.apps.get(key);
      const whole = app ? children.lineageOf(app) : [];
      const lineage = whole.slice(0, whole.findIndex(({ metadata }) => appKey(metadata) === owner) + 1);
      const isRelated = (apps: readonly App[]): apps is Lineage => apps.length > 0;
      return { key, lineage: isRelated(lineage) ? lineage : undefined, before: key === changed ? before : undefined };
    });
  }

  /** `known` gives the App's Secrets if they have been listed already. */
  private open({ namespace, name }: AppName, known?: () => Promise<KubeObject[] | undefined>, before?: App): void {
    const { apps, clusters } = this.context.services;
    const key = appKey({ namespace, name });
    const list = async (attempt: number): Promise<KubeObject[]> =>
      (attempt === 1 ? await known?.() : undefined) ?? listOutboxes(clusters.local.client, { namespace, name });
    const family = this.updatesFor(key, key, hasChildEntry(apps.get(key)), before);
    this.outboxes.set(key, new OutboxRunner(this.context, { namespace, name }, family, list));
  }

  /** For the Apps that were deleted, or lost their entries, before all was sent. */
  private async openLeftovers(firstList: Promise<Listed>): Promise<void> {
    const { services, shard } = this.context;
    const { signal } = this.stopping;
    const delayMs = (attempt: number): number => retryDelayMs(attempt, MAX_RETRY_MS);
    const policy = { maxAttempts: Infinity, isRetriable: () => !signal.aborted, delayMs, signal };
    const found = await retry(policy, (attempt) => (attempt === 1 ? firstList : this.listAll())).catch(() => undefined);
    for (const secrets of found?.values() ?? []) {
      const newest = secrets.at(-1);
      const owner = newest && ownerOf(newest);
      if (!newest || !owner || signal.aborted || this.outboxes.has(appKey(owner))) continue;
      if (isInShard(services.apps.get(appKey(owner)) ?? newest, shard))
        this.open(owner, () => Promise.resolve(secrets));
    }
  }

  private async close(key: string, flush: boolean): Promise<void> {
    const outbox = this.outboxes.get(key);
    this.outboxes.delete(key);
    await outbox?.stop({ flush });
  }

  private async listAll(): Promise<Listed> {
    const { namespaces, services } = this.context;
    const byApp: Listed = new Map();
    for (const namespace of namespaces.length > 0 ? new Set(namespaces) : [undefined]) {
      // A namespace that lacks the agent's Role must not block the others.
      for (const secret of (await ignoreCodes([403], listOutboxes(services.clusters.local.client, { namespace }))) ??
        []) {
        const owner = ownerOf(secret);
        if (owner !== undefined) append(byApp, appKey(owner), secret);
      }
    }
    return byApp;
  }
}

function hasChildEntry(app: App | undefined): boolean {
  return app?.spec.notifications?.some(({ children }) => children) ?? false;
}

/** What decides whose descendant the App is, which Apps are its own, and who hears of them. */
function structureOf(app: App): string {
  return [app.metadata.generation, parentOf(app), annotationOf(app, ANNOTATION.record)].join('\n');
}
