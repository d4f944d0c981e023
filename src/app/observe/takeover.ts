import { releaseKey } from '../../api/helm-release.ts';
import type { JsonMap } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../../apply/context.ts';
import { findHelmReleases, storageNamespaceOf } from '../../apply/helm-release/flux.ts';
import { helmReleaseOf } from '../../apply/helm-release/marks.ts';
import { findRecord, numberOf } from '../../apply/helm-release/storage.ts';
import { claimOf } from '../../apply/ownership.ts';
import type { ApplyPlan } from '../../apply/plan/plan.ts';
import { isContainer } from '../../apply/protection.ts';
import { otherOwnerOf } from '../../apply/siblings.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';

export interface Takeover {
  /** One of the objects that exist. */
  example: KubeObject;
  /** The revision of their Helm release or of the sibling that owns them, or else 1. */
  revision: number;
  releases: FormerRelease[];
}

export interface FormerRelease {
  /** From `releaseKey`. */
  key: string;
  revision: number;
  /** The values that Helm was last given, if its record can be read. */
  values: JsonMap | undefined;
}

/** Whether an install would take over objects that exist, Namespaces and CRDs aside. */
export async function findTakeover(context: ApplyContext, plan: ApplyPlan): Promise<Takeover | undefined> {
  const { client, owner, options, siblings, store } = context;
  // The App's own objects count only if no deploy of this App can have created them, as after `noopDelete`.
  const verdicts = store.record.deploys === undefined ? ['adopt', 'take', 'own'] : ['adopt', 'take'];
  const wanted = [...plan.objects.values()].filter(({ manifest, external }) => !external && !isContainer(manifest));
  const found = await mapLimited(wanted, PARALLEL_OBJECTS, async ({ resource, manifest }) => {
    const live = resource && (await ignoreCodes([403], client.get(resource, manifest.metadata)));
    if (live === undefined || live.metadata.deletionTimestamp !== undefined) return [];
    const other = otherOwnerOf(owner, live);
    const revision = other && (await siblings.revisionOf(other));
    return revision || verdicts.includes(claimOf(owner, manifest, live, options).verdict) ? [{ live, revision }] : [];
  });
  const taken = found.flat().map(({ live }) => live);
  const ofSiblings = new Set(found.flat().map(({ revision }) => revision || 1));
  const releases = await helmReleasesOf(context, taken);
  const revision = Math.max(1, ...releases.map((release) => release.revision), ...ofSiblings);
  return taken[0] && { example: taken[0], revision, releases };
}

/** The Helm releases that these objects are of, and those that the App is still taking over. */
export async function helmReleasesOf(context: ApplyContext, objects: readonly KubeObject[]): Promise<FormerRelease[]> {
  const open = context.store.record.helmReleases?.filter(({ outcome }) => outcome === undefined) ?? [];
  const marked = [...open, ...objects.flatMap((one) => helmReleaseOf(one) ?? [])];
  const releases = new Map(marked.map((release) => [releaseKey(release), release]));
  return mapLimited([...releases], 1, async ([key, release]) => {
    const [helmRelease] = (release.flux && (await ignoreCodes([403], findHelmReleases(context, release)))) ?? [];
    const storageNamespace = helmRelease ? storageNamespaceOf(helmRelease) : release.storageNamespace;
    const record = await ignoreCodes([400, 403], findRecord(context.client, { ...release, storageNamespace }));
    return { key, revision: record ? numberOf(record.revisions[0]) : 1, values: record?.newest?.values };
  });
}
