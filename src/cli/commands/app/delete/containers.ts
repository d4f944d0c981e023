// Whether a Namespace or CRD goes depends on all the teardowns of one deletion.
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../../../../api/object.ts';
import type { ObjectPreview } from '../../../../apply/preview/teardown.ts';
import { contains, CRD_KIND, isContainer } from '../../../../apply/protection.ts';
import { describeOccupants, occupancyOf } from '../../../../apply/removal/occupancy.ts';
import { nameOf } from '../../../output/format.ts';
import type { Teardown } from './survey.ts';

/** Decides each `goesIfEmpty`, and has what is kept go with a Namespace or CRD that is deleted whatever it holds. */
export async function settleContainers(teardowns: readonly Teardown[]): Promise<void> {
  for (const cluster of new Set(teardowns.map(({ context }) => context?.cluster.name))) {
    const placed = teardowns
      .filter(({ context }) => context?.cluster.name === cluster)
      .flatMap((teardown) => teardown.previews.map((preview) => ({ teardown, preview, ...preview })));
    const forced = placed.filter(({ fate, object }) => fate === 'goes' && isContainer(object));
    for (const { preview, fate, object } of placed) {
      const container = fate === 'stays' && forced.find((one) => contains(one.object, idOf(object)));
      if (container) Object.assign(preview, { fate: 'goes', why: `it goes with ${nameOf(container.object)}` });
    }
    // By object key, the teardowns that surely delete it. An object that only may go has none.
    const deleters = new Map<string, Teardown[]>();
    for (const { preview, teardown } of placed) {
      const key = keyOf(preview.object);
      if (preview.fate === 'goes') deleters.set(key, [...(deleters.get(key) ?? []), teardown]);
      else if (preview.fate === 'unknown') deleters.set(key, deleters.get(key) ?? []);
    }
    // The App of an instance is gone before the instance.
    for (const teardown of teardowns) {
      if (teardown.app && teardown.parent && teardown.app !== teardown.object)
        deleters.set(keyOf(teardown.app), [teardown.parent]);
    }
    const released = placed
      .filter(({ preview }) => preview.isReleased && preview.fate === 'stays')
      .map(({ object }) => object);
    for (const { teardown, preview } of placed.filter(({ fate }) => fate === 'goesIfEmpty'))
      Object.assign(preview, await fateOfContainer(teardown, preview.object, deleters, released));
  }
}

/** Endpoints follow their Service. */
function keyOf(object: KubeObject): string {
  const id = idOf(object);
  return objectKey(id.kind === 'Endpoints' ? { ...id, kind: 'Service' } : id);
}

async function fateOfContainer(
  teardown: Teardown,
  container: KubeObject,
  deleters: ReadonlyMap<string, readonly Teardown[]>,
  released: readonly KubeObject[],
): Promise<Pick<ObjectPreview, 'fate' | 'why'>> {
  const { context, rightsNote } = teardown;
  const contents = context ? await occupancyOf(context, container, new Set(), 'all') : '';
  // The agent keeps what the App's account cannot look into, but that account may see more than the user does.
  if (typeof contents === 'string') return { fate: rightsNote ? 'unknown' : 'stays', why: contents };
  // An App's children are gone before its Namespaces and CRDs are judged. Its siblings' teardowns race with it.
  const isEarlier = (other: Teardown | undefined): boolean =>
    other !== undefined && (other === teardown || isEarlier(other.parent));
  const left = contents.filter((object) => !deleters.get(keyOf(object))?.some(isEarlier));
  const staying = [
    ...released.filter((object) => contains(container, idOf(object))),
    ...left.filter(
      (object) =>
        !deleters.has(keyOf(object)) && !(kindKeyOf(container) === CRD_KIND && object.metadata.ownerReferences),
    ),
  ];
  if (staying.length > 0) return { fate: 'stays', why: describeOccupants(staying) };
  if (left.length === 0) return { fate: 'goes', why: 'nothing else is in it' };
  return { fate: 'unknown', why: `${describeOccupants(left)}, and goes only if that is gone first` };
}
