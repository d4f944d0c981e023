// An object is pruned because the user removed it, and never because something could not be read or recognised. A file
// that gives no object may be a broken manifest or no manifest at all, and only its past tells which.
import { Failure } from '../../api/failure.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { foreignHookOf } from '../../api/other-tools/hooks.ts';
import type { ManifestFiles } from '../../api/record.ts';
import { splitTags, tagOf } from '../../api/removals.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { runsOf } from '../../apply/hooks/marks.ts';
import type { ApplyPlan } from '../../apply/plan/plan.ts';
import { installationOf } from '../../apply/installation/known.ts';
import { listOwned } from '../../apply/removal/find.ts';
import { isRetained } from '../../apply/removal/prune.ts';
import type { Release } from '../../apply/release.ts';
import { noLongerManifest, type Reading } from '../../render/manifests/reading.ts';

interface Before {
  context: ApplyContext;
  filesDigest: string;
  /** The release of the current deploy, unless its render is lost. */
  current: (Release & { skippedFiles: readonly string[] }) | undefined;
}

/** An object that a release would prune. Its origin is lost with the stored render. */
interface Leftover {
  manifest: KubeObject;
  origin?: string;
}

/** Throws if a file that gave objects in the last render now holds something else. */
export function refuseBrokenFiles(context: ApplyContext, reading: Reading | undefined): void {
  if (!reading?.unrecognised.length) return;
  const { manifestFiles } = context.store.record;
  // A child that was renamed has its past in the record of its former self.
  const held = splitTags(manifestFiles?.paths ?? context.siblings.manifestPaths());
  const broken = reading.unrecognised.find(({ path }) => held.has(tagOf(path)));
  if (broken !== undefined) throw noLongerManifest(broken.path);
}

/** Throws if the release lacks an object that may only have become unreadable. Returns the record's `manifestFiles`. */
export async function checkAbsences(
  before: Before,
  release: Release,
  reading: Reading | undefined,
): Promise<ManifestFiles> {
  const { manifests = [], unrecognised = [] } = reading ?? {};
  const { context, current } = before;
  if (current !== undefined) refuseUnknownEvents(current.plan, release.plan);
  if (reading?.bundle !== undefined) refuseUnaskedBundle(before, reading.bundle);

  const { manifestFiles } = context.store.record;
  const skippedBefore = new Set([...(current?.skippedFiles ?? []), ...(context.app.status?.skippedFiles ?? [])]);
  const suspects = unrecognised.filter(({ path }) => !skippedBefore.has(path));
  // The record clears a file, but knows nothing of what a tool has dropped.
  const doubtful = suspects.find(({ isFile }) => !isFile || manifestFiles === undefined);
  if (context.options.prune && (doubtful !== undefined || (current !== undefined && suspects.length > 0))) {
    const paths = new Set(suspects.map(({ path }) => path));
    for (const { manifest, origin } of await leftoversOf(before, release)) {
      // Only an object that no tool has passed on has a line in its origin.
      const [, file] = /^(.*):\d+$/s.exec(origin ?? '') ?? [];
      if (file !== undefined && paths.has(file)) throw noLongerManifest(file);
      if (file === undefined && doubtful !== undefined) throw unprovenRemoval(doubtful.path, manifest);
    }
  }
  return { paths: manifests.map(tagOf).join(''), of: before.filesDigest };
}

async function leftoversOf({ context, current }: Before, release: Release): Promise<Leftover[]> {
  const deployed: Leftover[] = current
    ? [...current.plan.objects.values(), ...current.plan.notDeployed.values()].filter(({ external }) => !external)
    : (await listOwned(context, context.inventory.scopes, 'render')).map(({ object }) => ({ manifest: object }));
  const { objects, notDeployed } = release.plan;
  return deployed.filter(({ manifest }) => {
    const key = objectKey(idOf(manifest));
    return !objects.has(key) && !notDeployed.has(key) && !isRetained(release, manifest);
  });
}

/** An App that has lost its manifests is empty. A bundle beside them must not run instead, and have all else pruned. */
function refuseUnaskedBundle({ context, current }: Before, path: string): void {
  const { deploys = [], manifestFiles } = context.store.record;
  const deployed = [...(current?.plan.objects.values() ?? [])].map(({ manifest }) => manifest);
  const wasOnlyBundle = deployed.length > 0 ? deployed.every(installationOf) : manifestFiles?.paths === tagOf(path);
  if (deploys.length === 0 || wasOnlyBundle) return;
  throw new Failure({
    stage: 'render',
    reason: 'EmptyRender',
    cause: `the source holds no objects, only the CNAB bundle ${path}`,
    hint: 'Check subPath. To run the bundle and prune all else, add the step template: [{cnab: {}}].',
    terminal: true,
  });
}

/** A misspelt event would end the updates of a deployed object, or the runs of a hook, with no sign of it. */
function refuseUnknownEvents(before: ApplyPlan, after: ApplyPlan): void {
  for (const planned of after.notDeployed.values()) {
    const hook = foreignHookOf(planned.manifest);
    const earlier = before.objects.get(planned.key) ?? before.notDeployed.get(planned.key);
    if (hook?.unknown === undefined || earlier === undefined || earlier.external || planned.external) continue;
    if (runsOf(planned)?.length !== 0 || runsOf(earlier)?.length === 0) continue;
    throw new Failure({
      stage: 'render',
      reason: 'InvalidHook',
      where: `${describeObject(planned.id)} (${planned.origin})`,
      cause: `"${hook.unknown}" is no event of ${hook.name}, so the object would be neither run nor deployed any more`,
      hint: 'Correct it, or remove the annotation.',
      terminal: true,
    });
  }
}

/** It is retried, since deleting the object can mend it and changes no input. */
function unprovenRemoval(path: string, object: KubeObject): Failure {
  return new Failure({
    stage: 'render',
    reason: 'InvalidManifest',
    where: path,
    cause: `this gives no object, and may have held ${describeObject(idOf(object))}, which would be pruned`,
    hint: 'Mend it. If that object is meant to go, remove it in a commit that does not add this.',
  });
}
