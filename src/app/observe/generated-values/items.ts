// The objects of a release that may get a value from Helm's, each with its live counterpart.
import { valueAt, type JsonMap } from '../../../api/json.ts';
import { ownerKey, provenOwnerOf } from '../../../api/marks.ts';
import type { KubeObject } from '../../../api/object.ts';
import { PARALLEL_OBJECTS } from '../../../apply/context.ts';
import type { Path } from '../../../apply/fields/path.ts';
import { helmReleaseOf } from '../../../apply/helm-release/marks.ts';
import { hasHookMark } from '../../../apply/hooks/marks.ts';
import type { PlannedObject } from '../../../apply/plan/plan.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import type { RenderedRelease, RenderJob } from '../render-release.ts';
import { checksumPathsOf, holdsSettings } from './fields.ts';

/** What a field of the object with this key holds in a render with stubs. */
export type StubbedValue = (key: string, path: Path) => unknown;

export interface Item extends Pick<PlannedObject, 'key' | 'index'> {
  /** As rendered, and then with what is carried over. */
  manifest: KubeObject;
  isChanged?: boolean;
  live: KubeObject | undefined;
  isDeployed: boolean;
  /** Its varying fields, checksums aside. */
  paths: Path[];
}

export async function itemsOf({ context: { client, owner } }: RenderJob, release: RenderedRelease): Promise<Item[]> {
  const { plan, objects, varying = [] } = release;
  const paths = new Map<number, Path[]>();
  for (const { index, path } of varying) (paths.get(index) ?? paths.set(index, []).get(index))?.push(path);
  const wanted = plannedOf(release).filter(
    ({ index, manifest }) => paths.has(index) || holdsSettings(manifest) || checksumPathsOf(manifest).length > 0,
  );
  return mapLimited(wanted, PARALLEL_OBJECTS, async ({ key, index, resource, ...planned }) => {
    const manifest = objects[index]?.manifest ?? planned.manifest;
    const live = resource && (await ignoreCodes([403], client.get(resource, planned.manifest.metadata)));
    // Helm does not mark its hooks, and the App's first write removes the marks of the other objects.
    const isHelms = live && (helmReleaseOf(live) ?? (hasHookMark(live) || provenOwnerOf(live) === ownerKey(owner)));
    const checksums = new Set(checksumPathsOf(manifest).map((path) => JSON.stringify(path)));
    const others = paths.get(index)?.filter((path) => !checksums.has(JSON.stringify(path))) ?? [];
    return { key, index, manifest, live: isHelms ? live : undefined, isDeployed: plan.objects.has(key), paths: others };
  });
}

export function plannedOf({ plan }: RenderedRelease): PlannedObject[] {
  return [...plan.notDeployed.values(), ...plan.objects.values()];
}

/** Copies the manifest only at its first change. A copy for each of many fields would take quadratic time. */
export function setField(item: Item, path: Path, value: unknown): void {
  if (!item.isChanged) item.manifest = structuredClone(item.manifest);
  item.isChanged = true;
  (valueAt(item.manifest, ...path.slice(0, -1)) as JsonMap)[path.at(-1) ?? ''] = value;
}
