import { Failure } from '../../api/failure.ts';
import { ANNOTATION, FIELD_MANAGER, OWNER_ANNOTATIONS, ownerLabels } from '../../api/marks.ts';
import { describeObject, type KubeObject, type ManagedFieldsEntry } from '../../api/object.ts';
import { hasCode, isRefusal, unless, type ApiError } from '../../kube/errors.ts';
import { failureOf, whereIs } from '../failures.ts';
import { withCededFields } from '../fields/ceded.ts';
import { withHandEditsTakenOver } from '../fields/hand-edits.ts';
import type { Path } from '../fields/path.ts';
import { strategyPatchOf } from '../fields/strategy.ts';
import { withClaimMarks, type Claim } from '../ownership.ts';
import { isImmutableFieldError, replaceObstacle } from '../protection.ts';
import type { Target } from './step.ts';

/** No object has this version. An apply that names it makes a missing object, and conflicts with an existing one. */
const NO_SUCH_VERSION = '1';

export type Title = Extract<Claim, { verdict: 'own' | 'adopt' | 'take' }>;

export interface Existing {
  live: KubeObject;
  title: Title;
  ceded: readonly Path[];
}

/** Never changes an object that exists. */
export async function create(target: Target): Promise<KubeObject> {
  const { manifest } = target.planned;
  const created = await send(target, {
    ...manifest,
    metadata: { ...manifest.metadata, resourceVersion: NO_SUCH_VERSION },
  });
  target.tracked.saw(created, true);
  return created;
}

/** Conflicts if the object has changed since `live`. A replaced object may still be on its way out. */
export async function update(target: Target, existing: Existing): Promise<KubeObject> {
  let applied: KubeObject;
  try {
    applied = await applyOver(target, existing);
  } catch (error) {
    if (!asksForReplacement(error)) throw error;
    return replace(target, existing, error);
  }
  target.tracked.saw(applied);
  announce(target, existing.title);
  return applied;
}

export function asksForReplacement(error: unknown): error is ApiError {
  return hasCode(error, 403, 422) && isImmutableFieldError(error.message);
}

/** Writes the owner's marks and nothing else. */
export async function restoreMarks(
  { pass, resource, planned, tracked }: Target,
  { live, title }: Existing,
): Promise<KubeObject> {
  const { annotations = {} } = withClaimMarks(planned.manifest, title, live).metadata;
  const marks = Object.fromEntries(OWNER_ANNOTATIONS.map((name) => [name, annotations[name]]));
  const metadata = {
    resourceVersion: live.metadata.resourceVersion,
    labels: ownerLabels(pass.owner),
    annotations: marks,
  };
  await pass.ledger.cover([planned.scope]);
  pass.ledger.touch(planned.scope);
  const marked = await pass.client.patch(resource, live.metadata, { metadata }, { fieldManager: FIELD_MANAGER });
  tracked.saw(marked);
  return marked;
}

/** What an apply would make of the object, without the steps that `update` takes before it. */
export function rehearse({ pass, resource, planned }: Target, existing: Existing): Promise<KubeObject> {
  return pass.client.apply(resource, manifestOver(planned.manifest, existing), FIELD_MANAGER, 'All');
}

/** The field sets that `update` writes first, if there are fields of others that it is to remove. */
export function takenOver({ pass }: Target, { live, title, ceded }: Existing): ManagedFieldsEntry[] | undefined {
  const adopting = title.verdict === 'adopt';
  return adopting || pass.options.drift === 'correct' ? withHandEditsTakenOver(live, ceded, adopting) : undefined;
}

