import type { FailureDetails } from '../../../../api/failure.ts';
import { valueAt } from '../../../../api/json.ts';
import { FIELD_MANAGER, ownerKey, provenOwnerOf } from '../../../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { failureOf, isUnserved, lacksRight } from '../../../../apply/failures.ts';
import { TrackedObject } from '../../../../apply/live/tracked.ts';
import { applyManifest } from '../../../../apply/object/apply.ts';
import type { Target } from '../../../../apply/object/task.ts';
import { unmanagedFieldsOf } from '../../../../apply/object/unmanaged.ts';
import { checkAsNew, create, update, type Existing } from '../../../../apply/object/write.ts';
import { previewUpdate } from '../../../../apply/preview/update.ts';
import { retry } from '../../../../host/retry.ts';
import { ApiError, hasCode } from '../../../../kube/errors.ts';
import { CLAIMS, CRDS } from '../../../../kube/resources.ts';
import { UNKNOWN_USER } from './by-hand.ts';
import type { Entry, Layout } from './layout.ts';
import type { Sandbox } from './sandbox.ts';
import { crdOf, storedFormOf } from './stored.ts';

/** The server looks for the kinds of policies' parameters only twice a minute. */
const POLICY_NOT_READY = /not yet synced to use for admission|failed to find resource referenced by paramKind/;
const RETRIES = { pauseMs: 100, ofConflict: 50, ofPolicy: 450 };

/** Why the server refused a request. */
export interface Refusal extends FailureDetails {
  lacksRight?: boolean;
}

/** Undefined if the server takes the request, if need be at a later attempt. */
export async function refusalOf(
  { signal }: Sandbox,
  { planned }: Entry,
  request: () => Promise<unknown>,
): Promise<Refusal | undefined> {
  let attempts = 0;
  const isRetriable = (error: unknown): boolean =>
    (error instanceof ApiError && POLICY_NOT_READY.test(error.message)) ||
    (hasCode(error, 409) && ++attempts < RETRIES.ofConflict);
  try {
    await retry({ maxAttempts: RETRIES.ofPolicy, isRetriable, delayMs: () => RETRIES.pauseMs, signal }, request);
    return undefined;
  } catch (error) {
    const { details } = failureOf(error, 'apply', '', planned.id);
    return { ...details, lacksRight: lacksRight(error), ...(isUnserved(error) && { reason: 'UnknownKind' }) };
  }
}

/** Writes an object as its App would. A hook is not created, and what has another stored form is only judged. */
export function write(sandbox: Sandbox, layout: Layout, entry: Entry): Promise<Refusal | undefined> {
  const { manifest, key } = entry.planned;
  const target = targetOf(entry);
  return refusalOf(sandbox, entry, async () => {
    // Of two Apps that render one object, the first writes it.
    if (entry.isRun || (layout.declared.get(key) !== entry && !entry.deployer.isByHand)) return checkAsNew(target);
    const existing = await existingOf(sandbox, target);
    if (storedFormOf(manifest, layout.apis) !== manifest) {
      await (existing ? previewUpdate(target, existing) : applyManifest(target, manifest, 'All'));
      return store(sandbox, layout, entry);
    }
    await (existing ? update(target, existing) : create(target));
    return afterWrite(sandbox, manifest);
  });
}

/** Has the server judge an object that it holds already, as a new one or as an update that changes nothing. */
export function rejudge(sandbox: Sandbox, entry: Entry, asNew: boolean): Promise<Refusal | undefined> {
  const target = targetOf(entry);
  return refusalOf(sandbox, entry, async () => {
    const existing = asNew ? undefined : await existingOf(sandbox, target);
    return existing ? previewUpdate(target, existing) : checkAsNew(target);
  });
}

/** Stores an object as an admin, so that what depends on it can be checked. An invalid one stays out. */
export async function store(sandbox: Sandbox, { apis }: Layout, entry: Entry): Promise<void> {
  const { manifest } = entry.planned;
  const stored = storedFormOf(manifest, apis);
  if (stored === undefined) return;
  const context = { ...entry.deployer.context, client: sandbox.client };
  const refusal = await refusalOf(sandbox, entry, () => applyManifest({ ...targetOf(entry), context }, stored));
  if (refusal === undefined) await afterWrite(sandbox, manifest);
}

function targetOf({ deployer: { context }, planned }: Entry): Target {
  const { resource } = planned;
  if (resource === undefined) throw new Error(`the sandbox does not serve the kind of ${planned.key}`);
  return { context, planned, resource, tracked: new TrackedObject(planned.key) };
}

/** Whether two Apps may have one object is not the sandbox's question, so any object is taken. */
async function existingOf({ client }: Sandbox, target: Target): Promise<Existing | undefined> {
  const live = await client.get(target.resource, target.planned.manifest.metadata);
  if (live === undefined) return undefined;
  const from = provenOwnerOf(live);
  const unmanaged = await unmanagedFieldsOf(target, live);
  if (from === undefined || from.endsWith(`/${UNKNOWN_USER}`))
    return { live, unmanaged, ownership: { verdict: 'adopt' } };
  const isOwn = from === ownerKey(target.context.owner);
  return { live, unmanaged, ownership: isOwn ? { verdict: 'own' } : { verdict: 'take', from, isMove: true } };
}

/** Does what the agent and the controllers of a real cluster would do next. */
async function afterWrite({ client, settler }: Sandbox, manifest: KubeObject): Promise<void> {
  settler.wrote(manifest);
  const crd = crdOf(manifest);
  if (crd !== undefined) {
    await client.apply(CRDS, crd, FIELD_MANAGER).then(
      () => settler.wrote(crd),
      (error: unknown) => (error instanceof ApiError ? undefined : Promise.reject(error as Error)),
    );
  }
  if (kindKeyOf(manifest) === CLAIMS.kind) {
    // Only a bound claim may grow.
    const status = { phase: 'Bound', capacity: valueAt(manifest, 'spec', 'resources', 'requests') };
    await client.patch(CLAIMS, manifest.metadata, { status }, { subresource: 'status' });
  }
}
