import { APP_KIND, appKey } from '../api/app.ts';
import { ANNOTATION, annotationOf, FIELD_MANAGER, ownerKey, provenOwnerOf, type Owner } from '../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';
import type { JobRecord } from '../api/record.ts';
import { ignoreCodes } from '../kube/errors.ts';
import type { ApplyContext } from './context.ts';
import { claimOf, type Claim } from './ownership.ts';
import type { PlannedObject } from './plan/plan.ts';
import type { Owned } from './removal/find.ts';

/** Why an App must not simply delete an object that it no longer renders. */
export interface Interest {
  /** A sibling will take it over, needs it without deploying it, or cannot be asked. */
  kind: 'takes' | 'needs' | 'unknown';
  why: string;
}

/** The Apps that an App hands objects to with no mark: its siblings, and likewise its parent and its children. Each is named by its `namespace/name`. */
export interface Siblings {
  /** The revision of that App's last release. Undefined if it is no sibling, and never was one. */
  revisionOf(app: string): Promise<number | undefined>;
  /** Undefined if the object with this key has moved from that sibling to the App. */
  whyNotMoved(sibling: string, key: string): Promise<string | undefined>;
  /** One answer for each of these objects of the App. */
  interestsIn(objects: readonly KubeObject[]): Promise<(Interest | undefined)[]>;
  /** Those of these dropped children whose objects another child takes over, or why that is not known yet. */
  renamedAmong?(children: readonly KubeObject[]): Promise<Set<KubeObject> | { unknown: string }>;
  /** What they have recorded of the deployed Job with this key. */
  recordsOfJob(key: string): { job: JobRecord; hasDigest(unkeyed: string): boolean }[];
  /** The `manifestFiles.paths` of those that fetch what the App fetches, joined. */
  manifestPaths(): string;
  /** Whether the parent has pruned the App and renders it again, as after a revert, or a sibling renders it now. */
  isWantedAgain(): Promise<boolean>;
}

/** Removes the digest of a child App that is about to be pruned. That tells its prune from a delete by hand. */
export async function markAsPruned({ client }: ApplyContext, { object, resource }: Owned): Promise<KubeObject> {
  if (kindKeyOf(object) !== APP_KIND || isMarkedAsPruned(object)) return object;
  const { uid, resourceVersion } = object.metadata;
  const patch = { metadata: { uid, resourceVersion, annotations: { [ANNOTATION.digest]: null } } };
  const patching = client.patch(resource, object.metadata, patch, { fieldManager: FIELD_MANAGER });
  return (await ignoreCodes([404], patching)) ?? object;
}

export function isMarkedAsPruned(child: KubeObject): boolean {
  return annotationOf(child, ANNOTATION.digest) === undefined;
}

/** A rollback deletes what the release before it had added, but not what that release took over from another App. */
export function whyRollbackKeeps(object: KubeObject): string | undefined {
  const formerOwner = annotationOf(object, ANNOTATION.takenFrom);
  return formerOwner && `it came from the App ${formerOwner}, and a rollback deletes only what was new`;
}

/** The other App that owns an object, if that App and `owner` reach the object's cluster in the same way. */
export function otherOwnerOf(owner: Owner, live: KubeObject): string | undefined {
  const [namespace = '', name = ''] = provenOwnerOf(live)?.split(/[/@]/) ?? [];
  const other = { ...owner, namespace, name };
  return provenOwnerOf(live) === ownerKey(other) && appKey(other) !== appKey(owner) ? appKey(other) : undefined;
}

/** Like `claimOf`, but an object that has moved here from a sibling is taken with no mark. */
export async function claimFor(
  { owner, options, siblings }: ApplyContext,
  { manifest, key }: PlannedObject,
  live: KubeObject,
): Promise<Claim> {
  const claim = claimOf(owner, manifest, live, options);
  const from = claim.verdict === 'take' ? undefined : otherOwnerOf(owner, live);
  if (from === undefined || (await siblings.revisionOf(from)) === undefined) return claim;
  const why = await siblings.whyNotMoved(from, key);
  if (why === undefined) return { verdict: 'take', from, isMove: true };
  if (claim.verdict !== 'refuse') return claim;
  return {
    ...claim,
    reason: 'OwnedByOtherApp',
    cause: `it belongs to the App ${from}, and ${why}`,
    hint: 'It moves here once that App renders without it.',
  };
}
