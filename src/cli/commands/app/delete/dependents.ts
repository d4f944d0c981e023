import type { ObjectPreview } from '../../../../apply/preview/teardown.ts';
import { isContainer } from '../../../../apply/protection.ts';
import { isApp } from '../../../../client/kinds.ts';
import { groupBy } from '../../../../host/groups.ts';
import { nameOf } from '../../../output/format.ts';
import type { Teardown } from './survey.ts';

/**
 * Has a kept object go if all its owners do. A teardown releases only claims and its own App's objects, so the garbage
 * collector takes what another App of the same deletion keeps.
 */
export function settleDependents(teardowns: readonly Teardown[]): void {
  const all = teardowns.flatMap(({ previews, gaps }) => previews.map((preview) => ({ preview, gaps })));
  const uidOf = ({ object }: ObjectPreview): string | undefined => object.metadata.uid;
  const released = new Set(all.filter(({ preview }) => preview.isReleased).map(({ preview }) => uidOf(preview)));
  const kept = all.filter(({ preview }) => preview.fate === 'stays' && !released.has(uidOf(preview)));
  const byOwner = groupBy(
    kept.flatMap((one) => (one.preview.object.metadata.ownerReferences ?? []).map(({ uid }) => ({ uid, ...one }))),
    ({ uid }): string | undefined => uid,
  );
  const going = new Map(
    all.filter(({ preview }) => preview.fate === 'goes').map(({ preview }) => [uidOf(preview), preview.object]),
  );
  // The loop also visits the entries that it adds.
  for (const [uid, owner] of going) {
    for (const { preview, gaps } of byOwner.get(uid) ?? []) {
      const { object, fate } = preview;
      if (fate === 'goes' || !object.metadata.ownerReferences?.every((other) => going.has(other.uid))) continue;
      Object.assign(preview, { fate: 'goes', why: `it goes with ${nameOf(owner)}` });
      going.set(uidOf(preview), object);
      if (isContainer(object) || isApp(object)) gaps.push(`what goes with ${nameOf(object)}`);
    }
  }
}
