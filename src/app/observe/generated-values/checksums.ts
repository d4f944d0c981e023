import { valueAt } from '../../../api/json.ts';
import { fieldKey, type Difference } from '../../../render/differences.ts';
import type { RenderedRelease } from '../render-release.ts';
import { checksumPathsOf, hasSettingsOf, holdsSettings, liveTextAt } from './fields.ts';
import { setField, type Item, type StubbedValue } from './items.ts';

/**
 * A checksum stays while the settings that it may cover do. Returns those that are not random: a chart that looks its
 * password up has, at its install, taken the checksum of a password that it then threw away.
 */
export function carryChecksums(
  items: readonly Item[],
  { varying = [], lookedUp }: RenderedRelease,
  stubbed: StubbedValue,
  asBefore: StubbedValue,
): Difference[] {
  const changed = items.filter(
    ({ isDeployed, manifest, live }) => isDeployed && holdsSettings(manifest) && !hasSettingsOf(live, manifest),
  );
  const keepsRandom = !changed.some(({ paths, key }) => paths.length > 0 || lookedUp.includes(key));
  const keepsOthers =
    changed.length === 0 && items.some(({ key, manifest }) => holdsSettings(manifest) && lookedUp.includes(key));
  const random = new Set(varying.map(fieldKey));
  const carried: Difference[] = [];
  for (const item of items) {
    for (const path of checksumPathsOf(item.manifest)) {
      const { key, index, manifest } = item;
      const [live, isRandom] = [liveTextAt(item.live, manifest, path), random.has(fieldKey({ index, path }))];
      if (live === undefined || live === valueAt(manifest, ...path)) continue;
      if (!(isRandom ? keepsRandom : keepsOthers) || stubbed(key, path) !== asBefore(key, path)) continue;
      setField(item, path, live);
      if (!isRandom) carried.push({ index, path, isCarried: true });
    }
  }
  return carried;
}
