import { Failure } from '../../api/failure.ts';
import { ANNOTATION, FIELD_MANAGER, OWNER_ANNOTATIONS, ownerLabels, withAnnotation } from '../../api/marks.ts';
import { describeObject, type KubeObject, type ManagedFieldsEntry } from '../../api/object.ts';
import { hasCode, isRefusal, ignoreCodes, type ApiError } from '../../kube/errors.ts';
import { failureOf, whereIs } from '../failures.ts';
import { withHandEditsTakenOver, withPathsTakenOver } from '../fields/hand-edits.ts';
import type { Path } from '../fields/path.ts';
import { withAccountAlias } from '../fields/pod-spec.ts';
import { withSharedRecord } from '../fields/shared.ts';
import { strategyPatchOf } from '../fields/strategy.ts';
import { withUnmanagedFields } from '../fields/unmanaged.ts';
import { withClaimMarks, withOrigin, type Claim } from '../ownership.ts';
import { isImmutableFieldError, replaceObstacle } from '../protection.ts';
import { noteSecretVersions } from '../redact/container-output.ts';
import { deleteObject } from '../removal/delete.ts';
import { applyManifest } from './apply.ts';
import { applyRecordingJob } from './expiring-job.ts';
import { mergeOf, type Merge } from './merge.ts';
import { withParentMark } from './parent-mark.ts';
import type { Target } from './task.ts';

/** No object has this version. An apply that names it makes a missing object, and conflicts with an existing one. */
const NO_SUCH_VERSION = '1';

export type Ownership = Extract<Claim, { verdict: 'own' | 'adopt' | 'take' }>;

export interface Existing {
  live: KubeObject;
  ownership: Ownership;
  unmanaged: readonly Path[];
}

/** Creates the object. An object that exists is never changed: the request conflicts. */
export async function create(target: Target): Promise<KubeObject> {
  const manifest = withParentMark(target, withSharedRecord(target.planned.manifest, target.planned.manifest));
  const write = (): Promise<KubeObject> =>
    send(target, { ...manifest, metadata: { ...manifest.metadata, resourceVersion: NO_SUCH_VERSION } });
  const created = await (target.context.withRoom?.(target.planned.id, write) ?? write());
  target.tracked.saw(created, true);
  return created;
}

/** Conflicts if the object has changed since `live`. If the object is replaced, the result may be the old one, terminating. */
export async function update(target: Target, existing: Existing): Promise<KubeObject> {
  let applied: KubeObject;
  try {
    applied = await applyOver(target, existing);
  } catch (error) {
    if (!asksForReplacement(error)) throw error;
    return replace(target, existing, error);
  }
  target.tracked.saw(applied);
  announce(target, existing.ownership);
  return applied;
}

export function asksForReplacement(error: unknown): error is ApiError {
  return hasCode(error, 403, 422) && isImmutableFieldError(error.message);
}

/** Writes the owner's marks and nothing else. */
export async function restoreMarks(
  { context, resource, planned, tracked }: Target,
  { live, ownership }: Existing,
): Promise<KubeObject> {
  const { annotations = {} } = withClaimMarks(planned.manifest, ownership, live).metadata;
  const marks = Object.fromEntries(OWNER_ANNOTATIONS.map((name) => [name, annotations[name]]));
  const metadata = {
    resourceVersion: live.metadata.resourceVersion,
    labels: ownerLabels(context.owner),
    annotations: marks,
  };
  await context.inventory.save([planned.scope]);
  context.inventory.markWritten(planned.scope);
  const marked = await context.client.patch(resource, live.metadata, { metadata }, { fieldManager: FIELD_MANAGER });
  tracked.saw(marked);
  return marked;
}

/** What an apply would make of the object, without the steps that `update` takes before it. */
export function dryRun(target: Target, existing: Existing): Promise<KubeObject> {
  const merge = mergeOf(target, existing);
  const live = withFieldSets(existing.live, takenOver(target, existing, merge));
  return applyManifest(target, manifestOver(target, { ...existing, live }, merge), 'All');
}

/** The field sets that `update` writes first, if there are fields of others that it is to remove. */
export function takenOver(
  { context }: Target,
  { live, ownership, unmanaged }: Existing,
  merge: Merge,
): ManagedFieldsEntry[] | undefined {
  const adopting = ownership.verdict === 'adopt';
  const handEdits =
    adopting || context.options.drift === 'correct'
      ? withHandEditsTakenOver(live, [...unmanaged, ...merge.ceded], adopting)
      : undefined;
  return withPathsTakenOver(withFieldSets(live, handEdits), merge.displacingIn(live)) ?? handEdits;
}

function withFieldSets(live: KubeObject, managedFields = live.metadata.managedFields): KubeObject {
  return { ...live, metadata: { ...live.metadata, managedFields } };
}

