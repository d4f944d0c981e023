import type { Prospect } from '../../../../apply/preview/teardown.ts';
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
  const all = teardowns.flatMap(({ prospects, gaps }) => prospects.map((prospect) => ({ prospect, gaps })));
  const uidOf = ({ object }: Prospect): string | undefined => object.metadata.uid;
  const released = new Set(all.filter(({ prospect }) => prospect.isReleased).map(({ prospect }) => uidOf(prospect)));
  const kept = all.filter(({ prospect }) => prospect.fate === 'stays' && !released.has(uidOf(prospect)));
  const byOwner = groupBy(
    kept.flatMap((one) => (one.prospect.object.metadata.ownerReferences ?? []).map(({ uid }) => ({ uid, ...one }))),
    ({ uid }): string | undefined => uid,
  );
  const going = new Map(
    all.filter(({ prospect }) => prospect.fate === 'goes').map(({ prospect }) => [uidOf(prospect), prospect.object]),
  );
  // The loop also visits the entries that it adds.
  for (const [uid, owner] of going) {
    for (const { prospect, gaps } of byOwner.get(uid) ?? []) {
      const { object, fate } = prospect;
      if (fate === 'goes' || !object.metadata.ownerReferences?.every((other) => going.has(other.uid))) continue;
      Object.assign(prospect, { fate: 'goes', why: `it goes with ${nameOf(owner)}` });
      going.set(uidOf(prospect), object);
      if (isContainer(object) || isApp(object)) gaps.push(`what goes with ${nameOf(object)}`);
    }
  }
}