async function applyOver(target: Target, existing: Existing): Promise<KubeObject> {
  const { pass, resource, planned } = target;
  const takeOver = async (live: KubeObject): Promise<KubeObject | undefined> => {
    const managedFields = takenOver(target, { ...existing, live });
    const { resourceVersion } = live.metadata;
    // Until the apply lands, the fields look like Towline's own. The missing digest shows that they are not yet.
    const patch = { metadata: { managedFields, resourceVersion, annotations: { [ANNOTATION.digest]: null } } };
    return managedFields && pass.client.patch(resource, live.metadata, patch, { fieldManager: FIELD_MANAGER });
  };
  const apply = (live: KubeObject): Promise<KubeObject> =>
    send(target, manifestOver(planned.manifest, { ...existing, live }));

  const patch = strategyPatchOf(manifestOver(planned.manifest, existing), existing.live);
  const ready = patch
    ? await pass.client.patch(resource, existing.live.metadata, patch, { fieldManager: FIELD_MANAGER })
    : existing.live;
  const applied = await apply((await takeOver(ready)) ?? ready);
  // An object that had no field sets gets them only from its first apply.
  const late = existing.live.metadata.managedFields === undefined ? await takeOver(applied) : undefined;
  return late === undefined ? applied : apply(late);
}

function manifestOver(manifest: KubeObject, { live, title, ceded }: Existing): KubeObject {
  const { metadata, ...content } = withClaimMarks(withCededFields(manifest, live, ceded), title, live);
  const { uid, resourceVersion } = live.metadata;
  return { ...content, metadata: { ...metadata, uid, resourceVersion } };
}

async function send(
  { pass: { client, ledger }, resource, planned }: Target,
  manifest: KubeObject,
): Promise<KubeObject> {
  // Rehearsing first spares the App two writes to its record for each retry that is refused again.
  if (ledger.wasRefused(planned.scope)) await client.apply(resource, manifest, FIELD_MANAGER, 'All');
  await ledger.cover([planned.scope]);
  try {
    const applied = await client.apply(resource, manifest, FIELD_MANAGER);
    ledger.touch(planned.scope);
    return applied;
  } catch (error) {
    if (!isRefusal(error) && !hasCode(error, 409)) ledger.touch(planned.scope);
    throw error;
  }
}

/** Throws unless the object may be recreated, and the server would take the new one. */
export async function checkReplacement(target: Target, { live, title }: Existing, refusal: ApiError): Promise<void> {
  const { pass, planned } = target;
  const obstacle =
    replaceObstacle(planned.manifest, live) ??
    (title.verdict === 'own' || pass.options.adopt
      ? undefined
      : 'This App does not own it yet, so it is recreated only with adopt.');
  if (obstacle !== undefined) {
    const { details } = failureOf(refusal, 'apply', whereIs(planned), planned.id);
    throw new Failure({ ...details, reason: 'ImmutableField', hint: obstacle });
  }
  await checkAsNew(target);
}

/** Throws if the server would refuse the manifest as a new object. */
export async function checkAsNew({ pass, resource, planned }: Target): Promise<void> {
  // Validation and admission come before the name is found taken, so a conflict proves the new object acceptable.
  const query = { dryRun: 'All', fieldValidation: 'Strict', fieldManager: FIELD_MANAGER };
  await unless([409], pass.client.create(resource, planned.manifest, query));
}

async function replace(target: Target, existing: Existing, refusal: ApiError): Promise<KubeObject> {
  const { pass, resource, planned, tracked } = target;
  const { live } = existing;
  await checkReplacement(target, existing, refusal);
  await pass.confirm();
  const { uid, resourceVersion } = live.metadata;
  const held = await pass.client.delete(resource, live.metadata, { uid, resourceVersion });
  tracked.saw(held);
  tracked.delivered = undefined;
  pass.report.event('Normal', 'Replaced', `${describeObject(planned.id)} is recreated: an immutable field changed`);
  return held ?? create(target);
}

function announce({ pass: { report }, planned }: Target, title: Title): void {
  const object = describeObject(planned.id);
  if (title.verdict === 'take') report.event('Normal', 'TakenOver', `took ${object} over from the App ${title.from}`);
  if (title.verdict !== 'adopt') return;
  report.event('Normal', 'Adopted', `adopted ${object}${title.from === undefined ? '' : ` from ${title.from}`}`);
}