async function applyOver(target: Target, existing: Existing): Promise<KubeObject> {
  const { context, resource } = target;
  // Taking fields over erases who wrote them, so the merge is made first.
  const merge = mergeOf(target, existing);
  const takeOver = async (live: KubeObject): Promise<KubeObject | undefined> => {
    const managedFields = takenOver(target, { ...existing, live }, merge);
    const { resourceVersion } = live.metadata;
    // The digest is removed, so that a crash before the apply does not leave the object looking up to date.
    const patch = { metadata: { managedFields, resourceVersion, annotations: { [ANNOTATION.digest]: null } } };
    return managedFields && context.client.patch(resource, live.metadata, patch, { fieldManager: FIELD_MANAGER });
  };
  const apply = (live: KubeObject): Promise<KubeObject> =>
    send(target, withParentMark(target, manifestOver(target, { ...existing, live }, merge), existing.live));

  const patch = strategyPatchOf(manifestOver(target, existing, merge), existing.live);
  const ready = patch
    ? await context.client.patch(resource, existing.live.metadata, patch, { fieldManager: FIELD_MANAGER })
    : existing.live;
  const applied = await apply((await takeOver(ready)) ?? ready);
  target.tracked.sharedEntries = merge.kept;
  // An object that had no field sets gets them only from its first apply.
  const late = existing.live.metadata.managedFields === undefined ? await takeOver(applied) : undefined;
  return late === undefined ? applied : apply(late);
}

function manifestOver({ planned }: Target, { live, ownership, unmanaged }: Existing, merge: Merge): KubeObject {
  const managed = withAccountAlias(withUnmanagedFields(merge.manifest, live, unmanaged), live, unmanaged);
  const { metadata, ...content } = withSharedRecord(
    withClaimMarks(managed, ownership, live),
    planned.manifest,
    merge.kept,
  );
  const { uid, resourceVersion } = live.metadata;
  return { ...content, metadata: { ...metadata, uid, resourceVersion } };
}

async function send(target: Target, manifest: KubeObject): Promise<KubeObject> {
  const { context, planned, tracked } = target;
  const { inventory, tracker } = context;
  // A dry run first saves two writes to the record for each retry that is refused again.
  if (inventory.wasRefused(planned.scope)) await applyManifest(target, manifest, 'All');
  await inventory.save([planned.scope]);
  await noteSecretVersions(context, manifest);
  try {
    // Like the origin, this mark is no part of the digest.
    const marked = planned.isChartCrd ? withAnnotation(manifest, ANNOTATION.chartCrd, 'true') : manifest;
    const applied = await applyRecordingJob(target, withOrigin(marked, context.owner));
    inventory.markWritten(planned.scope);
    if (tracked.correcting === undefined) tracker.writes++;
    return applied;
  } catch (error) {
    if (!isRefusal(error) && !hasCode(error, 409)) inventory.markWritten(planned.scope);
    throw error;
  }
}

/** Throws unless the object may be recreated, and the server would take the new one. */
export async function checkReplacement(
  target: Target,
  { live, ownership }: Existing,
  refusal: ApiError,
): Promise<void> {
  const { context, planned } = target;
  const obstacle =
    replaceObstacle(planned.manifest, live) ??
    (ownership.verdict === 'own' || 'isMove' in ownership || context.options.adopt
      ? undefined
      : 'This App does not own it yet, so it is recreated only with adopt.');
  if (obstacle !== undefined) {
    const { details } = failureOf(refusal, 'apply', whereIs(planned), planned.id);
    throw new Failure({ ...details, reason: 'ImmutableField', hint: obstacle });
  }
  await checkAsNew(target);
}

/** Throws if the server would refuse the manifest as a new object. */
export async function checkAsNew({ context, resource, planned }: Target): Promise<void> {
  // The server validates and admits an object before it finds its name taken, so a conflict means that it is valid.
  const query = { dryRun: 'All', fieldValidation: 'Strict', fieldManager: FIELD_MANAGER };
  await ignoreCodes([409], context.client.create(resource, planned.manifest, query));
}

async function replace(target: Target, existing: Existing, refusal: ApiError): Promise<KubeObject> {
  const { context, resource, planned, tracked } = target;
  await checkReplacement(target, existing, refusal);
  const terminating = await deleteObject(context, resource, existing.live, 'apply');
  tracked.saw(terminating);
  tracked.applied = undefined;
  context.report.event('Normal', 'Replaced', `${describeObject(planned.id)} is recreated: an immutable field changed`);
  return terminating ?? create(target);
}

function announce({ context: { report }, planned }: Target, ownership: Ownership): void {
  const object = describeObject(planned.id);
  if (ownership.verdict === 'take')
    report.event('Normal', 'TakenOver', `took ${object} over from the App ${ownership.from}`);
  if (ownership.verdict !== 'adopt') return;
  report.event(
    'Normal',
    'Adopted',
    `adopted ${object}${ownership.from === undefined ? '' : ` from ${ownership.from}`}`,
  );
}
