import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { claimWithSharing, describeShare } from '../chart-crds.ts';
import { ownershipFailure } from '../failures.ts';
import type { Path } from '../fields/path.ts';
import { applyManifest } from '../object/apply.ts';
import { findDrift } from '../object/drift.ts';
import { findExpiredJob } from '../object/expiring-job.ts';
import { mustRelease } from '../object/external.ts';
import type { Target } from '../object/task.ts';
import { unmanagedFieldsOf } from '../object/unmanaged.ts';
import { checkAsNew, type Existing, type Ownership } from '../object/write.ts';
import { hasOwnerLabels } from '../removal/leftovers.ts';
import { claimFor } from '../siblings.ts';
import type { Prerequisites } from './prerequisites.ts';
import { estimateUpdate, previewUpdate, type Outcome } from './update.ts';

export interface PreviewTarget extends Target {
  live: KubeObject | undefined;
  prerequisites: Prerequisites;
  /** Fields that keep their live values. */
  keptFields?: readonly Path[];
}

/** Predicts what applying a new release would do to one object. */
export async function previewObject(target: PreviewTarget): Promise<Outcome> {
  const { context, planned, live } = target;
  if (planned.external !== undefined) return previewExternal(target);
  if (live === undefined) {
    if ((await findExpiredJob(target)) !== undefined) return { action: 'unchanged' };
    return { action: 'create', after: planned.manifest, note: await noteOn(target, dryRunCreate(target)) };
  }
  const isTerminating = live.metadata.deletionTimestamp !== undefined;
  const ownership = claimWithSharing(await claimFor(context, planned, live), planned, live, true);
  if (ownership.verdict === 'share') return { action: 'unchanged', note: describeShare(ownership) };
  if (ownership.verdict === 'yield') return { action: 'unchanged', note: 'another App has taken it over' };
  if (isTerminating)
    return { action: 'create', after: planned.manifest, note: 'once the one that is being deleted is gone' };
  if (ownership.verdict === 'refuse') throw ownershipFailure('apply', planned, ownership);

  const unmanaged = [...(await unmanagedFieldsOf(target, live)), ...(target.keptFields ?? [])];
  const existing: Existing = { live, ownership, unmanaged };
  let why = describeOwnership(ownership);
  if (ownership.verdict === 'own' && annotationOf(live, ANNOTATION.digest) === planned.digest) {
    const drift = context.options.drift === 'ignore' ? undefined : await findDrift(target, existing);
    if (drift === undefined || context.options.drift !== 'correct') {
      if (!hasOwnerLabels(context.owner, live)) return { action: 'change', note: "it gets the App's labels back" };
      return { action: 'unchanged', note: drift && `drift that is left: ${drift}` };
    }
    why = `drift: ${drift}`;
  }
  const outcome = await previewUpdate(target, existing).catch(async (error: unknown) =>
    estimateUpdate(target, existing, await target.prerequisites.explainOrThrow(planned, error)),
  );
  return { ...outcome, note: [why ?? [], outcome.note ?? []].flat().join('; ') || undefined };
}

/** Throws if a hook could not be created. Returns a note if the server cannot check it yet. */
export async function checkHook(target: PreviewTarget): Promise<string | undefined> {
  const { context, planned, live } = target;
  if (live === undefined) return noteOn(target, dryRunCreate(target));
  const ownership = await claimFor(context, planned, live);
  if (ownership.verdict === 'refuse') throw ownershipFailure('apply', planned, ownership);
  return noteOn(target, checkAsNew(target));
}

function previewExternal({ context, planned, live }: PreviewTarget): Outcome {
  if (live !== undefined && mustRelease(context.owner, planned, live)) {
    return { action: 'keep', note: 'released from the App, because its manifest says that it is made elsewhere' };
  }
  const isAwaited = live === undefined && planned.external === 'awaited';
  return { action: 'unchanged', note: isAwaited ? 'it is made elsewhere, and the deploy waits for it' : undefined };
}

function dryRunCreate(target: PreviewTarget): Promise<unknown> {
  return applyManifest(target, target.planned.manifest, 'All');
}

/** Undefined if the dry run succeeds. */
function noteOn(target: PreviewTarget, dryRun: Promise<unknown>): Promise<string | undefined> {
  return dryRun.then(
    () => undefined,
    (error: unknown) => target.prerequisites.explainOrThrow(target.planned, error),
  );
}

function describeOwnership(ownership: Ownership): string | undefined {
  if (ownership.verdict === 'take')
    return `taken over from the App ${ownership.from}${ownership.isMove ? ', once that no longer renders it' : ''}`;
  if (ownership.verdict === 'own') return undefined;
  return ownership.from === undefined ? 'adopted' : `adopted from ${ownership.from}`;
}
