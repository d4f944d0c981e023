import { annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../../apply/context.ts';
import { claimOf } from '../../apply/ownership.ts';
import type { ApplyPlan } from '../../apply/plan/plan.ts';
import { isContainer } from '../../apply/protection.ts';
import { otherOwnerOf } from '../../apply/siblings.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';

export interface Takeover {
  /** One of the objects that exist. */
  example: KubeObject;
  /** The revision of their Helm release or of the sibling that owns them, or else 1. */
  revision: number;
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
  return taken[0] && { example: taken[0], revision: Math.max(await helmRevisionOf(context, taken), ...ofSiblings) };
}

/** Helm keeps each revision of a release in a Secret, and labels it with the number. */
async function helmRevisionOf({ client }: ApplyContext, objects: readonly KubeObject[]): Promise<number> {
  const marked = objects.find((object) => annotationOf(object, 'meta.helm.sh/release-name'));
  if (marked === undefined) return 1;
  const namespace = annotationOf(marked, 'meta.helm.sh/release-namespace') ?? marked.metadata.namespace;
  const labelSelector = `owner=helm,name=${annotationOf(marked, 'meta.helm.sh/release-name')}`;
  const secrets = await ignoreCodes([400, 403], client.list(SECRETS, { namespace, labelSelector, metadataOnly: true }));
  const revisions = (secrets ?? []).map(({ metadata }) => metadata.labels?.version ?? '');
  return Math.max(1, ...revisions.filter((text) => /^\d{1,9}$/.test(text)).map(Number));
}
