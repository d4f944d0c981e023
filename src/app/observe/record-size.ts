import type { App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { canonicalJson } from '../../api/json.ts';
import { ANNOTATION } from '../../api/marks.ts';
import type { DeployRecord, ManifestFiles } from '../../api/record.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { ttlOf } from '../../apply/hooks/marks.ts';
import type { Release } from '../../apply/release.ts';

/** Kubernetes allows this much for all annotations of an object. */
const MAX_ANNOTATION_BYTES = 256 * 1024;
/** Room for the parts of the record that do not grow with a release: deploys, answered requests and messages. */
const RESERVED_BYTES = 24 * 1024;
/** What the record holds of a Job with a TTL, besides its key. */
const JOB_ENTRY_BYTES = 200;

/** The record as its annotation. The causes of deploys have no room reserved, and give way to all else. */
export function recordText(record: DeployRecord, { metadata }: App): string {
  const text = canonicalJson(record);
  const annotations = Object.entries({ ...metadata.annotations, [ANNOTATION.record]: text });
  if (annotations.flat().reduce((sum, one) => sum + Buffer.byteLength(one), 0) <= MAX_ANNOTATION_BYTES) return text;
  const deploys = record.deploys?.map((deploy) => ({ ...deploy, causes: undefined }));
  return canonicalJson({ ...record, deploys, seenInputs: undefined });
}

/** Refuses a release whose record would not fit on the App. Once begun, it could be neither finished nor cleaned up. */
export function checkRecordSize(
  { app, inventory, store }: ApplyContext,
  { plan, departures }: Release,
  manifestFiles?: ManifestFiles,
): void {
  const planned = [...plan.objects.values(), ...plan.notDeployed.values()];
  const scopes = [...new Set([...inventory.scopes, ...planned.map(({ scope }) => scope)])];
  const steps = [...plan.notDeployed.keys()];
  const jobs = planned.flatMap(({ key, manifest }) => (ttlOf(manifest) === undefined ? [] : key));
  const annotations = { ...app.metadata.annotations, [ANNOTATION.record]: undefined };
  // Each object that a parent drops may have its removal wait, beside those that already do.
  const removals = [store.record.removals?.unapproved, departures?.all];
  const bytes =
    Buffer.byteLength(JSON.stringify([scopes, steps, jobs, annotations, manifestFiles, removals])) +
    jobs.length * JOB_ENTRY_BYTES;
  if (bytes + RESERVED_BYTES <= MAX_ANNOTATION_BYTES) return;
  throw new Failure({
    stage: 'render',
    reason: 'TooLarge',
    cause:
      `the App would have ${scopes.length} pairs of kind and namespace, ${steps.length} hooks and ${jobs.length} Jobs ` +
      `with a TTL, and their record does not fit in the ${MAX_ANNOTATION_BYTES / 1024} KiB of an App's annotations`,
    hint: `Split it into several Apps${departures?.all ? ', or remove fewer objects at a time' : ''}.`,
    terminal: true,
  });
}
