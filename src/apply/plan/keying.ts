// An unkeyed digest lets a reader who knows the manifests test guesses at a secret value in them.
import type { Key } from '../../api/key.ts';
import { ANNOTATION, withAnnotation } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { stampedForChange } from '../hooks/change.ts';
import { holdsSecret, type Redact } from '../redact.ts';
import type { Desired } from './desired.ts';

/** Says which digests of a release are keyed. */
export interface Keying {
  key: Key;
  /** From `changeIdOf`. It is never published if the release has secrets. */
  unkeyedChange: string | undefined;
  /** The render holds a Secret, or read one. */
  hasSecrets: boolean;
  isKeyed(manifest: KubeObject): boolean | Promise<boolean>;
}

/** `redact` masks the render's secrets. `readsSecrets` also counts those that are too short for that. */
export function keyingOf(
  key: Key,
  objects: readonly RenderedObject[],
  unkeyedChange: string | undefined,
  { redact, readsSecrets }: { redact: Redact; readsSecrets: boolean },
): Keying {
  const hasSecrets = readsSecrets || objects.some(({ manifest }) => kindKeyOf(manifest) === 'Secret');
  if (!hasSecrets) return { key, unkeyedChange, hasSecrets, isKeyed: () => false };
  // A Job's digest also goes into the App's record, whose readers need not be able to read the Job.
  const isKeyed = (manifest: KubeObject): boolean | Promise<boolean> =>
    ['Secret', 'Job.batch'].includes(kindKeyOf(manifest)) || holdsSecret(JSON.stringify(manifest), redact);
  return { key, unkeyedChange, hasSecrets, isKeyed };
}

/** The id of the change as the record and a Sync hook's pod template hold it. */
export function publishedChangeOf({ key, unkeyedChange, hasSecrets }: Keying): string | undefined {
  return unkeyedChange !== undefined && hasSecrets ? key.keyed(unkeyedChange) : unkeyedChange;
}

/** Takes an object that was stamped with the unkeyed change, so that its digest is the keyed form of the unkeyed one. */
export async function withPublishedDigests(
  desired: Desired,
  rendered: KubeObject,
  { keying, change }: { keying?: Keying; change: string | undefined },
): Promise<Desired> {
  if (keying === undefined) return desired;
  const manifest = change === undefined ? desired.manifest : stampedForChange(desired.manifest, change);
  if (!(await keying.isKeyed(rendered))) return { ...desired, manifest };
  const digest = keying.key.keyed(desired.digest);
  return { ...desired, digest, manifest: withAnnotation(manifest, ANNOTATION.digest, digest) };
}
