// Which Apps a parent deploys. Whoever may edit an App can forge its mark, and a parent can render any name. Only both together count.
import { LRUCache } from 'lru-cache';
import { appKey, type App } from '../../api/app.ts';
import { ANNOTATION, annotationOf, provenOwnerOf } from '../../api/marks.ts';
import { idOf, objectKey } from '../../api/object.ts';
import { LOCAL_TARGET, readableRecordOf, type Deploy } from '../../api/record.ts';
import type { AppChange } from '../../app/services/app-store.ts';
import { SecretStorage } from '../../app/storage/secret-storage.ts';
import { loadRender, storedNamespaceOf } from '../../app/storage/stored-render.ts';
import type { ControllerContext } from '../controller.ts';
import { backingName } from '../definitions/backing.ts';

export type Lineage = readonly [App, ...App[]];

/** The key of the App's parent, as the mark on the App or on its instance has it. */
export function parentOf(app: App): string | undefined {
  return instanceOf(app) === undefined ? provenOwnerOf(app) : annotationOf(app, ANNOTATION.instanceParent);
}

/** Any App can name an instance, but only one has the name that follows from it. */
function instanceOf(app: App): string | undefined {
  const key = annotationOf(app, ANNOTATION.instance);
  return key !== undefined && appKey(backingName(key)) === appKey(app.metadata) ? key : undefined;
}

export class Children {
  /** By the key in their mark. */
  private readonly marked = new Map<string, Set<string>>();
  private readonly rendered = new LRUCache<string, Promise<ReadonlySet<string>>>({ max: 100, ttl: 10_000 });

  constructor(private readonly context: ControllerContext) {}

  index({ key, before, after }: AppChange): void {
    const [former, parent] = [before && parentOf(before), after && parentOf(after)];
    if (former === parent) return;
    const siblings = this.marked.get(former ?? '');
    if (siblings?.delete(key) && siblings.size === 0) this.marked.delete(former ?? '');
    if (parent !== undefined) this.marked.set(parent, (this.marked.get(parent) ?? new Set<string>()).add(key));
  }

  /** The App and its ancestors, as the marks have it. An App may deploy itself. */
  lineageOf(app: App): Lineage {
    const lineage: [App, ...App[]] = [app];
    const seen = new Set([appKey(app.metadata)]);
    for (let key = parentOf(app); key !== undefined && !seen.has(key);) {
      const parent = this.context.services.apps.get(key);
      seen.add(key);
      if (parent !== undefined) lineage.push(parent);
      key = parent && parentOf(parent);
    }
    return lineage;
  }

  /** The key, and those of the App's descendants as the marks have it. */
  familyOf(key: string): Set<string> {
    const keys = new Set([key]);
    for (const parent of keys) for (const child of this.marked.get(parent) ?? []) keys.add(child);
    return keys;
  }

  /** Whether the parent's current release has the child or its instance. That of another shard's parent is read from its stored render. */
  async isRenderedBy(parent: App, child: App): Promise<boolean> {
    const { target, deploys: [deploy] = [] } = readableRecordOf(parent) ?? {};
    if (target !== LOCAL_TARGET || deploy === undefined) return false;
    const release = this.context.cacheOf(appKey(parent.metadata))?.target?.current?.release;
    const object = instanceOf(child) ?? objectKey(idOf(child));
    const planned = release?.plan.objects.get(object);
    if (release !== undefined) return planned !== undefined && !planned.external;
    const key = `${appKey(parent.metadata)} ${deploy.render?.digest}`;
    if (!this.rendered.has(key)) this.rendered.set(key, this.objectsIn(parent, deploy));
    return (await this.rendered.get(key))?.has(object) ?? false;
  }

  private async objectsIn(parent: App, deploy: Deploy): Promise<ReadonlySet<string>> {
    const { clusters, key } = this.context.services;
    try {
      const storage = new SecretStorage(clusters.local.client, parent.metadata, 'render');
      const { objects, layout } = await loadRender(storage, deploy, key.forApp(parent.metadata));
      const ids = objects.map((one) => ({ ...idOf(one.manifest), namespace: storedNamespaceOf(one, layout) ?? '' }));
      return new Set(ids.map(objectKey));
    } catch {
      // The child is asked about again when it changes.
      return new Set();
    }
  }
}
