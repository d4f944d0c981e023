import { withDigestsOf } from '../../api/record-keys.ts';
import type { RecordStore } from '../../apply/context.ts';
import type { RenderedRelease } from './render-release.ts';

/** Has the record name its hooks and Jobs by this release's digests. See `withDigestsOf`. */
export function adoptDigests(store: RecordStore, { plan, change, keying }: RenderedRelease, isCurrent: boolean): void {
  const digestOf = (key: string): string | undefined => (plan.objects.get(key) ?? plan.notDeployed.get(key))?.digest;
  store.update(withDigestsOf(store.record, { change, digestOf }, { key: keying.key, isCurrent }));
}
