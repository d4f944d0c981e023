import { LRUCache } from 'lru-cache';
import type { App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import { idOf, type KubeObject } from '../api/object.ts';
import { readableRecordOf } from '../api/record.ts';
import { readRender, storedNamespaceOf, type StoredRender } from '../app/storage/stored-render.ts';
import { normalise } from '../apply/plan/normalise.ts';
import { MASK } from '../apply/redact.ts';
import type { ClusterReader } from './reader.ts';
import { objectNameOf } from './view/summary.ts';
import { isMaskOf, nameKey } from './view/tree.ts';

export interface Wanted {
  deploy: number;
  /** By `nameKey`. A sealed manifest has masks in the place of its secret values. */
  objects: ReadonlyMap<string, { manifest: KubeObject; isSealed: boolean }>;
}

/** The page reads an App again at each change, and a stored render never changes. */
const cache = new LRUCache<string, Wanted>({ max: 10 });

/**
 * The objects of the App's current deploy, each in its namespace. A string says why they cannot be had. `liveKeys` names
 * the live objects that the App has deployed.
 */
export async function readWanted(
  reader: ClusterReader,
  app: App,
  liveKeys: readonly string[],
): Promise<Wanted | string> {
  const [deploy] = readableRecordOf(app)?.deploys ?? [];
  if (deploy === undefined) return 'the App has deployed nothing yet';
  const key = `${app.metadata.uid}/${deploy.number}/${deploy.render?.digest}`;
  try {
    const wanted = cache.get(key) ?? wantedIn(await readRender(reader.client, app, deploy), deploy.number, reader);
    cache.set(key, wanted);
    return { ...wanted, objects: withLiveKeys(wanted.objects, liveKeys) };
  } catch (error) {
    if (error instanceof Failure) return error.details.cause;
    throw error;
  }
}

/** A name that holds a secret value is masked in a sealed manifest. It stands for the only live name that fits it. */
function withLiveKeys<T>(objects: ReadonlyMap<string, T>, liveKeys: readonly string[]): Map<string, T> {
  const unknown = liveKeys.filter((key) => !objects.has(key));
  const entries = [...objects].map(([key, object]) => {
    const [live = key, ...others] = key.includes(MASK) ? unknown.filter((other) => isMaskOf(key, other)) : [];
    return [others.length === 0 ? live : key, object] as const;
  });
  return new Map(entries);
}

function wantedIn({ objects, layout, masked }: StoredRender, deploy: number, { apis }: ClusterReader): Wanted {
  const sealed = new Set(masked);
  const entries = objects.map((object, index) => {
    const isNamespaced = apis.versionsOf(idOf(object.manifest))[0]?.namespaced ?? true;
    const namespace = isNamespaced ? storedNamespaceOf(object, layout) : undefined;
    const manifest = normalise(object.manifest, namespace);
    return [nameKey(objectNameOf(manifest)), { manifest, isSealed: sealed.has(index) }] as const;
  });
  return { deploy, objects: new Map(entries) };
}
